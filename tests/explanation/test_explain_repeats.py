"""Repeats change no answer of `explain`, at any count and in any place."""

import io
import itertools
import json
import random
import string
import textwrap
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tpucases import explain
from tpucases.explanation import explain_stream
from tpucases.explanation.reading import files
from tpucases.explanation.reading.cleaning import readable
from tpucases.explanation.reading.repeats import without_repeats

HBM = "RESOURCE_EXHAUSTED: XLA:TPU compile permanent error. Ran out of memory in memory space hbm. Used 20G of 16G hbm."
IMPL = "tensorflow.python.framework.errors_impl"
DURING = "\nDuring handling of the above exception, another exception occurred:\n\n"


def raised(last_line, path="train.py"):
    return f'Traceback (most recent call last):\n  File "{path}", line 9, in main\n    step(batch)\n{last_line}\n'


OUT_OF_MEMORY = raised(f"{IMPL}.ResourceExhaustedError: {HBM}")
# Each with the case that it shows, and its telling line.
ERRORS = {
    "raised": (OUT_OF_MEMORY, "hbm_out_of_memory", HBM),
    "logged": (f"E0102 03:04:05.678 77 tpu_compile_op.cc:9] {HBM}\n", "hbm_out_of_memory", HBM),
    "chained": (OUT_OF_MEMORY + DURING + raised("RuntimeError: training failed"), "hbm_out_of_memory", HBM),
    "listed": (
        raised(f"{IMPL}.InternalError: 2 root error(s) found.\n  (0) CANCELLED: Iterator was cancelled\n  (1) {HBM}"),
        "hbm_out_of_memory",
        HBM,
    ),
    "of JAX": (raised(f"jaxlib._jax.XlaRuntimeError: {HBM}"), "jax_hbm_out_of_memory", HBM),
    "unknown": (raised("KeyError: 'label'"), None, "KeyError: 'label'"),
}
# `#` stands for a count, `@` for an address and `~` for an id.
ONE_LINE = {
    "warning": "WARNING:tensorflow:Callback is slow\n",
    "numbered warning": "W0102 03:04:05.# # callbacks.cc:7] The buffer at @ of request ~ took #.5 ms\n",
    "warning with a step": "WARNING:absl:step # was slow\n",
    "Python's warning": "/lib/pool.py:#: UserWarning: worker # is idle\n  warnings.warn(\n",
    "information": "INFO:root:heartbeat # from 10.0.0.#\n",
    "another's retry": "WARNING:root:The metrics upload timed out. Retrying in # s\n",
    "one step on each host": "host # step 7 - loss: 0.#\n",
}
IGNORED = "Exception ignored in: <function Pool.__del__ at @>\n" + raised(
    "TypeError: 'NoneType' is not callable", "p.py"
)
SOCKET = raised(f"{IMPL}.UnavailableError: Socket closed")
NOISE = ONE_LINE | {
    "plain": "polling the queue, # items\n",
    "ignored": IGNORED,
    "ignored, chained": IGNORED + DURING + raised("OSError: handle is closed"),
    "socket": SOCKET,
    "logged socket": "E0102 03:04:05.# # tensorflow/core/rpc.cc:7] UNAVAILABLE: Socket closed\n",
    "listed sockets": raised(f"{IMPL}.UnavailableError: 1 root error(s) found.\n  (0) UNAVAILABLE: Socket closed"),
    "dead worker": raised("ProcessExitedException: process # terminated with exit code 1"),
}
PREFIXES = ["[rank#]: ", "(Trainer pid=#, ip=10.0.0.2) ", "t1v-n-5f3a-w-#: ", "2025-01-02T03:04:05.6Z [host #] "]
FORMS = {
    "text": str,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "time stamps": lambda text: "".join(f"03:04:05.{n} {line}\n" for n, line in enumerate(text.split("\n"))),
    "srun": lambda text: "".join(f"12: {line}\n" for line in text.split("\n")),
    "repr": repr,
    "notebook": lambda text: json.dumps({"cells": [{"outputs": [{"text": text.splitlines(keepends=True)}]}]}),
    "kaggle": lambda text: json.dumps([{"data": line} for line in text.splitlines(keepends=True)]),
    "cloud": lambda text: json.dumps(
        [{"insertId": name(n), "textPayload": line} for n, line in enumerate(text.split("\n"))], indent=1
    ),
    "cloud, structured": lambda text: "\n".join(
        json.dumps({"insertId": name(n), "jsonPayload": {"message": line}}) for n, line in enumerate(text.split("\n"))
    ),
}


def name(number):
    """A different word for each number."""
    return "".join(string.ascii_lowercase[10 + int(digit)] for digit in str(number))


def copies(noise, count, first=0):
    return "".join(
        noise.replace("#", str(n)).replace("@", hex(zlib.crc32(b"%d" % n))).replace("~", f"{name(n)}7{name(n)}")
        for n in range(first, first + count)
    )


