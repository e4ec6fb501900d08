"""`rehearse` beside the bare import and trace of the same script, and its compilation if there is a compiler."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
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
strategy = tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect("local"))
for fold in range({folds}):
    with strategy.scope():
        model = {model}
        model.compile("adam", "sparse_categorical_crossentropy")
    examples = tf.data.Dataset.from_tensors((tf.zeros(model.inputs[0].shape[1:]), 0)).repeat(8 * {batch} * {steps})
    model.fit(examples.batch(8 * {batch}, True), verbose=0)
"""
_JAX = """
import jax, jax.numpy as jnp, optax
adam, x = optax.adam(0.1), jnp.ones([64, 128])

@jax.jit
def step(weights, moments):
    updates, moments = adam.update(jax.grad(lambda w: sum(((x @ one) ** 2).mean() for one in w))(weights), moments)
    return optax.apply_updates(weights, updates), moments

weights = [jnp.ones([128, 128])] * 4
state = weights, adam.init(weights)
for _ in range({steps}):
    state = step(*state)
"""
_SMALL = "keras.Sequential([keras.Input([32, 32, 3]), Conv2D(16, 3), Flatten(), Dense(10)])"
_UNSUPPORTED = _HERE.parent / "examples/train.py"
_KAGGLE = _HERE / "kaggle_resnet50.ipynb"


def _script(folder: str, model: str, batch: int, steps: int, folds: int = 1) -> Path:
    path = Path(folder, f"train_{batch}_{steps}_{folds}.py")
    path.write_text(_SCRIPT.format(here=str(_HERE), model=model, batch=batch, steps=steps, folds=folds))
    return path


def _traced(one_step: Path, small: Path) -> Iterator[Figure]:
    bare, seconds = medians(
        lambda: seconds_of(sys.executable, _HERE / "bare_rehearsal.py", one_step),
        lambda: seconds_of(*COMMAND, "rehearse", small),
        rounds=5,
    )
    yield Figure("a small script", seconds, "s", at_most=15)
    yield Figure("the same, over the bare import and trace", seconds / bare, "times", at_most=1.2)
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


def _long_jobs(folder: str) -> Iterator[Figure]:
    """A replayed step's time is what 5,000 more of them add to the whole command."""

    def of_jax(steps: int) -> Path:
        Path(folder, "of_jax.py").write_text(_JAX.format(steps=steps))
        return Path(folder, "of_jax.py")

    def of_keras(steps: int, folds: int = 1) -> Path:
        return _script(folder, _SMALL, 16, steps, folds)

    for name, script, most in [("JAX", of_jax, 0.2), ("Keras's fit", of_keras, 2)]:
        short, long = medians(*(partial(_rehearsed, script, steps) for steps in (100, 5100)), rounds=3)
        yield Figure(f"a replayed step in {name}", (long - short) / 5, "ms", at_most=most)
        yield Figure("  a script that asks for a million", _rehearsed(script, 10**6), "s", at_most=30)
    one, three = medians(*(partial(_rehearsed, of_keras, 100, folds) for folds in (1, 3)), rounds=3)
    yield Figure("three folds of the small script, over one", three / one, "times", at_most=1.5)


def _rehearsed(script: Callable[..., Path], *sizes: int) -> float:
    return seconds_of(*COMMAND, "rehearse", script(*sizes))


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        of_small = _compiled if compiler_allowed() else _traced
        yield from of_small(_script(folder, _SMALL, 16, 1), _script(folder, _SMALL, 16, 100))
        if not compiler_allowed():
            yield from _long_jobs(folder)
        with empty_cache():
            large = watched(*COMMAND, "rehearse", _script(folder, "models.resnet50()", 128, 1000))
        yield Figure("ResNet-50 at 128 a core", large.seconds, "s")
        yield Figure("its host memory, in all its processes", large.megabytes, "MB", at_most=8000)
        kaggle = watched(*COMMAND, "rehearse", _KAGGLE, "--stand-in", "--no-compiler")
        yield Figure("a Kaggle notebook with ResNet-50 on 512 pixels, on stand-ins", kaggle.seconds, "s", at_most=30)
        yield Figure("its host memory", kaggle.megabytes, "MB", at_most=6000)
