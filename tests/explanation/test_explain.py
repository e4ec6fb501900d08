"""`tpucases explain`."""

import csv
import gzip
import html
import io
import json
import os
import textwrap

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tpucases import catalog, explain
from tpucases.base.errors import TpucasesError
from tpucases.explanation import cases_of_error, explain_stream
from tpucases.explanation.matching import case_index
from tpucases.explanation.parsing.errors import error_kind
from tpucases.explanation.reading import files
from tpucases.records import baselines

LOG = """\
TensorFlow version: 2.15.1
Epoch 1/5
Traceback (most recent call last):
  File "train.py", line 9, in <module>
tensorflow.python.framework.errors_impl.InvalidArgumentError: 9 root error(s) found.
  (0) CANCELLED: Iterator was cancelled
  (1) INVALID_ARGUMENT: Detected unsupported operations when trying to compile graph g[] on XLA_TPU_JIT: \
Bincount (No registered 'Bincount' OpKernel for XLA_TPU_JIT devices compatible with node {{node b}})
  (2) UNAVAILABLE: Socket closed
"""
LINES = LOG.splitlines(keepends=True)
ANSWER = [("unsupported_op", "cause"), ("iterator_cancelled", "consequence"), ("socket_closed", "consequence")]


def as_csv(text):
    csv.writer(table := io.StringIO()).writerow(["stderr", text.replace("'", '"')])
    return table.getvalue()


FORMS = {
    "clean": LOG,
    "bom and crlf": "\ufeff" + LOG.replace("\n", "\r\n"),
    "colour": LOG.replace("No registered", "\x1b[0;31mNo\x1b[0m registered"),
    "progress bar": "1/9 [=>...]\b\b\b\r" * 50 + LOG,
    "time stamps": "".join(f"2025-01-02T03:04:05.678Z {line}\n" for line in textwrap.wrap(LOG, 60)),
    "hard-wrapped": "\n".join(line[start : start + 37] for line in LOG.split("\n") for start in range(0, 300, 37)),
    "markdown quote": "".join(f"> {line}\n" for line in textwrap.wrap(LOG, 50)),
    "notebook": json.dumps(
        {"cells": [{"source": ["Please provide a TPU Name to connect to"], "outputs": [{"text": LINES}]}]}
    ),
    "kaggle": json.dumps([{"stream_name": "stderr", "time": 1.5, "data": line} for line in LINES]),
    "invalid byte": LOG.encode().replace(b"registered", b"regis\xfftered"),
    "utf-16": ("Обучение модели\n" * 40 + LOG).encode("utf-16"),
    "utf-16 appended to utf-8": b"started\n" + LOG.encode("utf-16-le"),
    "gzip": gzip.compress(LOG.encode("utf-16")),
    "entities": html.escape(LOG).replace(" ", "&nbsp;").replace("&#x27;", "&#039;", 1).replace("&#x27;", "&apos;"),
    "entities twice": html.escape(html.escape(LOG)),
    "display_data": json.dumps({"cells": [{"outputs": [{"data": {"text/plain": LINES, "application/json": {}}}]}]}),
    "markdown escapes": LOG.replace("_", "\\_").replace("(", "\\(").replace(".", "\\."),
    "cloud logging": json.dumps([{"textPayload": line.rstrip(), "severity": "ERROR"} for line in LINES], indent=1),
    "cloud logging, then plain": json.dumps({"textPayload": "started"}) + f"\n{LOG}",
    "ray": "".join(f"(Trainer pid=71, ip=10.0.0.2) {line}" for line in LINES),
    "yaml": LOG.replace("'", "''"),
    "csv": as_csv(LOG),
    "no quotes": LOG.replace("'", ""),
    "repr of json": repr(json.dumps({"message": f'"\x1b[31m{textwrap.fill(LOG, 30)}'})),
    "kaggle, cut short": json.dumps([{"stream_name": "stderr", "data": LOG[at : at + 9]} for at in range(0, 600, 9)])[
        :-9
    ],
}


