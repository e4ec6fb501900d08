"""The advice for each op that a TPU refuses. replaced_ops.py holds the steps that show it to be right."""

import re
import sys
from pathlib import Path

import pytest

from tpucases.advice import advice_for_op, table
from tpucases.catalog import read_case
from tpucases.machine import choose_target
from tpucases.running.runner import Runner

STEPS = Path(__file__).with_name("replaced_ops.py")
OPS = re.findall(r'\(\s*"([A-Z]\w+)",', STEPS.read_text())


def test_every_replacement_is_tried():
    assert {advice_for_op(op) for op in OPS} == {one.filled_in() for one in table().values() if one.ops}


@pytest.mark.parametrize(
    ("op", "words", "moves"),
    [
        ("CTCLoss", "tf.nn.ctc_loss", False),
        ("CropAndResizeGradImage", "matrix products", False),
        ("MatrixDeterminant", "tf.linalg.logdet", False),
        ("WriteScalarSummary", "after `strategy.run`", False),
        ("CudnnRNNBackpropV3", "use_cudnn=False", False),
        ("CombinedNonMaxSuppression", "padded", False),
        ("RaggedBincount", "number of bins", False),
        ("ImageProjectiveTransformV2", "RandomRotation", True),
        ("StringToHashBucketFast", "no strings", True),
    ],
)
def test_the_advice_applies_to_the_op(op, words, moves):
    found = advice_for_op(op)
    assert words in found.text
    assert ("tf.data" in found.text) == moves


def test_an_op_with_no_better_advice_keeps_its_cases_fix():
    ops = "FakeParam", "SparseSoftmaxCrossEntropyWithLogits", "DebugNumericSummaryV2", ""
    assert list(map(advice_for_op, ops)) == [None] * len(ops)


@pytest.fixture(scope="module")
def virtual_tpu():
    with Runner(sys.executable, choose_target("virtual-tpu", cores=1, compiler=False)) as started:
        yield started


def try_replacement(virtual_tpu, write_case, op):
    """The evidence with which it works."""
    body = f"import runpy; runpy.run_path({str(STEPS)!r})['try_op'](rig, {op!r}, {advice_for_op(op).code or ''!r})"
    outcome = virtual_tpu.run(read_case(write_case(fixed=body), "other"), "fixed")
    assert outcome.verdict == "works", outcome.seen + outcome.observation.traceback
    assert outcome.observation.values or not advice_for_op(op).code
    return outcome.observation.evidence


@pytest.mark.slow
@pytest.mark.parametrize("op", OPS)
def test_the_op_is_refused_and_its_replacement_gives_the_same_values(virtual_tpu, write_case, op):
    assert try_replacement(virtual_tpu, write_case, op) == "tpu-trace"


WRITES = """
import tensorflow as tf
strategy = tf.distribute.TPUStrategy(tf.distribute.cluster_resolver.TPUClusterResolver.connect("local"))
writer = tf.summary.create_file_writer("logs")

def write(value):
    with writer.as_default():
        tf.summary.write("loss", value, step=1)
    tf.print("the loss is", value)

def step(value):
    {}
    return value

@tf.function
def train():
    return strategy.run(step, [tf.constant(2.0)])

write(strategy.reduce("MEAN", train(), None))
"""


@pytest.mark.slow
def test_the_advice_for_summaries_passes_its_own_rehearsal(rehearse):
    (found, *_) = rehearse(WRITES.format("write(value)"))[0].findings
    (call,) = re.findall(r"`(tf\.[\w.]+\(.*?\))`", found.fix)
    for line in (call, "pass"):
        answer, _ = rehearse(WRITES.format(line))
        assert answer.verdict == "traced", answer


@pytest.mark.compiler
def test_every_replacement_compiles(write_case):
    with Runner(sys.executable, choose_target("virtual-tpu", cores=1)) as runner:
        for op in OPS:
            assert try_replacement(runner, write_case, op) == "virtual-tpu"
