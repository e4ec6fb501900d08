"""`scan` on one script, and on much code in the shapes that are hardest for it. `--fix` beside tf_upgrade_v2."""

import json
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from figures import COMMAND, Figure, medians, seconds_of
from tpucases.frameworks import TENSORFLOW

_IMPORTS = "import jax\nimport tensorflow as tf\nimport tensorflow_addons as tfa\nfrom tensorflow.keras import layers\n"
# Ten lines each, with a running number in place of `#`.
_FUNCTION = """def train_#(data, rate=0.001):
    inputs = tf.keras.Input((224, 224, 3))
    x = layers.experimental.preprocessing.Rescaling(1 / 255)(inputs)
    for size in (32, 64, #):
        x = tf.nn.relu(layers.Conv2D(size, 3, padding="same")(x))
    model = tf.keras.Model(inputs, tfa.layers.InstanceNormalization()(x))
    model.compile(tf.keras.optimizers.Adam(lr=rate), "mse")
    if data is not None:
        return jax.tree_map(float, model.fit(data, epochs=2).history)

"""
_TOP_LEVEL = """import tensorflow as tf
model = tf.keras.Sequential([layers.Dense(#)])
if size_# > 1:
    model = tf.keras.Sequential()
try:
    loss_# = tf.contrib.loss_#(model.predict(data))
except AttributeError:
    loss_# = None
for batch in data:
    model.fit(batch, epochs=loss_#)
"""
# tf_upgrade_v2 stops at the first file that its parser cannot read, so it says which it can.
_READABLE = """
import pathlib, sys, pasta
for path in sorted(path for folder in sys.argv[1:] for path in pathlib.Path(folder).rglob("*.py")):
    try:
        pasta.dump(pasta.parse(path.read_text()))
        print(path)
    except Exception:
        pass
"""


def _code(block: str, lines: int) -> str:
    return _IMPORTS + "".join(block.replace("#", str(number)) for number in range(lines // 10))


def _seconds(path: Path) -> float:
    return seconds_of(*COMMAND, "scan", path, statuses=(1,))


def _copy_real_code(python: Path, folder: Path) -> None:
    """100,000 lines that were written for TensorFlow 2.15's public names: the libraries that came with it."""
    (packages,) = TENSORFLOW.releases.python(None, "2.15.1").parents[1].glob("lib/*/site-packages")
    libraries = [packages / name for name in ("tensorflow_addons", "tensorflow_estimator", "keras/src/layers")]
    readable = subprocess.run([python, "-c", _READABLE, *libraries], capture_output=True, text=True, check=True)
    lines = 0
    for number, path in enumerate(map(Path, readable.stdout.splitlines())):
        shutil.copy(path, folder / f"{number}_{path.name}")
        if (lines := lines + path.read_bytes().count(b"\n")) >= 100_000:
            return
    raise RuntimeError(f"They have only {lines} lines.")


def _beside_the_peer(what: str, python: Path, code: Path, at_most: float | None) -> Iterator[Figure]:
    def on_a_copy(*command: str | Path, statuses: tuple[int, ...] = (0,)) -> float:
        with tempfile.TemporaryDirectory() as name:
            return seconds_of(*command, shutil.copytree(code, Path(name, "code")), statuses=statuses)

    peer = [python, "-m", "tensorflow.tools.compatibility.tf_upgrade_v2_main", "--reportfile", code.with_suffix(".txt")]
    ours, theirs = medians(
        lambda: on_a_copy(*COMMAND, "scan", "--fix", statuses=(0, 1)),
        lambda: on_a_copy(*peer, "--inplace", "--intree"),  # type: ignore[arg-type]
        rounds=3,
    )
    yield Figure(f"--fix on 100,000 lines {what}", ours, "s")
    yield Figure("  over tf_upgrade_v2", ours / theirs, "times", at_most=at_most, aim=0.1)


def _fixes(folder: Path) -> Iterator[Figure]:
    python = TENSORFLOW.releases.python(None, TENSORFLOW.releases.default)
    real, dense = (Path(tempfile.mkdtemp(dir=folder)) for _ in range(2))
    _copy_real_code(python, real)
    yield from _beside_the_peer("of real code", python, real, at_most=0.1)
    for number in range(200):
        (dense / f"part_{number}.py").write_text(_code(_FUNCTION, 500))
    yield from _beside_the_peer("of which half change", python, dense, at_most=None)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        script, notebook = Path(name, "train.py"), Path(name, "train.ipynb")
        script.write_text(_code(_FUNCTION, 300))
        cells = [{"cell_type": "code", "source": text} for text in ("!pip install something", script.read_text())]
        notebook.write_text(json.dumps({"cells": cells}))
        for what, path in [("a script of 300 lines", script), ("the same as a notebook with a ! line", notebook)]:
            yield Figure(what, statistics.median(_seconds(path) for _ in range(9)), "s", at_most=0.5)
        for shape, block, files in [
            ("200 files", _FUNCTION, 200),
            ("one file of functions", _FUNCTION, 1),
            ("one file with no function", _TOP_LEVEL, 1),
        ]:
            taken = []
            for lines in (100_000, 200_000):
                folder = Path(tempfile.mkdtemp(dir=name))
                for number in range(files):
                    (folder / f"part_{number}.py").write_text(_code(block, lines // files))
                taken.append(_seconds(folder))
            yield Figure(f"100,000 lines in {shape}", taken[0], "s", at_most=10)
            yield Figure("  twice as many, over that", taken[1] / taken[0], "times", at_most=2.4)
        yield from _fixes(Path(name))