def roles(explanation):
    return [(match.case, match.role) for match in explanation.matches]


@pytest.mark.parametrize("form", FORMS)
def test_a_log_as_people_have_it_gives_the_innermost_cause_first(form):
    text = FORMS[form]
    answer = explain_stream(io.BytesIO(text if isinstance(text, bytes) else text.encode()), "log").to_dict()
    assert [(match["case"], match["role"]) for match in answer["matches"]] == ANSWER
    assert "No registered" in answer["matches"][0]["line"]
    assert [answer[key] for key in ("tensorflow", "framework", "version")] == ["2.15.1", "tensorflow", "2.15.1"]


def test_a_windows_path_is_not_taken_for_escapes():
    line = r"NotFoundError: Failed to find any matching files for C:\Users\new\train\best"
    assert explain(line).matches[0].line == line


def test_the_answer_has_the_fix_the_baseline_and_the_command(tpucases):
    done = tpucases("explain", input=LOG)
    assert done.returncode == 0
    for part in [
        "No registered 'Bincount'",
        "Cause:",
        "\n  +step = tf.function(jit_compile=True)(model)",
        "\nimport tensorflow as tf\n",
        "On TensorFlow 2.15.1",
        "run unsupported_op --tf 2.15.1",
    ]:
        assert part in done.stdout
    assert "rig." not in done.stdout
    assert json.loads(tpucases("explain", "--json", input=LOG).stdout) == json.loads(json.dumps(explain(LOG).to_dict()))


@pytest.mark.parametrize(
    "text",
    [
        'grpc._channel._InactiveRpcError: StatusCode.UNAVAILABLE details = "Socket closed"',
        "java.net.SocketException: Socket closed",
        'File "/lib/torch/distributed/rendezvous.py"\nRuntimeError: Socket closed',
        "no output: Socket closed",
        "XlaRuntimeError: INTERNAL: RET_CHECK failure (external/xla/xla/service/cpu/ir_emitter.cc:11) IsMonotonic()",
        "xla_bridge.py:841] Unable to initialize backend 'tpu': INTERNAL: Failed to open libtpu.so: No such file",
        "ImportError: /lib/cv2.so: undefined symbol: g_free",
        "Failed to open /dev/vfio/10: [Errno 16] Device or resource busy",
        "psycopg2.OperationalError: failed to connect to all addresses",
        "ModuleNotFoundError: No module named 'tensorflow_hub'",
        "OSError: libmkl_intel_lp64.so.1: cannot open shared object file: No such file or directory",
        "ERROR: (gcloud.compute.instances.create) Quota 'GPUS_ALL_REGIONS' exceeded. Limit: 0.0 globally.",
        "xla_bridge.py] Unable to initialize backend 'tpu_driver': NOT_FOUND: Unable to find driver in registry",
    ],
)
def test_the_same_words_from_another_product_are_no_match(text):
    assert not explain(text)
    assert str(explain(text)).splitlines()[-1].strip() == text.splitlines()[-1]


