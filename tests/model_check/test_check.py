"""`tpucases check`: its judgement, and then real models. Only tests with the marker have the compiler."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from answers import answer_of, places
from hypothesis import given
from hypothesis import strategies as st

from tpucases.in_env.model_check.examples import described
from tpucases.in_env.model_check.messages import Trial
from tpucases.in_env.model_check.tensorflow.embedded import in_config
from tpucases.in_env.process.channel import RefusalError
from tpucases.model_check.attempts import Attempt
from tpucases.model_check.replicas import judge
from tpucases.model_check.request import parse_shapes
from tpucases.model_check.search import SIZES, largest_batch
from tpucases.rehearsal import memory
from tpucases.rehearsal.memory import Memory

MODELS = Path(__file__).parents[1] / "sample_models.py"
LIMIT = 2**34


@given(st.integers(0, LIMIT // 2), st.integers(2**10, 2**35), st.sampled_from([1, 32, 100, 4096]), st.booleans())
def test_the_search_finds_the_largest_batch_in_few_compilations(weights, each, start, in_steps):
    def attempt(batch):
        needed = weights + each * (math.ceil(batch / 128) * 128 if in_steps else batch)
        return Attempt("ok" if needed <= LIMIT else "fails", Memory(needed, LIMIT))

    found = largest_batch(attempt, start, attempt(start))
    assert found.fits == max((size for size in [*SIZES, start] if attempt(size).verdict == "ok"), default=None)
    assert found.compilations <= (14 if in_steps else 5)


def test_a_time_out_ends_the_search_and_is_no_bound():
    timed_out = Attempt("unknown", Memory(None, LIMIT), reason="too slow")
    found = largest_batch(lambda _: timed_out, 8, Attempt("ok", Memory(2**30, LIMIT)))
    assert (found.fits, found.too_large, found.stopped_by) == (8, None, "too slow")


def test_only_main_memory_is_a_matter_of_batch_size():
    assert memory.of_complaint("Ran out of memory in memory space vmem. Used 40M of 32M", "", "v5e") is None
    early = "Aborting compilation early because it's unlikely to have enough memory. Requires 2.00E, has 14.49G"
    assert memory.of_complaint(early, "", "v5e").needed_bytes == 2**61


@pytest.mark.parametrize(
    ("changes", "verdict", "cases"),
    [
        ({}, "ok", []),
        ({"difference": 7.0, "scale": 8.0}, "fails", ["replica_gradient_scale"]),
        ({"metrics": {"loss": (1.0, math.nan)}}, "fails", ["replica_nan_metrics"]),
        ({"metrics": {"loss": (1.0, 8.0)}}, "fails", [None]),
        ({"metrics": {"loss": (math.nan, math.nan)}}, "unknown", []),
        ({"noise": 0.3, "difference": 0.4}, "unknown", []),
        ({"noise": math.nan, "difference": math.nan}, "unknown", []),
    ],
)
def test_replicas_are_judged(changes, verdict, cases):
    alike = {"noise": 0.0, "difference": 0.0, "scale": 1.0, "metrics": {"loss": (1.0, 1.0)}}
    trial = Trial(8, 60, False, finite_on_one=True, finite_on_several=True, **{**alike, **changes})
    found, findings, _ = judge(trial)
    assert (found, [finding.case for finding in findings]) == (verdict, cases)


@pytest.mark.parametrize("text", ["224,224,3", "224x224x3", "(224, 224, 3)", (224, 224, 3), ["[224,224,3]"]])
def test_a_shape_as_people_write_it(text):
    assert parse_shapes(text) == [([224, 224, 3], None)]


def test_code_is_found_at_any_depth():
    function = {"class_name": "function", "module": "os", "config": "system"}
    assert list(in_config({"config": {"layers": [{"config": {"activation": function}}]}})) == [
        "a function from the module 'os'"
    ]
    assert not list(in_config({**function, "module": "keras.activations"}))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["absent.keras"], "There is no"),
        (["cut.keras"], "corrupt or cut short"),
        (["ckpt-1"], "weights only"),
        (["."], "no saved_model.pb"),
        ([MODELS], "Name the function"),
        ([f"{MODELS}:classifier", "--chip=v7"], "no chip 'v7'"),
        ([f"{MODELS}:classifier", "--batch-size=0"], "from 1 to"),
        ([f"{MODELS}:classifier", "--input-shape=None,3"], "Leave out the batch"),
        ([f"{MODELS}:any_length"], "--input-shape"),
    ],
)
def test_wrong_use_gets_one_message(tpucases, tmp_path, arguments, said):
    (tmp_path / "cut.keras").write_bytes(b"PK\3\4")
    (tmp_path / "ckpt-1.index").touch()
    done = tpucases("check", *arguments)
    assert done.returncode == 2
    assert said in done.stderr
    assert "Traceback" not in done.stderr


@pytest.fixture
def checked(tpucases):
    def run(model, *arguments):
        done = tpucases("check", model if isinstance(model, Path) else f"{MODELS}:{model}", "--json", *arguments)
        return answer_of(done)

    return run


@pytest.mark.slow
def test_every_unsupported_op_is_named_with_its_layer(checked):
    assert places(checked("three_unsupported_ops")) == [
        ("unsupported_op", "ImageProjectiveTransformV3", "turn"),
        ("unsupported_op", "AsString", "via_text"),
        ("unsupported_op", "StringToNumber", "via_text"),
    ]


@pytest.mark.slow
def test_a_factorys_data_and_the_validation_step_count(checked):
    answer = checked("with_dataset")
    assert places(answer) == [("unsupported_op", "MatrixDeterminant", "late")]
    assert answer["findings"][0]["message"].startswith("In the validation step")
    assert answer["inputs"] == [[[5], "int32"]]


@pytest.mark.slow
def test_the_backend_is_never_changed(checked, tmp_path):
    (tmp_path / "on_torch.py").write_text(
        f"import os\nos.environ.setdefault('KERAS_BACKEND', 'torch')\n{MODELS.read_text()}"
    )
    answer = checked(tmp_path / "on_torch.py:classifier")
    assert (answer["verdict"], "torch backend" in answer["reason"]) == ("unknown", True)


def test_data_is_described_by_one_example():
    arrays = {"pixels": np.ones([9, 2, 3])}, np.ones([9], "int64")
    assert described(arrays) == described(iter([arrays])) == [{"pixels": "float32 2 3"}, "int64"]
    with pytest.raises(RefusalError, match="no batch"):
        described(iter([]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "steps"),
    [
        ("autoencoder", ["train"]),
        ("wrapped_loss", ["train", "validation"]),
        ("keras2_upsampling", ["train", "validation"]),
    ],
)
def test_models_whose_labels_no_name_tells(checked, model, steps):
    answer = checked(model)
    assert (answer["verdict"], answer["steps"]) == ("traced", steps), answer["reason"]


def test_a_time_out_is_unknown(checked):
    answer = checked("classifier", "--timeout=0.01")
    assert (answer["verdict"], answer["findings"]) == ("unknown", [])


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    subprocess.run([sys.executable, MODELS], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", ["keras3.keras", "keras3.h5", "exported", "keras2.keras", "keras2_saved_model"])
def test_each_format_is_traced_and_is_cached(checked, files, name):
    first, again = checked(files / name, "--no-cache"), checked(files / name)
    assert (first["verdict"], first["memory"]["needed_bytes"]) == ("traced", None)
    assert 0 < first["memory"]["floor_bytes"] < first["memory"]["limit_bytes"]
    assert again == {**first, "cached": True}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("lambda.keras", "add --trust"),
        ("lambda.h5", "add --trust"),
        ("writes_a_file", "the op WriteFile"),
        ("custom.keras", "Could not locate class 'Double'"),
        ("only.weights.h5", "weights only"),
    ],
)
def test_a_file_that_cannot_be_used(tpucases, files, name, said):
    done = tpucases("check", files / name)
    assert done.returncode == 2
    assert said in done.stderr


@pytest.mark.slow
def test_trust_loads_code(checked, files):
    assert checked(files / "lambda.h5", "--trust", "--step=predict", "--no-cache")["verdict"] == "traced"


@pytest.mark.compiler
def test_what_only_the_tpu_compiler_refuses(checked):
    sound = checked("classifier")
    assert sound["verdict"] == "ok" and sound["not_checked"] is None
    assert 0 < sound["memory"]["floor_bytes"] < sound["memory"]["needed_bytes"] < sound["memory"]["limit_bytes"]
    assert places(checked("int64_product")) == [("unsupported_dtype", "dot", "square")]
    assert places(checked("dynamic_fft")) == [("compiler_abort", None, None)]


@pytest.mark.compiler
def test_memory_the_largest_batch_and_bfloat16(checked):
    answer = checked("wide", "--batch-size=8192", "--max-batch")
    assert places(answer) == [("hbm_out_of_memory", None, None)]
    assert answer["memory"]["limit_bytes"] == 15.75 * 2**30 < answer["memory"]["needed_bytes"]
    assert answer["memory"]["largest"][0]["shape"] == "f32[8192,257,2048]"
    assert answer["memory"]["largest"][0]["padding_bytes"] > 0
    search = answer["max_batch"]
    assert search["fits"] < search["too_large"] <= 1.07 * search["fits"]
    assert search["compilations"] <= 6
    # Near the limit the compiler trades time for memory, so the saving is measured well below it.
    assert answer["bfloat16"]["needed_bytes"] < search["needed_bytes"]
    roomy = checked("wide", "--batch-size=1024", "--bfloat16")["bfloat16"]
    assert roomy["needed_bytes"] < 0.6 * roomy["needed_bytes_without"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "keras", "cases"),
    [
        ("classifier", None, []),
        ("averaged_per_replica", None, ["replica_loss_scaling"]),
        ("classifier", "3.8.0", ["replica_nan_metrics"]),
        ("classifier", "3.5.0", ["replica_gradient_scale"]),
    ],
)
def test_replicas(checked, model, keras, cases):
    answer = checked(model, "--replicas=8", *(["--tf=2.19.1", f"--with=keras=={keras}"] if keras else []))
    assert [case for case, _, _ in places(answer)] == cases
    assert answer["verdict"] == ("fails" if cases else "ok")


@pytest.mark.slow
def test_from_python_the_model_is_left_as_it_was():
    code = """
