"""Each rewrite of `scan --fix` is proven: old code runs on its own release, and gives the same once it is rewritten."""

import os
import pickle
import re
import subprocess
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from old_code import OLD

import tpucases
from tpucases.advice import entry_for, table
from tpucases.environments.building import build
from tpucases.environments.early_recipes import OLD_JAX, OLD_TENSORFLOW
from tpucases.frameworks import JAX, TENSORFLOW
from tpucases.scanning.full_names import plainly

MEMBERS = [(key, member) for key, entry in table().items() if entry.rewrite for member in entry.renamings()]
HEADS = {
    "tensorflow": "import os\nimport tensorflow as tf\nfrom proving import (IDS, IMAGES, IS_OLD, LABELS, X, Y, CPUS, "
    "batches, by_replica, for_backend, layers, logged, make_files, on_replicas, outcomes, record, start, stepped, "
    "through, through_model)\n",
    "jax": "import jax\nimport numpy as np\nfrom proving import IS_OLD, X, on_mesh\n",
}


def framework_of(key):
    return "jax" if key.startswith("jax") else "tensorflow"


def name_of(key, member):
    return f"proof_{key}__" + re.sub(r"\W", "_", member)


def function_for(key, member):
    _, code, arguments = OLD[key]
    given = next((text for members, text in arguments.items() if member in members.split()), arguments.get("", ""))
    *lines, value = code.replace("@", given).replace("$", member).split("\n")
    return f"def {name_of(key, member)}():\n" + textwrap.indent("\n".join([*lines, f"return {value}\n"]), "    ")


def script(path, framework, members):
    path.write_text(HEADS[framework] + "".join(function_for(*one) for one in members))
    return path


def of(framework):
    return [one for one in MEMBERS if framework_of(one[0]) == framework]


def test_the_old_code_has_each_member_of_each_rewrite_and_all_of_it_is_rewritten(tmp_path):
    answer = tpucases.scan(*(script(tmp_path / f"{name}_old.py", name, of(name)) for name in HEADS), fix=True)
    assert ([one.name for one in answer.missing], answer.unread, answer.guarded) == ([], [], [])
    assert set(OLD) == {key for key, _ in MEMBERS}
    assert not set(MEMBERS) - {entry_for(plainly(one.name)) for one in answer.fixed}


def differences(old, new):
    if isinstance(old, str) or isinstance(new, str):
        return old if isinstance(old, str) else new
    if set(old) != set(new):
        return f"{old} is now {new}"
    for path in old:
        ours, theirs = np.asarray(new[path]), np.asarray(old[path])
        is_number = theirs.dtype.kind == "f" and ours.shape == theirs.shape
        if not (np.allclose(ours, theirs, rtol=1e-5, atol=1e-6) if is_number else np.array_equal(ours, theirs)):
            return f"{path}: {theirs} is now {ours}"
    return None


@pytest.mark.slow
def test_old_code_fails_today_and_once_rewritten_gives_its_old_values(tmp_path):
    """One test for all, since each of xdist's workers would otherwise start the children again."""
    pythons = {"1.15.5": build(OLD_TENSORFLOW).python, "0.4.13": build(OLD_JAX).python}
    pythons |= {release: TENSORFLOW.releases.python(None, release) for release in ("2.4.4", "2.9.3", "2.15.1")}

    def values(python, framework, release, *scripts):
        answer = tmp_path / f"{framework}-{release}.pickle"
        variables = {"TPU_SKIP_MDS_QUERY": "1", "CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
        variables |= {"KERAS_BACKEND": "tensorflow", "TF_USE_LEGACY_KERAS": "0", "PYTHONDONTWRITEBYTECODE": "1"}
        variables |= {"XLA_FLAGS": "--xla_force_host_platform_device_count=4"} if framework == "jax" else {}
        command = [python, Path(__file__).with_name("name_trials") / "proving.py", answer, *scripts]
        variables |= {"FRAMEWORK": framework, "RELEASE": release}
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, timeout=600)
        assert done.returncode == 0, done.stderr.decode()[-3000:]
        return pickle.loads(answer.read_bytes())

    def on_its_release(release):
        members = [one for one in MEMBERS if OLD[one[0]].release == release]
        framework = framework_of(members[0][0])
        return values(pythons[release], framework, release, script(tmp_path / f"{release}.py", framework, members))[0]

    def today(framework):
        old, new = (script(tmp_path / f"{framework.name}_{age}.py", framework.name, of(framework.name)) for age in "ab")
        tpucases.scan(new, fix=True)
        return values(framework.releases.python(None, framework.releases.default), framework.name, "default", new, old)

    with ThreadPoolExecutor(2) as pool:
        now, then = pool.map(today, [TENSORFLOW, JAX]), pool.map(on_its_release, pythons)
        old = {name: value for found in then for name, value in found.items()}
        new, as_it_was = ({**of_tensorflow, **of_jax} for of_tensorflow, of_jax in zip(*now, strict=True))
    faults = []
    for key, member in MEMBERS:
        name = name_of(key, member)
        if fault := differences(old[name] if OLD[key].release else {"": True}, new[name]):
            faults.append(f"[{name}] {fault}")
        if not isinstance(as_it_was[name], str):
            faults.append(f"[{name}] It runs without the rewrite.")
    assert not faults, "\n\n".join(faults)
