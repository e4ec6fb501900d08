"""`explain` answers for the error that ended the job, and for no other."""

import itertools
import json

import pytest

from tpucases import explain
from tpucases.explanation.reading import excerpt

CONNECT = "UnavailableError: failed to connect to all addresses"
NO_NAME = "ValueError: Please provide a TPU Name to connect to."
HBM = "RESOURCE_EXHAUSTED: XLA:TPU compile permanent error. Ran out of memory in memory space hbm. Used 20G of 16G hbm."
DURING = "\nDuring handling of the above exception, another exception occurred:\n\n"


def training(steps):
    return "".join(f"{step}/{steps} [====] - 47ms/step - loss: 0.4172\n" for step in range(steps))


def raised(last_line, path="train.py"):
    return f'Traceback (most recent call last):\n  File "{path}", line 9, in main\n    step(batch)\n{last_line}\n'


def roles(found):
    return [(match.case, match.role) for match in found.matches]


@pytest.mark.parametrize("steps", [0, 200, 40_000])
@pytest.mark.parametrize(
    "earlier",
    [
        f"WARNING:tensorflow:{CONNECT}. Retrying in 5 s\n",
        f"2025-01-02 03:04:05.678: E tensorflow/core/rpc.cc:7] {CONNECT}\n",
        raised(f"tensorflow.python.framework.errors_impl.{CONNECT}") + "retrying\n",
    ],
    ids=["warned", "logged", "raised"],
)
def test_an_error_that_the_job_got_over_is_not_the_cause(earlier, steps):
    found = explain(training(steps) + earlier + training(steps) + raised("KeyError: 'label'"))
    assert (found.matches, found.guesses, found.search_for) == ([], [], "KeyError: 'label'")
    assert found.to_dict()["chain"] == [
        {"type": "KeyError", "status": None, "source": "train.py:9", "message": "KeyError: 'label'"}
    ]
    assert [one.case for one in found.earlier] == ["failed_to_connect"]
    assert "did not end the job" in str(found)


def test_with_no_fatal_error_a_retried_one_is_not_a_cause():
    found = explain(f"WARNING:tensorflow:{CONNECT}. Retrying in 5 s\n{training(50)}")
    assert roles(found)[0] == ("failed_to_connect", "also")
    assert "nothing in this log ended it" in str(found)


def test_an_earlier_known_error_comes_after_the_cause():
    found = explain(raised(CONNECT) + training(50) + raised(NO_NAME))
    assert roles(found) == [("tpu_name_missing", "cause"), ("failed_to_connect", "also")]


SPAWN = "/lib/torch_xla/distributed/xla_multiprocessing.py"
WRAPPED = {
    "chained": raised("{}") + DURING + raised("RuntimeError: training failed"),
    "in user code": raised("TypeError: in user code:") + '\n    File "model.py", line 3, in call\n    {}\n',
    "a worker": raised("{}") + raised("ProcessExitedException: process 1 terminated with exit code 17"),
    "a pool": raised("{}") + raised("concurrent.futures.process.BrokenProcessPool: A process in the pool"),
    "a socket": raised("{}") + raised("UnavailableError: Socket closed"),
    "a signal": raised("{}") + "Fatal Python error: Aborted\nAborted (core dumped)\n",
    "shutting down": raised("{}") + "Exception ignored in: <function __del__>\n" + raised("TypeError: not callable"),
    "noise": raised("{}") + "E0102 03:04:05.6 77 cuda_driver.cc:2] failed call to cuInit: UNKNOWN ERROR (303)\n",
    "buffered output": raised("{}") + training(50),
    "much buffered output": training(9000) + raised("{}") + training(40_000),
    "vLLM": "".join(
        f"(EngineCore pid=7) ERROR 01-02 03:04:05 [core.py:8] {line}\n" for line in raised("{}").splitlines()
    )
    + raised("RuntimeError: Engine core initialization failed. See root cause above."),
}


@pytest.mark.parametrize("form", WRAPPED)
def test_the_innermost_error_decides(form):
    assert roles(explain(WRAPPED[form].format(NO_NAME)))[0] == ("tpu_name_missing", "cause")
    unknown = explain(WRAPPED[form].format("KeyError: 'flux'"))
    assert (unknown.matches, unknown.search_for, unknown.elsewhere) == ([], "KeyError: 'flux'", None)


def test_an_error_has_its_type_status_and_source():
    [link] = explain(raised("jaxlib._jax.XlaRuntimeError: INTERNAL: RET_CHECK failure (xla/flux.cc:12) up")).chain
    assert (link.type, link.status, link.source) == ("jaxlib._jax.XlaRuntimeError", "INTERNAL", "xla/flux.cc:12")
    assert explain("Invalid argument: x\nResourceExhaustedError: y").chain[0].status == "RESOURCE_EXHAUSTED"


def test_an_unknown_root_error_is_not_hidden_by_those_that_follow_from_it():
    found = explain(
        "InternalError: 2 root error(s) found.\n  (0) CANCELLED: Iterator was cancelled\n  (1) INTERNAL: flux too high"
    )
    assert (found.matches, found.search_for) == ([], "INTERNAL: flux too high")


def test_an_abort_is_explained_by_the_line_before_it():
    abort = "F tensorflow/core/tpu/kernels/tpu_program_group.cc:86] Check failed: xla_tpu_programs.size() > 0 (0 vs. 0)"
    assert roles(explain(abort)) == [("compile_error_abort", "consequence")]
    for level in "EWI":
        found = roles(explain(f"{level} tensorflow/core/tpu/kernels/op.cc:9] {HBM}\n{abort}"))
        assert (found[0], found[-1]) == (("hbm_out_of_memory", "cause"), ("compile_error_abort", "consequence"))