@pytest.mark.parametrize(
    ("text", "case"),
    [
        ("RuntimeError: Bad StatusOr access: Ran out of memory in memory space hbm. Used 9G", "hbm_out_of_memory"),
        ("XlaRuntimeError: Ran out of memory in memory space hbm. Used 9G", "jax_hbm_out_of_memory"),
        ("RuntimeError: Unable to initialize backend 'tpu': UNKNOWN: TPU initialization failed: x", "tpu_init_failed"),
        ("UNKNOWN: TPU initialization failed: open(/dev/vfio/1): Device or resource busy", "tpu_in_use"),
        ("Check failed: xla_tpu_programs.size() > 0 (0 vs. 0)", "compile_error_abort"),
        ("AttributeError: module 'keras.layers' has no attribute 'experimental'", "keras3_api_removed"),
        ("F tpu_hal_factory.cc:10] Check failed: Register() is OK", "tpu_init_failed"),
        ("Operation of type Placeholder (ids) is not supported on the TPU. Execution will fail if", "unsupported_op"),
        ("`TpuExecutor_Init` not available in this library.", "libtpu_mismatch"),
        ("Quota 'TPUV5sLitepodPerProjectPerZoneForTPUAPI' exhausted. Limit 16", "tpu_quota_exceeded"),
        ("module 'torch' has no attribute 'xla'\nwhile checkpointing", "torch_gradient_checkpointing"),
        ("ModuleNotFoundError: No module named 'torch_xla'", "torch_xla_import"),
        ("ModuleNotFoundError: No module named 'torch_xla.runtime'", "torch_xla_api_removed"),
        ("RuntimeError: Input tensor is not an XLA tensor: torch.LongTensor", "tensor_not_on_xla"),
        ("Could not run 'my::op' with arguments from the 'XLA' backend", "torch_op_not_on_xla"),
    ],
)
def test_the_compiler_and_the_runtime_are_known_under_any_framework(text, case):
    assert explain(text).matches[0].case == case


def test_with_no_match_the_nearest_cases_are_guesses(tpucases):
    done = tpucases("explain", "--json", input="starting\nValueError: a TPU name is needed to connect\ndone")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["matches"], answer["guesses"][0]["case"]) == (1, [], "tpu_name_missing")
    assert not explain("TypeError: can only concatenate str to str").guesses


def test_the_log_s_framework_picks_the_case(write_case):
    folder = write_case(constants='WORDINGS = ["flux too high"]').parent
    source = (folder / "sample.py").read_text()
    (folder / "jax_sample.py").write_text(source.replace('["flux too high"]', '["flux is NaN"]\nFRAMEWORK = "jax"'))
    for text, answer in {
        "flux too high": ("sample", None, None),
        "jax==0.6.2\ntensorflow==2.19.1\nXlaRuntimeError: flux too high": ("jax_sample", "jax", "0.6.2"),
        "INFO:tensorflow:reading\nFile jax/_src/api.py\nflux too high": ("jax_sample", "jax", None),
        "torch_xla 2.5.1\nRuntimeError: Bad StatusOr access: flux is NaN": ("sample", "pytorch", "2.5.1"),
    }.items():
        found = explain(text, cases=folder)
        assert (*(match.case for match in found.matches), found.framework, found.version) == answer
    assert roles(explain("flux too high", cases=folder, framework="jax")) == [("jax_sample", "cause")]
    with pytest.raises(TpucasesError, match="Name one of tensorflow, jax"):
        explain("", framework="flax")