def training(first, steps):
    return copies("step # - 47ms/step - loss: 0.4172\n", steps, first)


def assert_shows(found, error):
    _, case, line = ERRORS[error]
    assert [(match.case, match.role) for match in found.matches[:1]] == ([(case, "cause")] if case else [])
    assert found.chain[0].message.endswith(line)
    assert found.elsewhere is None


@pytest.mark.parametrize(("noise", "count"), [("socket", 41), ("socket", 3000), ("ignored", 200), ("warning", 12_000)])
@pytest.mark.parametrize("place", ["before", "after", "around"])
def test_one_error_is_found_among_any_number_of_repeats(noise, count, place):
    def log(count):
        text = copies(NOISE[noise], count)
        return text * (place != "after") + OUT_OF_MEMORY + text * (place != "before")

    assert_shows(found := explain(log(count)), "raised")
    assert found.to_dict() == explain(log(1)).to_dict()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.sampled_from(sorted(ERRORS)),
    st.lists(st.tuples(st.sampled_from(sorted(NOISE)), st.sampled_from([1, 2, 5, 41, 300])), min_size=1, max_size=4),
    st.sampled_from(sorted(FORMS)),
    st.integers(0, 999),
)
def test_repeating_noise_never_changes_the_answer(error, noises, form, seed):
    parts = [ERRORS[error][0], *(copies(NOISE[noise], 1, n) for noise, count in noises for n in range(count))]
    random.Random(seed).shuffle(parts)
    assert_shows(explain(FORMS[form](training(100, 20) + "".join(parts))), error)


@pytest.mark.parametrize("count", [1, 60])
@pytest.mark.parametrize("noise", [*ONE_LINE, "ignored", "logged socket"])
def test_repeats_between_the_lines_of_an_error(noise, count):
    for error, (text, _, _) in ERRORS.items():
        found = explain("".join(line + copies(NOISE[noise], count) for line in text.splitlines(keepends=True)))
        assert_shows(found, error)
        assert found.chain[0] == explain(text).chain[0]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.sampled_from(sorted(ERRORS)),
    st.lists(st.sampled_from(sorted(NOISE)), min_size=1, max_size=3),
    st.sampled_from([2, 8, 256]),
    st.sampled_from(PREFIXES),
    st.integers(0, 999),
)
def test_hosts_that_print_at_once_are_told_apart(error, noises, hosts, prefix, seed):
    texts = [ERRORS[error][0], *(copies(NOISE[noises[n % len(noises)]], 1, n) for n in range(1, hosts))]
    waiting = [text.splitlines(keepends=True) for text in texts]
    turns = [host for host, lines in enumerate(waiting) for _ in lines]
    random.Random(seed).shuffle(turns)
    found = explain("".join(copies(prefix, 1, host) + waiting[host].pop(0) for host in turns))
    assert_shows(found, error)
    assert found.chain[0] == explain(texts[0]).chain[0]


@pytest.mark.parametrize("form", FORMS)
def test_a_file_and_a_string_give_one_answer(form):
    text = FORMS[form](copies(IGNORED, 800) + OUT_OF_MEMORY + copies(SOCKET + IGNORED, 800))
    assert_shows(found := explain_stream(io.BytesIO(text.encode()), "log"), "raised")
    assert found.to_dict() == explain(text).to_dict()


@pytest.mark.parametrize("separator", ["\n  ", " "])
@pytest.mark.parametrize("count", [9, 120, 3000])
def test_one_root_error_among_many(count, separator):
    roots = [*["UNAVAILABLE: Socket closed"] * count, HBM, *["UNAVAILABLE: Socket closed"] * count]
    listed = "".join(f"{separator}({n}) {root}" for n, root in enumerate(roots))
    assert_shows(explain(raised(f"{IMPL}.UnavailableError: {len(roots)} root error(s) found.{listed}")), "raised")


@pytest.mark.parametrize("count", [9, 2000])
def test_a_long_chain_and_a_deep_traceback(count):
    assert_shows(explain(OUT_OF_MEMORY + copies(DURING + raised("RuntimeError: try # failed"), count)), "raised")
    frames = copies('  File "a.py", line #, in f\n    g()\n  File "b.py", line 2, in g\n    f()\n', count)
    deep = explain(OUT_OF_MEMORY.replace("  File", f"{frames}  File"))
    assert deep.chain == explain(OUT_OF_MEMORY).chain


@pytest.mark.parametrize("count", [1, 3, 9000])
@pytest.mark.parametrize("noise", ["numbered warning", "plain", "information", "ignored"])
def test_a_message_that_ends_nothing_is_found_among_repeats(noise, count):
    text = copies(NOISE[noise], count)
    for line, case in [
        ("WARNING:tensorflow:Your input ran out of data; interrupting training.", "input_ran_out"),
        ("Please provide a TPU Name to connect to.", "tpu_name_missing"),
    ][: 1 if noise == "ignored" else 2]:
        assert explain(f"{text}{line}\n{text}").matches[0].case == case


