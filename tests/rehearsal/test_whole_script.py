"""The full run is the oracle: a rehearsal ends as the script does when it runs whole on CPU devices.

TPUCASES_ORACLE_EXAMPLES sets how many scripts of each framework Hypothesis makes.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import tpucases
from tpucases.frameworks import JAX

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="a rehearsal needs Linux")]
ON_JAX = {"jax": JAX.releases.default}
SCRIPTS = Path(__file__).parents[1] / "rehearsals/whole"
TPU = "tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect('local'))"
START = f"import sys, keras, numpy as np, tensorflow as tf\nstrategy = {TPU}\n"
MODEL = """
with strategy.scope():
    model = keras.Sequential([keras.Input([8]), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
x, y = np.ones([1024, 8], "float32"), np.ones([1024, 1], "float32")
data = tf.data.Dataset.from_tensor_slices((x, y)).batch(64, drop_remainder=True)
"""
ON_THE_CPU = """
import runpy
if "tensorflow" in open("train.py").read():
    import tensorflow as tf
    from unittest.mock import Mock
    tf.distribute.cluster_resolver.TPUClusterResolver = tf.tpu.experimental.initialize_tpu_system = Mock()
    class OnTheCpu:
        def __new__(cls, resolver):
            return tf.distribute.OneDeviceStrategy("CPU:0")
    tf.distribute.TPUStrategy = OnTheCpu
runpy.run_path("train.py", run_name="__main__")
"""


def endings(code, cores=2, **options):
    """The class of the error that ends the full run, or None, and the rehearsal's answer."""
    python = JAX.releases.python(None, options["jax"], ()) if "jax" in options else sys.executable
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "train.py").write_text(code)
        answer = tpucases.rehearse(Path(folder, "train.py"), progress=lambda _: None, cores=cores, **options)
        variables = {**os.environ, "JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(cores)}
        variables["TF_USE_LEGACY_KERAS"] = str(int("TF_USE_LEGACY_KERAS" in code))
        done = subprocess.run([python, "-c", ON_THE_CPU], cwd=folder, env=variables, capture_output=True, text=True)
    errors = re.findall(r"^[\w.]*?(\w*Error|StopIteration)\b", done.stderr, re.MULTILINE)
    assert errors or not done.returncode, done.stderr
    return errors[-1] if "Traceback" in done.stderr else None, answer


def require_the_same(code, **options):
    error, answer = endings(code, **options)
    found = [one.message.partition(":")[0] for one in answer.findings]
    assert (answer.verdict, found) == (("fails", [error]) if error else ("traced", [])), f"{code}\n{answer}"


@pytest.mark.parametrize("script", sorted(SCRIPTS.glob("*.py")), ids=lambda path: path.stem)
def test_a_script_ends_as_its_full_run_does(script):
    code = script.read_text()
    error, answer = endings(code, cores=8, **(ON_JAX if "jax" in code else {}))
    assert answer.verdict == ("fails" if error else "traced"), answer
    assert not error or any(one.message.startswith(error) for one in answer.findings), answer


def examples(count):
    count = int(os.environ.get("TPUCASES_ORACLE_EXAMPLES", count))
    # Each takes seconds, so none is shrunk.
    return settings(
        max_examples=count,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


JAX_JOB = """
import itertools, jax, jax.numpy as jnp, numpy as np
def update(state, x):
    loss, slope = jax.value_and_grad(lambda w: ((x @ w) ** 2).mean())(state["w"])
    return {{"w": state["w"] - 0.01 * slope, "step": state["step"] + 1}}, loss
step = jax.jit(update, donate_argnums={donated})
state, losses, saved, best, kept = {{"w": jnp.ones(4), "step": jnp.array(0)}}, [], {{}}, np.inf, None
batches = iter([np.ones([8, 4], "f4")] * {batches})
for epoch in range({epochs}):
    {loop}
        state, loss = step(state, next(batches))
        losses.append(loss)
        n = len(losses)
        {inside}
{after}
"""
JAX_LOOPS = [
    "for _ in range({steps}):",
    "for _ in itertools.repeat(0, {steps}):",
    "while len(losses) < (epoch + 1) * {steps}:",
    "while state['step'] < (epoch + 1) * {steps}:",
]
JAX_INSIDE = [
    "pass",
    "if n == {at}: raise RuntimeError('at a chosen step')",
    "if n % {at} == 0: jnp.ones(3) @ state['w']",
    "if epoch == 1: saved['latest']",
    "if n % {at} == 0: assert saved.setdefault(int(state['step']), n) == n",
    "if loss < best: best, saved['best'] = loss, n",
    "if n > 5: 1 / float(losses[-2] - loss or n > 100)",
    "if n == {at}: kept = state",
    "if loss < 0.01: break",
]
JAX_AFTER = [
    "",
    "jnp.stack(losses).reshape({epochs}, {steps})",
    "assert losses[-1] < losses[0] / 10",
    "if losses[-1] < 0.01: state['missing']",
    "print(kept and kept['w'] + 1)",
    "print(losses[{at}])",
]


@st.composite
def jax_jobs(draw):
    sizes = {"epochs": draw(st.integers(1, 4)), "steps": draw(st.sampled_from([40, 2, 7, 300]))}
    sizes["at"] = draw(st.sampled_from([25, 2, 5, 500]))
    parts = {"loop": JAX_LOOPS, "inside": JAX_INSIDE, "after": JAX_AFTER}
    parts = {name: draw(st.sampled_from(choices)).format(**sizes) for name, choices in parts.items()}
    batches = sizes["epochs"] * sizes["steps"] - draw(st.sampled_from([0, 0, 0, 1]))
    return JAX_JOB.format(donated=draw(st.sampled_from([(), (0,)])), batches=batches, **sizes, **parts)


@examples(12)
@given(jax_jobs())
def test_a_jax_job_ends_as_its_full_run_does(code):
    require_the_same(code, **ON_JAX)


KERAS_CALLBACKS = [
    "",
    "keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate if epoch < {at} else 'low')",
    "keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: [0] * 9 if batch < 9 else [][batch])",
    "keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: epoch < {at} or logs['val_loss'])",
    "keras.callbacks.EarlyStopping('loss', patience=1)",
    "keras.callbacks.ModelCheckpoint('{{epoch}}.weights.h5', save_weights_only=True)",
]
KERAS_AFTER = [
    "",
    "history['loss'][{epochs} - 1]",
    "model.predict(x, batch_size=64, verbose=0).reshape(1024)",
    "model.load_weights('3.weights.h5') if {epochs} > 2 and 'Checkpoint' in str(callbacks) else model.save('a.ckpt')",
    "assert model.optimizer.iterations.numpy() > 16",
]


@st.composite
def keras_jobs(draw):
    sizes = {"epochs": draw(st.sampled_from([3, 1, 5])), "at": draw(st.sampled_from([1, 2, 4]))}
    data = draw(st.sampled_from(["data", "x, y, 64", "x, y[:512], 64", "data.repeat(), steps_per_epoch=12"]))
    validation = draw(st.sampled_from(["None", "data.take(4)"]))
    callback, after = (draw(st.sampled_from(choices)).format(**sizes) for choices in (KERAS_CALLBACKS, KERAS_AFTER))
    options = f"epochs={sizes['epochs']}, validation_data={validation}, callbacks=callbacks, verbose=0"
    model = MODEL.replace('"sgd"', "keras.optimizers.SGD(1e-3)")
    return f"{START}{model}callbacks = [{callback}]\nhistory = model.fit({data}, {options}).history\n{after}"


@examples(4)
@given(keras_jobs())
def test_a_keras_job_ends_as_its_full_run_does(code):
    require_the_same(code)


def test_later_calls_are_replayed_but_counters_go_on_and_no_new_program_comes_of_it(rehearse):
    code = """
        import jax, jax.numpy as jnp, numpy as np, optax
        from jax.sharding import Mesh, NamedSharding, PartitionSpec
        rows = NamedSharding(Mesh(np.array(jax.devices()), ["d"]), PartitionSpec("d"))
        def update(n, w, moments):
            return n + 1, w / 2, optax.adam(0.1).update(w, moments)[1]
        w = jax.device_put(np.ones(8, "f4"), rows)
        for step in [jax.jit(update), jax.jit(update, donate_argnums=(1, 2))]:
            state = 0, w + 0, optax.adam(0.1).init(w)
            for _ in range(100):
                state = step(*state)
            print(state[0], state[2][0].count, state[1][0] > 2**-9)
        state = jnp.zeros(8, int)
        step = jax.pmap(lambda n: n + 2)
        for _ in range(100):
            state = step(state)
        print(state[7])
    """
    answer, printed = rehearse(code, **ON_JAX)
    assert (answer.verdict, printed) == ("traced", ["100 100 True", "100 100 True", "200"]), answer
    assert len(answer.programs) == len(rehearse(code, steps=100, **ON_JAX)[0].programs)


def test_keras_counts_its_steps_and_warns_of_data_that_runs_out(rehearse):
    code = """
history = model.fit(data, epochs=20, verbose=0).history
print(model.optimizer.iterations.numpy(), len(history["loss"]), history["loss"][-1] > 0)
model.fit(data.filter(lambda x, y: True), steps_per_epoch=20, verbose=0)
"""
    answer, printed = rehearse(START + MODEL + code, cores=2)
    assert (answer.verdict, printed) == ("traced", ["320 20 True"]), answer
    assert [(one.case, one.line) for one in answer.warnings] == [("input_ran_out", 12)]


SHORT_LAST_BATCH = """
def loss(truth, guess):
    return tf.reshape(guess, [32]) ** 2
with strategy.scope():
    model.compile("sgd", loss)
model.fit(tf.data.Dataset.from_tensors((x[0], y[0])).repeat(64 * 500 + 20).batch(64), verbose=0)
"""


def test_a_fit_that_is_cut_still_comes_to_its_short_last_batch(rehearse):
    answer, _ = rehearse(
        START + MODEL + SHORT_LAST_BATCH,
        cores=2,
        budget=20,
    )
    assert "`fit` was cut short" in " ".join(answer.notes)
    assert answer.verdict == "fails" and answer.findings[0].case, answer


def test_a_fit_that_never_ends_fails(rehearse):
    answer, _ = rehearse(START + MODEL + "model.fit(data.repeat(), verbose=0)", cores=2, budget=20)
    assert [(one.line, "never ends" in one.message) for one in answer.findings] == [(9, True)], answer


LARGE_BATCHES = """
tf.io.gfile.glob("gs://made-up/*.tfrec")  # after which the script's own `cache` keeps nothing
made = tf.Variable(0)
def image(_):
    with tf.control_dependencies([made.assign_add(1)]):
        return tf.ones([1024, 1024])
@tf.function
def step(batch):
    return strategy.run(lambda x: x[:, 0, 0], [batch])
known = tf.data.Dataset.range(8 * 20 + 3).map(image)
for batches in [known.batch(8), known.batch(8, drop_remainder=True), known.filter(lambda _: True).batch(8)]:
    made.assign(0)
    spread = strategy.experimental_distribute_dataset(batches)
    rows = [sum(len(strategy.gather(step(batch), 0)) for batch in spread) for epoch in range(3)]
    print(*rows, int(made) // 163)
"""


def test_a_pipeline_of_large_batches_runs_only_as_far_as_its_length_is_unknown(rehearse):
    answer, printed = rehearse(START + LARGE_BATCHES, cores=2, stand_in=True)
    assert printed == ["163 163 163 0", "160 160 160 0", "163 163 163 1"], answer


@pytest.mark.parametrize("release", ["0.6.2", JAX.releases.default])
def test_a_step_that_is_too_large_to_execute_still_counts(rehearse, release):
    code = """
        import jax, jax.numpy as jnp, numpy as np, optax
        adam = optax.adam(0.1)
        def step(w, moments, n):
            slope = jax.grad(lambda w: (jnp.broadcast_to(w[0], (2**14, 2**10, 64)) @ w @ w.T).var())(w)
            return w + 1, adam.update(slope, moments)[1], n + 1
        first = np.ones((64, 64), "f4"), adam.init(jnp.ones((64, 64))), 0
        many = jax.tree.map(lambda one: np.stack([one] * 8), first)
        for state, run in [(first, jax.jit(step)), (many, jax.pmap(step))]:
            for _ in range(7):
                state = run(*state)
            print(np.max(state[0]), np.max(state[1][0].count), np.max(state[2]))
    """
    answer, printed = rehearse(code, jax=release)
    assert (answer.verdict, printed) == ("traced", ["0.0 7 7"] * 2), answer


def test_a_cut_loop_comes_to_its_later_turns_though_its_data_is_slow(rehearse):
    code = """
        import jax
        def batches():
            while True:
                yield sum(range(10**6)) % 2
        train, evaluate = jax.jit(lambda x: x + 1), jax.jit(lambda x: x - 1)
        for step, batch in zip(range(10**6), batches()):
            train(batch)
            if (step + 1) % 500_000 == 0:
                print(step, evaluate(0))
    """
    answer, printed = rehearse(code, budget=5, **ON_JAX)
    assert (answer.verdict, printed) == ("traced", ["499999 -1", "999999 -1"]), answer


def test_large_arrays_that_one_op_makes_are_each_their_own(rehearse):
    code = """
        import jax, jax.numpy as jnp
        from tpucases_in_env.virtual_tpu.jax import launch
        launch._NOTABLE_BYTES = 1024
        moments = [jnp.zeros((64, 64)) for _ in range(6)]
        print(len(jax.jit(lambda moments: [one + 1 for one in moments], donate_argnums=0)(moments)))
    """
    answer, printed = rehearse(code, **ON_JAX)
    assert (answer.verdict, printed, answer.programs[0].name) == ("traced", ["6"], "broadcast_in_dim"), answer


def test_a_validation_that_is_cut_at_its_last_batch_runs_again_in_the_next_epoch():
    held_out = "tf.data.Dataset.from_tensor_slices((x, y)).batch(16)"
    fit = f"model.fit(data, epochs=3, validation_data={held_out}, validation_steps=64)"
    error, answer = endings(START + MODEL + fit, budget=20)
    assert (error, answer.verdict, "`evaluate` was cut" in " ".join(answer.notes)) == (None, "traced", True), answer
