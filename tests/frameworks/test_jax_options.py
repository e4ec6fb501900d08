"""Choosing a framework, and results of format 2. None of this needs JAX."""

import json
from pathlib import Path

import msgspec
import pytest

from tpucases import TpucasesError
from tpucases.frameworks import JAX, TENSORFLOW, choose_framework
from tpucases.records import baselines, read_results

# Written by the commit that brought format 2. It never changes.
FORMAT_2 = Path(__file__).parents[1] / "records" / "format2" / "results.json"
FORMAT_1 = Path(__file__).parents[1] / "records" / "release1" / "results.json"


def test_format_2_opens_whole():
    results = read_results(FORMAT_2)
    assert json.loads(msgspec.json.encode(results)) == json.loads(FORMAT_2.read_text())
    assert str(results.environment) == "JAX 0.12.2, Keras 3.16.0, Python 3.12.1, cpu"
    assert baselines.file_name(results.environment) == "jax-0.12.2-cpu.json"
    assert baselines.matching(FORMAT_2.parent, results.environment).results["donated_buffer"].proven
    assert baselines.matching(FORMAT_2.parent, read_results(FORMAT_1).environment) is None


@pytest.mark.parametrize(("stored", "field"), [(FORMAT_1, "tensorflow"), (FORMAT_2, "version"), (FORMAT_2, "device")])
def test_an_environment_must_be_whole(tmp_path, stored, field):
    results = json.loads(stored.read_text())
    del results["environment"][field]
    (tmp_path / "results.json").write_text(json.dumps(results))
    with pytest.raises(TpucasesError, match=f"missing required field `{field}`"):
        read_results(tmp_path)


def test_compare_takes_one_framework(tpucases):
    assert "## tpucases: JAX 0.12.2 to 0.12.2" in tpucases("compare", FORMAT_2, FORMAT_2, "--markdown").stdout
    done = tpucases("compare", FORMAT_1, FORMAT_2)
    assert done.returncode == 2 and "TensorFlow's cases and the other JAX's" in done.stderr


def test_the_options_name_one_framework():
    assert choose_framework(None, {"tf": None, "jax": None}) == (TENSORFLOW, None)
    assert choose_framework(None, {"tf": None, "jax": "0.6.2"}) == (JAX, "0.6.2")
    assert choose_framework("JAX", {}) == (JAX, None)
    for name, versions in [("jax", {"tf": "2.15.1"}), (None, {"tf": "2.15.1", "jax": "0.6.2"})]:
        with pytest.raises(TpucasesError, match="name different frameworks"):
            choose_framework(name, versions)
    with pytest.raises(TpucasesError, match="Give --framework tensorflow or jax"):
        choose_framework("torch", {})
