"""`scan` on one script, and on much code in the shapes that are hardest for it."""

import json
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from figures import COMMAND, Figure, seconds_of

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


def _code(block: str, lines: int) -> str:
    return _IMPORTS + "".join(block.replace("#", str(number)) for number in range(lines // 10))


def _seconds(path: Path) -> float:
    return seconds_of(*COMMAND, "scan", path, statuses=(1,))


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