@pytest.mark.parametrize("count", [1, 500])
@pytest.mark.parametrize("noise", ["[rank#]: UNAVAILABLE: Socket closed\n", "a.py:#: UserWarning: No GPU/TPU found\n"])
def test_a_known_message_does_not_join_the_unknown_error_before_it(noise, count):
    assert_shows(explain(ERRORS["unknown"][0] + copies(noise, count)), "unknown")


@pytest.mark.parametrize("count", [1, 500])
@pytest.mark.parametrize("error", ERRORS)
def test_other_hosts_abort_around_the_error(error, count):
    aborts = copies("[rank#]: Fatal Python error: Aborted\n[rank#]: Thread @ (most recent call first):\n", count, 1)
    assert_shows(explain(aborts + textwrap.indent(ERRORS[error][0], "[rank0]: ") + aborts), error)


def test_the_line_before_an_abort_is_found_behind_other_hosts():
    abort = "F tensorflow/core/tpu/kernels/tpu_program_group.cc:86] Check failed: xla_tpu_programs.size() > 0 (0 vs. 0)"
    long = SOCKET.replace("  File", "".join(f'  File "{name(n)}.py", line 1, in f\n' for n in range(400)) + "  File")
    found = explain(f"I tensorflow/core/tpu/kernels/op.cc:9] {HBM}\n{long * 50}{abort}")
    assert found.matches[0].case == "hbm_out_of_memory"


@pytest.mark.parametrize("count", [1, 500])
def test_steps_still_show_that_the_job_got_over_an_error(count):
    between = "".join(training(step, 1) + copies(IGNORED + ONE_LINE["warning"], count) for step in range(6))
    found = explain(OUT_OF_MEMORY + between + SOCKET * count)
    assert [(one.case, one.role) for one in found.matches] == [
        ("socket_closed", "consequence"),
        ("hbm_out_of_memory", "also"),
    ]


def test_the_last_repeat_of_a_retried_error_may_end_the_job():
    failure = raised(f"{IMPL}.UnavailableError: failed to connect to all addresses")
    survived = "".join(f"{failure}WARNING: retrying\n{training(10 * n, 10)}" for n in range(300))
    assert explain(survived).chain == []
    first = explain(survived + failure + SOCKET * 50).matches[0]
    assert (first.case, first.role) == ("failed_to_connect", "cause")


def test_another_status_code_is_no_repeat():
    line = "WARNING: Error executing an HTTP request: HTTP response code {}\n"
    found = explain(line.format(500) * 9000 + line.format(403) + line.format(500) * 9000)
    assert "gcs_permission_denied" in [match.case for match in found.matches]


def test_a_log_that_lost_its_line_ends():
    noise = copies(ONE_LINE["numbered warning"], 5000)
    assert_shows(explain((noise + OUT_OF_MEMORY + noise).replace("\n", " ")), "raised")


def test_an_error_among_very_short_lines_in_no_order():
    noise = "".join(random.Random(0).choices(["x\n", "ok\n", "yes\n"], k=200_000))
    assert_shows(explain(noise + OUT_OF_MEMORY + noise), "raised")


@pytest.mark.parametrize("count", [300, 2000])
@pytest.mark.parametrize("noise", [SOCKET.replace("closed", "closed by NAME"), IGNORED.replace("Pool", "NAME")])
def test_errors_that_differ_by_a_name_do_not_hide_another(noise, count):
    others = [noise.replace("NAME", name(n)) for n in range(2 * count)]
    assert_shows(explain("".join([*others[:count], OUT_OF_MEMORY, *others[count:]])), "raised")


def test_an_error_is_whole_wherever_the_log_is_cut_into_pieces():
    for at in range(files.PIECE - len(OUT_OF_MEMORY) - 50, files.PIECE + 50, 40):
        found = explain(f"{(SOCKET * 2000)[:at]}\n{OUT_OF_MEMORY}{SOCKET * 2000}")
        assert found.chain[0] == explain(OUT_OF_MEMORY).chain[0]


def test_an_error_is_found_among_more_different_lines_than_are_read():
    words = (f"sample {name(n)} of the text that the model wrote\n" for n in itertools.count())
    before, after = ("".join(itertools.islice(words, 12_000)) for _ in range(2))
    assert_shows(explain(before + OUT_OF_MEMORY + SOCKET * 3000 + after + IGNORED * 3000), "raised")


def test_what_is_kept_does_not_grow_with_the_repeats():
    def kept(count):
        return "".join(without_repeats(readable([copies("".join(NOISE.values()), count, 10_000)])))

    assert len(kept(1000)) == len(kept(3))