def test_the_cached_wordings_follow_the_case_files(write_case, tmp_path, monkeypatch):
    path = write_case(constants='WORDINGS = ["flux too high"]')
    monkeypatch.setenv("TPUCASES_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(catalog.selection, "CATALOGUE", path.parent)
    assert explain("flux too high")
    path.write_text(path.read_text().replace("high", "low"))
    assert not explain("flux too high")
    (cached,) = (tmp_path / "cache/explain").iterdir()
    cached.write_text("{")
    case_index._of_catalogue.cache_clear()
    assert explain("flux too low")


def test_gzip_that_is_too_large_or_cut_short(monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10_000)
    for packed, said in [(gzip.compress(LOG.encode() * 99), "unpacked, is larger"), (FORMS["gzip"][:-20], "cut short")]:
        with pytest.raises(TpucasesError, match=said):
            explain_stream(io.BytesIO(packed), "log")


@pytest.mark.parametrize(
    ("content", "said"), [(b" \n", "is empty"), (bytes(range(256)) * 9, "is binary"), (None, "512 MB")]
)
def test_input_that_is_no_log(tpucases, tmp_path, content, said):
    (tmp_path / "log").write_bytes(content or b"")
    if content is None:
        os.truncate(tmp_path / "log", files.MAX_BYTES + 1)
    done = tpucases("explain", "log")
    assert done.returncode == 2
    assert said in done.stderr


def test_an_exception_is_read_with_its_causes():
    error = RuntimeError("training failed")
    error.__cause__ = ValueError("Please provide a TPU Name to connect to.")
    assert roles(explain(error)) == [("tpu_name_missing", "cause")]


def test_a_log_stays_text_in_a_terminal_and_a_notebook():
    found = explain("<img src=x> \x07\x9b Please provide a TPU Name to connect to.")
    assert "&lt;img" in found._repr_html_()
    assert not {"\x07", "\x9b"} & set(str(found))


def test_knowledge_comes_from_the_case_files(write_case):
    folder = write_case(constants='WORDINGS = [r"flux \\d+ too high"]').parent
    assert roles(explain("flux 88 too high", cases=folder)) == [("sample", "cause")]
    assert not explain(LOG, cases=folder)


def test_every_wording_has_a_word_that_keeps_it_off_ordinary_logs():
    for wording in case_index.CaseIndex().wordings:
        assert wording.required and min(map(len, wording.required[0])) >= 5, wording.pattern


def recorded_errors():
    found = {}
    for run in baselines.read_all().values():
        for result in run.results:
            # A hang, a wrong value and growing memory leave no message, and a bare signal says nothing.
            silent = result.broken_seen.startswith(("Hung", "Wrong value", "Memory grew"))
            if result.broken in ("reproduced", "different-failure") and not silent and ": " in result.broken_seen:
                found[result.case, result.broken_seen] = f"{result.case}-{run.environment.version}"
    return [pytest.param(*key, id=name) for key, name in found.items()]


@pytest.mark.parametrize(("case_id", "error"), recorded_errors())
def test_every_recorded_error_is_explained_by_its_case_or_a_related_one(case_id, error):
    related = catalog.related(CASES, catalog.find(CASES, case_id))
    found = explain(error, framework=catalog.find(CASES, case_id).framework)
    if case_id in SAYS_TOO_LITTLE and not found:
        assert found.likeliest == case_id
    else:
        assert [match.case for match in found.matches][:1] in [[case_id], *([case.id] for case in related)]


CASES = catalog.load()
# A baseline keeps the message without its traceback, and these messages have other causes too.
SAYS_TOO_LITTLE = {
    "partial_batch",
    "uneven_last_batch",
    "worker_local_files",
    "pmap_global_device_count",
    "keras3_backend_on_symbolic",
    "numpy_in_metric",
}


@settings(max_examples=80)
@given(st.text() | st.binary() | st.lists(st.sampled_from([*LINES, '{"', "[", "\x1b[", "\\", "\ud800"])).map("".join))
def test_no_text_crashes_it(text):
    assume(text[:2] != b"\x1f\x8b")  # a damaged gzip file is refused, as a test above shows
    found = explain(text)
    assert json.dumps(found.to_dict())
    assert str(found).encode()


NOISE = st.lists(st.text(st.characters(max_codepoint=0x2FF), max_size=200)).map("\n".join)
NOISE = NOISE.filter(lambda text: error_kind(text) is None)  # Hypothesis also draws the strings in our own source


@settings(max_examples=25)
@given(NOISE, NOISE, st.integers(0, 600) | st.integers(files.PIECE - 600, files.PIECE))
def test_noise_around_an_error_does_not_change_the_answer(before, after, padding):
    assert roles(explain(f"{'x' * padding}\n{before}\n{LOG}{after}")) == ANSWER


def test_one_errors_cases_are_found_without_a_log():
    found = cases_of_error("InvalidArgumentError", "No registered 'PrintV2'\n\tOpKernel for XLA_TPU_JIT")
    assert found[:2] == ["unsupported_op", "print_in_step"]
    assert cases_of_error("AttributeError", "module 'jax' has no attribute 'tree_map'", "jax")[0] == "jax_api_removed"
    assert cases_of_error("ZeroDivisionError", "division by zero") == []
