"""`doctor`'s rules for JAX. None of this needs JAX."""

import json
import subprocess
import sys

import pytest

from tpucases.doctor.facts import Facts, Import
from tpucases.doctor.problems import find_problems

HEALTHY = {"jax": "0.9.2", "jaxlib": "0.9.2", "libtpu": "0.0.37"}
REQUIRED = {"jaxlib": "<=0.9.2,>=0.9.2", "libtpu": "==0.0.37.*"}
MEND = "python -m pip install 'jax[tpu]==0.9.2'"
NO_SCIPY = Import(error="ModuleNotFoundError: No module named 'scipy'")


@pytest.mark.parametrize(
    ("chips", "packages", "variables", "imports", "expected"),
    [
        (["v5e"], {}, {"JAX_PLATFORMS": "tpu,cpu"}, {}, []),
        ([], {"libtpu": None}, {"JAX_PLATFORMS": "cpu"}, {}, []),
        (["v5e"], {"libtpu": "0.0.37.1"}, {}, {}, []),
        (["7x"], {}, {}, {}, []),
        (["8t"], {}, {}, {}, [(None, "python -m pip install 'jax[tpu]>=0.11.1'")]),
        (["v5e"], {"libtpu": None}, {}, {}, [("tpu_not_found", MEND)]),
        (["v5e"], {}, {"JAX_PLATFORMS": "cpu"}, {}, [("tpu_not_found", "unset JAX_PLATFORMS")]),
        (["v5e"], {}, {"JAX_PLATFORM_NAME": "cpu"}, {}, [("tpu_not_found", "unset JAX_PLATFORM_NAME")]),
        ([], {}, {"JAX_PLATFORMS": "tpu"}, {}, [("tpu_not_found", "unset JAX_PLATFORMS")]),
        (["v5e"], {"libtpu": "0.0.17"}, {}, {}, [("jax_libtpu_mismatch", MEND)]),
        ([], {"jaxlib": "0.5.1"}, {}, {"jax": Import(error="RuntimeError")}, [("jax_version_skew", MEND)]),
        ([], {}, {"TPU_LIBRARY_PATH": "/absent"}, {}, [("jax_libtpu_mismatch", "unset TPU_LIBRARY_PATH")]),
        ([], {}, {}, {"keras": NO_SCIPY}, [(None, "python -m pip install --upgrade scipy jax==0.9.2")]),
    ],
)
def test_rules(chips, packages, variables, imports, expected):
    installed = {name: version for name, version in {**HEALTHY, **packages}.items() if version}
    imports = {"jax": Import("0.9.2"), **imports}
    facts = Facts("python", "3.12.1", chips, 0, installed, imports, variables, [], False, "jax", REQUIRED)
    assert [(problem.case, problem.command) for problem in find_problems(facts)] == expected


def test_no_jax(tpucases, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    done = tpucases("doctor", "--framework", "jax", "--python", tmp_path, "--json")
    assert done.returncode == 1
    assert json.loads(done.stdout)["problems"][0]["command"] == f"{tmp_path}/bin/python -m pip install jax"
