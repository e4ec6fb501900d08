"""Building and caching environments, against a small package index on loopback."""

import json
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from package_index import TOYS, publish, recipe, serving, value

from tpucases.base.errors import BrokenEnvironmentError, TpucasesError
from tpucases.environments import cache, releases
from tpucases.environments.building import build, build_layer
from tpucases.environments.cache import store_folder
from tpucases.environments.recipes import jax_recipe, tensorflow_recipe

PUBLISHED = {**TOYS, "tensorflow": ["2.14.0", "2.15.0rc1", "2.15.0", "2.15.1", "2.16.1"]}


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    with serving(tmp_path, monkeypatch, PUBLISHED):
        yield


def test_a_build_is_compiled_and_then_needs_no_index(monkeypatch):
    built = build(recipe("toy==1.0", "big"))
    assert list(built.site_packages.glob("__pycache__/toy.*.pyc"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    assert build(recipe("no-such-package")) == built


def test_a_pin_installs_only_what_differs():
    base = build(recipe("toy==1.0", "big"))
    layer = build_layer(base, ["toy==2.0"])
    assert (value(base, "toy.VERSION"), value(layer, "toy.VERSION")) == ("1.0", "2.0")
    assert value(layer, "big.__file__").startswith(str(base.folder))


def test_two_runs_at_once_share_one_build(capsys):
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(build, [recipe("toy", "big")] * 2)
    assert first == second
    assert capsys.readouterr().err.count("Building") == 1


def test_a_failed_build_leaves_nothing():
    with pytest.raises(BrokenEnvironmentError, match=r"toy==9\.0"):
        build(recipe("toy==9.0"))
    assert cache.entries() == []


def test_a_build_that_was_killed_is_made_again():
    built = build(recipe("toy", "big"))
    (built.site_packages / "toy.py").unlink()
    (built.folder / "tpucases-environment.json").unlink()  # the last thing that a build writes
    assert [entry.complete for entry in cache.entries()] == [False]
    assert value(build(recipe("toy", "big")), "toy.VERSION") == "2.0"


def test_no_network_is_named_and_is_no_fault_of_the_release(monkeypatch):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{dead.getsockname()[1]}/")
        with pytest.raises(TpucasesError, match="the network cannot be reached") as caught:
            build(recipe("toy"))
        assert not isinstance(caught.value, BrokenEnvironmentError)
        with pytest.raises(TpucasesError, match="Cannot reach the package index"):
            releases.published("toy")


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        ("401/text/html", "credentials"),
        ("403/text/html", "credentials"),
        ("429/text/html", "a working index"),
        ("503/text/html", "a working index"),
        ("200/text/plain", "a working index"),
        ("200/application/vnd.pypi.simple.v1+json", "a working index"),
    ],
)
def test_an_index_that_refuses_is_no_fault_of_the_release(monkeypatch, answer, advice):
    monkeypatch.setenv("UV_DEFAULT_INDEX", os.environ["UV_DEFAULT_INDEX"].replace("//", "//user:secret@") + answer)
    for step in (lambda: build(recipe("toy")), lambda: releases.published("toy")):
        with pytest.raises(TpucasesError, match=advice) as caught:
            step()
        assert not isinstance(caught.value, BrokenEnvironmentError)
        assert "secret" not in str(caught.value)


def test_a_sign_in_page_is_not_taken_for_a_list_of_no_releases(monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", os.environ["UV_DEFAULT_INDEX"] + "200/text/html")
    with pytest.raises(TpucasesError, match="lists no release of toy"):
        releases.find_release("toy", "1.0")


def test_a_named_index_is_read_as_uv_reads_it(monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"our-mirror={os.environ['UV_DEFAULT_INDEX']}private/")
    monkeypatch.setenv("UV_INDEX_OUR_MIRROR_USERNAME", "user")
    monkeypatch.setenv("UV_INDEX_OUR_MIRROR_PASSWORD", "secret")
    assert list(map(str, releases.published("toy"))) == ["1.0", "2.0"]
    assert build(recipe("toy")).manifest.pins == ["toy==2.0"]


def test_python_3_7_has_no_download_and_is_found_in_conda(monkeypatch, tmp_path, capsys):
    for variable in ("PATH", "HOME", "PYENV_ROOT"):
        monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(TpucasesError, match=r"uv has no download of it.*conda create -n py3\.7 python=3\.7"):
        build(recipe("toy", python="3.7"))
    assert "Building" not in capsys.readouterr().err
    for folder in ("py37/bin", ".conda"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "py37/bin/python3.7").symlink_to(os.path.realpath(sys.executable))
    (tmp_path / ".conda/environments.txt").write_text(f"{tmp_path}/removed\n{tmp_path}/py37\n")
    assert build(recipe("toy", python="3.7")).manifest.pins == ["toy==2.0"]


def test_a_missing_python_is_named(monkeypatch):
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    with pytest.raises(TpucasesError, match=r"Python 3\.99 is needed.*pyenv install 3\.99"):
        build(recipe("toy", python="3.99"))


def test_an_unknown_version_lists_the_near_ones(tpucases):
    done = tpucases("run", "--tf", "2.15.7", "--device", "cpu")
    assert done.returncode == 2
    assert "There is no tensorflow 2.15.7. The nearest releases are 2.14.0, 2.15.0, 2.15.1, 2.16.1." in done.stderr


def test_a_package_with_pre_releases_alone_lists_those(tmp_path):
    publish(tmp_path / "index", "young", "1.0rc1")
    with pytest.raises(TpucasesError, match=r"The nearest releases are 1\.0rc1\."):
        releases.find_release("young", "1.0")


@pytest.mark.parametrize("spelling", ["2.15.1.0", "2.15.1.0.0", "v2.15.1", "2.15.01", " 2.15.1", "0!2.15.1"])
def test_a_version_has_its_lock_however_it_is_spelled(spelling):
    assert tensorflow_recipe(spelling).locked() == tensorflow_recipe("2.15.1").locked() != []


def test_other_spellings_share_one_environment():
    names = [tensorflow_recipe("2.22").name, tensorflow_recipe("2.15-RC1").name, jax_recipe("0.6.2.0").name]
    assert names == ["tf-2.22.0", "tf-2.15.0rc1", "jax-0.6.2"]


def test_a_search_leaves_out_pre_releases():
    assert releases.releases_between("tensorflow", "2.14.0", "2.15.1") == ["2.14.0", "2.15.0", "2.15.1"]


def test_envs_lists_and_removes_an_environment_with_its_layers(tpucases):
    build_layer(build(recipe("toy==1.0", "big")), ["toy==2.0"])
    listed = json.loads(tpucases("envs", "--json").stdout)
    assert {entry["name"] for entry in listed if entry["bytes"]} == {"toys", "toys+toy==2.0"}
    assert tpucases("envs", "--remove", "tyos").returncode == 2
    assert tpucases("envs", "--remove", "toys").returncode == 0
    assert not [path for path in store_folder().iterdir() if path.is_dir()]
