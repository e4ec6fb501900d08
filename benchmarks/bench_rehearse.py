"""`rehearse` beside the bare import and trace of the same script, and its compilation if there is a compiler."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from figures import COMMAND, Figure, empty_cache, medians, seconds_of, watched
from tpucases.environments.compilers import WarmCompiler
from tpucases.frameworks import TENSORFLOW
from tpucases.machine import compiler_allowed

_HERE = Path(__file__).parent
_SCRIPT = """
import sys; sys.path.append({here!r})
import keras, models, tensorflow as tf
from keras.layers import Conv2D, Dense, Flatten
strategy = tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect())
with strategy.scope():
    model = {model}
    model.compile("adam", "sparse_categorical_crossentropy")
example = tf.zeros(model.inputs[0].shape[1:]), 0
model.fit(tf.data.Dataset.from_tensors(example).repeat().batch(8 * {batch}, True), steps_per_epoch={steps}, verbose=0)
"""
_SMALL = "keras.Sequential([keras.Input([32, 32, 3]), Conv2D(16, 3), Flatten(), Dense(10)])"
_UNSUPPORTED = _HERE.parent / "examples/train.py"
_KAGGLE = _HERE / "kaggle_resnet50.ipynb"


def _script(folder: str, model: str, batch: int, steps: int) -> Path:
    path = Path(folder, f"train_{batch}_{steps}.py")
    path.write_text(_SCRIPT.format(here=str(_HERE), model=model, batch=batch, steps=steps))
    return path


def _traced(one_step: Path, small: Path) -> Iterator[Figure]:
    bare, seconds = medians(
        lambda: seconds_of(sys.executable, _HERE / "bare_rehearsal.py", one_step),
        lambda: seconds_of(*COMMAND, "rehearse", small),
        rounds=5,
    )
    yield Figure("a small script", seconds, "s", at_most=15)
    yield Figure("the same, over the bare import and trace", seconds / bare, "times", at_most=1.1)
    yield Figure("an unsupported op", seconds_of(*COMMAND, "rehearse", _UNSUPPORTED, statuses=(1,)), "s")


def _compiled(one_step: Path, small: Path) -> Iterator[Figure]:
    with WarmCompiler(TENSORFLOW.compiler(Path(sys.executable)), remember=False) as compiler:
        bare = seconds_of(sys.executable, _HERE / "bare_rehearsal.py", one_step, compiler.address)
    with empty_cache() as cache:
        seconds = seconds_of(*COMMAND, "rehearse", small)
        yield Figure("a small script", seconds, "s", at_most=30)
        yield Figure("the same, over the bare import, trace and compilation", seconds / bare, "times", at_most=1.2)
        again = json.loads(subprocess.run([*COMMAND, "rehearse", small, "--json"], capture_output=True).stdout)
        yield Figure("programs that a repeat compiles", sum(not one["cached"] for one in again["programs"]), "", 0)
        before = set(cache.glob("programs/*"))
        yield Figure("an unsupported op", seconds_of(*COMMAND, "rehearse", _UNSUPPORTED, statuses=(1,)), "s")
        yield Figure("programs compiled for that", len(set(cache.glob("programs/*")) - before), "", at_most=0)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        of_small = _compiled if compiler_allowed() else _traced
        yield from of_small(_script(folder, _SMALL, 16, 1), _script(folder, _SMALL, 16, 1000))
        with empty_cache():
            large = watched(*COMMAND, "rehearse", _script(folder, "models.resnet50()", 128, 1000))
        yield Figure("ResNet-50 at 128 a core", large.seconds, "s")
        yield Figure("its host memory, in all its processes", large.megabytes, "MB", at_most=8000)
        kaggle = watched(*COMMAND, "rehearse", _KAGGLE, "--stand-in", "--no-compiler")
        yield Figure("a Kaggle notebook with ResNet-50 on 512 pixels, on stand-ins", kaggle.seconds, "s", at_most=90)
        yield Figure("its host memory", kaggle.megabytes, "MB", at_most=6000)