import numpy as np, os, sample_models, tpucases
from fake_compilers import fake_compiler
from tpucases.frameworks import JAX, Framework
model = sample_models.with_custom_layer()
before = model.predict(np.ones([1, 4]), verbose=0)
data = np.ones([3, 4]), np.ones([3, 2])
answer = tpucases.check(model, chip="v4", batch_size=8, bfloat16=True, data=data, compiler=False)
assert (answer.verdict, answer.bfloat16, "--bfloat16 has no answer" in answer.not_checked) == ("traced", None, True)
python = JAX.releases.python(None, JAX.releases.default)
del os.environ["TPUCASES_NO_COMPILER"]
Framework.installed_compiler = lambda *_: fake_compiler(python, "cpu")  # so that the model is put in bfloat16 and back
assert tpucases.check(model, batch_size=8, bfloat16=True, data=data).bfloat16.verdict == "ok"
assert not model.compiled and all(layer.compute_dtype == "float32" for layer in model.layers)
assert (model(np.ones([1, 4])) == before).numpy().all()
print(answer)
"""
    done = subprocess.run([sys.executable, "-Bc", code], cwd=MODELS.parent, capture_output=True, text=True)
    assert "on v4, at a batch of 8 per core" in done.stdout, done.stderr
    assert "the optimizer is adam" in done.stdout


@pytest.mark.slow
def test_a_tensorflow_too_old_for_the_virtual_tpu_is_still_checked(checked):
    assert checked("classifier", "--tf=2.9.3")["verdict"] == "traced"
    assert ("unsupported_op", "AsString", "via_text") in places(checked("three_unsupported_ops", "--tf=2.9.3"))