def test_a_wrapper_is_never_a_cause():
    found = explain("UnavailableError: Socket closed")
    assert roles(found) == [("socket_closed", "consequence")]
    assert "/tmp/tpu_logs" in found.elsewhere
    assert "The cause is elsewhere" in str(found)
    logged = explain("E kernel.cc:9] Compiling failed: flux too high\nUnavailableError: Socket closed")
    assert (roles(logged), logged.search_for) == (roles(found), "Compiling failed: flux too high")
    died = explain(raised("ProcessExitedException: process 1 terminated with exit code 17", SPAWN))
    assert (died.matches, [guess.case for guess in died.guesses]) == ([], ["torch_worker_died"])
    handles = "Unable to destroy remote tensor handles. It usually indicates some op in the graph gets an error:"
    assert all(explain(text).elsewhere for text in [handles, "InvalidArgumentError: Graph execution error:"])
    assert died.elsewhere
    assert not explain(f"{handles} flux too high").elsewhere


def test_the_code_in_a_traceback_is_not_its_error():
    frames = f"KeyError    Traceback (most recent call last)\ntpu.py in connect()\n  8   raise {NO_NAME}\n--> 9 a[b]\n"
    found = explain(f"{frames}\nKeyError: 'zone'")
    assert (found.matches, found.search_for) == ([], "KeyError: 'zone'")


@pytest.mark.parametrize(
    ("name", "value"), [("KeyError", "'label'"), ("StopIteration", ""), ("BadShard", "no rows"), ("Empty", "queue")]
)
def test_in_a_notebook_the_line_to_search_for_is_the_fatal_error_s(name, value):
    noise = {"text": ["E cuda_driver.cc:2] failed call to cuInit: UNKNOWN ERROR (303)\n", "9/9 [==] - error: 0.1\n"]}
    frames = [f"\x1b[0;31m{name}\x1b[0m      Traceback (most recent call last)", "<ipython-input-1> in <module>"]
    error = {"ename": name, "evalue": value, "traceback": [*frames, f"\x1b[0;31m{name}\x1b[0m: {value}"]}
    found = explain(json.dumps({"cells": [{"outputs": [noise, error]}, {"outputs": [noise]}]}))
    assert found.search_for == f"{name}: {value}".strip()


@pytest.mark.parametrize("block", [1, 4, 5, 30])
def test_an_error_is_whole_wherever_a_long_log_is_cut(block):
    words = map("".join, itertools.product("ghijklmnop", repeat=3))
    filler = "".join(f"the model wrote the word {word} {'-' * 800}\n" for word in words)
    for at in range(block * excerpt.BLOCK - 900, block * excerpt.BLOCK + 900, 830):
        at = filler.index("\n", at) + 1
        [link] = explain(filler[:at] + raised(NO_NAME) + training(1) + filler[at:]).chain
        assert (link.source, link.message) == ("train.py:9", NO_NAME)


def test_a_known_warning_is_found_among_others_in_a_long_log():
    filler = f"WARNING: slow callback\n{training(400)}" * 30
    found = explain(f"{filler}WARNING:tensorflow:Your input ran out of data; interrupting training.\n{filler}")
    assert roles(found) == [("input_ran_out", "cause")]


def test_no_more_than_a_bounded_part_of_a_log_is_parsed():
    noisy = "".join(f"{raised('KeyError: 1')}WARNING: {'ab'[n % 2] * n}\n{training(n * 9)}" for n in range(200))
    assert len(excerpt.excerpt([noisy])) < 40 * excerpt.BLOCK < len(noisy) / 10


def test_colab_s_placeholder_for_the_message_is_not_the_error():
    error = {"ename": "ValueError", "evalue": "ignored", "traceback": raised(NO_NAME).splitlines()}
    assert roles(explain(json.dumps({"cells": [{"outputs": [error]}]}))) == [("tpu_name_missing", "cause")]


def test_pytorch_s_message_comes_after_its_stack():
    stack = "*** Begin stack trace ***\n\ttensorflow::CurrentStackTrace()\n*** End stack trace ***"
    found = explain(f"RuntimeError: torch_xla/csrc/flux.cpp:9 : Check failed: ok\n{stack}\nThe flux is far too high")
    assert found.search_for == "The flux is far too high"


def test_a_message_with_no_mark_of_an_error_is_found_before_much_progress():
    assert explain(f"Please provide a TPU Name to connect to.\n{training(3000)}").matches[0].case == "tpu_name_missing"


def test_an_error_with_no_message_is_no_wrapper():
    found = explain(raised(CONNECT) + raised("NotImplementedError"))
    assert (found.matches, found.search_for, found.elsewhere) == ([], "NotImplementedError", None)


def test_a_retried_error_is_not_what_a_wrapper_wraps():
    retried = f"ERROR:tensorflow:{CONNECT}. Retrying\n" + "batch done\n" * 40
    found = explain(retried + raised("UnavailableError: Socket closed"))
    assert roles(found) == [("socket_closed", "consequence"), ("failed_to_connect", "also")]


def test_a_job_that_is_still_retrying_has_not_got_over_its_error():
    assert roles(explain(f"WARNING:tensorflow:{CONNECT}. Retrying in 5 s"))[0] == ("failed_to_connect", "cause")
