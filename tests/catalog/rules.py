"""The rule behind each failure, stated with Hypothesis against real TensorFlow. test_rules.py runs each in a check."""

import runpy
import tempfile

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tpucases.base.files import CATALOGUE

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=30)
settings.load_profile("seeded")


def case(name):
    return runpy.run_path(str(next(CATALOGUE.glob(f"*/{name}.py"))))


def reshape_fails_unless_the_classes_divide_the_values_and_is_then_silently_wrong(rig):
    class_scores = case("reshape_mismatch")["class_scores"]

    @given(st.integers(1, 12), st.integers(1, 12), st.integers(1, 12))
    @example(300, 91, 109)
    @example(300, 91, 100)
    def rule(proposals, trained, ours):
        arguments = (tf.ones([4, 8]), tf.ones([8, trained]), proposals, ours)
        if proposals * trained % ours:
            with pytest.raises(tf.errors.InvalidArgumentError, match=f"requires a multiple of {ours}"):
                class_scores(*arguments)
        else:
            assert (class_scores(*arguments).shape[0] == proposals) == (trained == ours)

    rule()


def a_fixed_batch_size_fails_exactly_when_it_leaves_a_remainder(rig):
    module = case("partial_batch")
    namespace = module["total"].__globals__

    @given(st.integers(1, 20), st.integers(1, 6), st.booleans())
    def rule(count, size, drop_remainder):
        namespace["BATCH"] = size
        step, batches = rig.compile(module["total"]), module["images"](count).batch(size, drop_remainder)
        if count % size and not drop_remainder:
            with pytest.raises(tf.errors.InvalidArgumentError, match=f"a tensor with {count % size * 2} values"):
                [step(batch) for batch in batches]
        else:
            assert [float(step(batch)) for batch in batches] == [2 * size] * (count // size)

    rule()


def the_fake_param_fixes_equal_the_uncompiled_function(rig):
    module = case("fake_param")
    gradient_of = module["gradient_of"]

    def unrolled(x):
        return tf.cond(tf.reduce_sum(x) > 0, lambda: x * x * x * x * x, lambda: -x)

    fixes = [rig.compile(gradient_of(fix)) for fix in (module["with_where"], unrolled)]

    @given(arrays("float32", st.integers(1, 3), elements=st.floats(-100, 100, width=32, allow_subnormal=False)))
    def rule(values):
        assume(abs(values.sum()) > 1e-3)  # nearer to zero, the order of the additions picks the branch
        x = tf.constant(values)
        for fix in fixes:
            np.testing.assert_allclose(fix(x), gradient_of(module["with_cond"])(x), rtol=1e-5, atol=1e-6)

    rule()


def a_restored_checkpoint_equals_what_was_saved(rig):
    tensors = arrays(st.sampled_from(["float32", "float64", "int64", "bool"]), array_shapes(min_dims=0, min_side=0))

    @given(st.lists(tensors, min_size=1, max_size=3))
    def rule(values):
        path = tf.train.Checkpoint(values=list(map(tf.Variable, values))).save(tempfile.mkdtemp() + "/ckpt")
        restored = [tf.Variable(np.ones_like(value)) for value in values]
        tf.train.Checkpoint(values=restored).restore(path).assert_consumed()
        assert [variable.numpy().tobytes() for variable in restored] == [value.tobytes() for value in values]

    rule()


def the_global_mean_gives_one_replicas_gradient_on_any_number_of_replicas(rig):
    module = case("replica_loss_scaling")
    devices = rig.strategy(replicas=8).extended.worker_devices

    @given(st.integers(1, 8), st.integers(1, 4), st.data())
    def rule(replicas, each, data):
        targets = data.draw(arrays("float32", replicas * each, elements=st.integers(-9, 9)))
        strategy = tf.distribute.MirroredStrategy(devices[:replicas], tf.distribute.ReductionToOneDevice())
        for average, factor in [("global_mean", 1), ("per_replica_mean", replicas)]:
            results = strategy.run(lambda name=average: module["gradient"](module[name], targets))
            gradient = strategy.experimental_local_results(results)[0]
            np.testing.assert_allclose(gradient, -2 * factor * targets.mean(), atol=1e-4)

    rule()
