"""The table of names against the environments that it was recorded in."""

import json
import os
import subprocess

import pytest
from scanned import names

from tpucases.frameworks import FRAMEWORKS
from tpucases.records import baselines
from tpucases.scanning.releases.table import packed, recorded, releases_of, unpacked
from tpucases.scanning.releases.targets import record

# Each line says how Python fared. It shares no code with the recorder.
TRY = """
import json, sys, warnings
warnings.simplefilter("ignore")
def fared(code):
    try:
        exec(code, {})
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return ""
lines = json.load(sys.stdin)
print("\\n" + json.dumps([fared(line) for line in lines]))
"""
SPACES = {
    "tensorflow": "tensorflow tensorflow.data.experimental tensorflow.tpu.experimental tensorflow.compat.v1.layers "
    "tensorflow.keras tensorflow.keras.layers tensorflow.keras.backend tensorflow.keras.optimizers tensorflow.losses "
    "tensorflow.keras.preprocessing.image tensorflow.image keras keras.backend keras.utils keras.metrics",
    "jax": "jax jax.numpy jax.random jax.lax jax.core jax.nn jax.sharding jax.tree_util jax.interpreters.xla",
}


def default(framework):
    releases = FRAMEWORKS[framework].releases
    (table,) = [one for one in releases_of(framework) if one.release.version == releases.default]
    return releases.python(None, releases.default), table


def fared(framework, lines):
    env = {**os.environ, "KERAS_BACKEND": framework, "JAX_PLATFORMS": "cpu", "TF_USE_LEGACY_KERAS": "0"}
    command = [default(framework)[0], "-c", TRY]
    done = subprocess.run(command, input=json.dumps(lines), env=env, capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def ever_in(framework):
    """Each public name that any release has had in some much used modules, with the keywords that it ever had."""
    found = {}
    for table in releases_of(framework):
        for path in SPACES[framework].split():
            space = table.space(table.find(path.split(".")).value or "")
            for name, value in space.names.items() if space else ():
                if not name.startswith("_") and not (table.space(value) and not table.space(value).call):
                    found.setdefault(f"{path}.{name}", set()).update(table.keywords(value) or ())
    return found


def test_each_version_with_a_baseline_is_recorded():
    with_baseline = {(run.environment.framework, run.environment.version) for run in baselines.read_all().values()}
    assert {
        (one.release.framework, one.release.version) for one in recorded() if one.release.has_baseline
    } == with_baseline


@pytest.mark.slow
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_table_is_what_the_environment_says(framework):
    python, table = default(framework)
    release, spaces = record(python, framework, False)
    (fresh,) = unpacked(packed([(release, spaces)]))
    assert (release.versions, release.broken) == (table.release.versions, table.release.broken)
    for path in SPACES[framework].split():
        one, other = (side.space(side.find(path.split(".")).value) for side in (fresh, table))
        assert one == other, f"{path} has changed. Run scripts/record_names.py."


@pytest.mark.slow
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_names_and_keywords_are_missing_just_where_python_says_so(scan, framework):
    ever = ever_in(framework)
    lines = [f"import {name.partition('.')[0]}; {name}" for name in ever]
    lines += ["from {} import {}".format(*name.rsplit(".", 1)) for name in ever]
    calls = [f"import {name.partition('.')[0]}; {name}({keyword}=1)" for name in ever for keyword in sorted(ever[name])]
    calls = [call for call in calls if is_python(call)]
    answer = scan(
        "\n".join([*lines, *calls]), **{FRAMEWORKS[framework].releases.flag: default(framework)[1].release.version}
    )
    missing = {one.line for one in answer.missing if one.line <= len(lines)}
    refused = {one.line - len(lines): one.name for one in answer.missing if one.kind == "keyword"}
    errors = fared(framework, [*lines, *(calls[line - 1] for line in refused)])
    assert [lines[n] for n in range(len(lines)) if bool(errors[n]) != (n + 1 in missing)] == []
    # A class may first ask for the arguments that it cannot do without.
    said = dict(zip(refused.values(), errors[len(lines) :], strict=True))
    assert {
        name: error for name, error in said.items() if name.split("(")[1][:-2] not in error and "required" not in error
    } == {}
    assert min(len(missing), len(lines) - len(missing), len(refused)) > 30


def is_python(code):
    try:
        compile(code, "", "exec")
    except SyntaxError:
        return False
    return True


@pytest.mark.slow
def test_any_other_environment_is_asked_once(scan):
    code = "import keras\nkeras.layers.RandAugment, keras.layers.Dense, keras.layers.LocallyConnected2D"
    assert names(scan(code, tf="2.19.1")) == ["keras.layers.LocallyConnected2D"]
    options, said = {"tf": "2.19.1", "pins": ["keras==3.5.0"]}, []
    assert names(scan(code, **options)) == ["keras.layers.RandAugment", "keras.layers.LocallyConnected2D"]
    assert (len(scan(code, **options, progress=said.append).missing), said) == (2, [])
