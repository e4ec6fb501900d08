"""`--with` a wheel or a folder: the code of today, and no password kept."""

import hashlib
import os
import subprocess

import pytest
from package_index import TOYS, publish, recipe, serving, value

from tpucases.base.errors import TpucasesError
from tpucases.environments import inventory
from tpucases.environments.store import build, build_layer, store_folder

pytestmark = pytest.mark.slow

WHEEL = "toy/toy-3.0-py3-none-any.whl"


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serving(tmp_path, monkeypatch, TOYS) as server:
        yield server


@pytest.fixture
def base(index):
    return build(recipe("toy==1.0", "big"))


@pytest.mark.parametrize(
    "pin", ["toy @ file://{here}/index/", "toy @ ./index/", "toy @ file:index/", "index/", "toy @ {url}", "{url}"]
)
def test_a_wheel_that_was_rebuilt_is_installed_again(base, index, tmp_path, pin, capsys):
    pins = [pin.format(here=tmp_path, url=index.url) + WHEEL]
    for second, code in enumerate(["old", "new"]):
        wheel = publish(tmp_path / "index", "toy", "3.0", f"VERSION = {code!r}")
        os.utime(wheel, (0, 1e9 + (second if "{url}" in pin else 0)))  # a server tells by the time alone
        assert value(build_layer(base, pins), "toy.VERSION") == code
    capsys.readouterr()
    build_layer(base, pins)
    assert capsys.readouterr().err == ""
    assert [entry.name for entry in inventory.entries()] == ["toys+toy @ toy-3.0-py3-none-any.whl", "toys"]


@pytest.mark.parametrize("place", ["./toy", "git+file://{here}/toy@main"])
def test_a_folder_or_branch_that_was_edited_is_installed_again(base, tmp_path, place):
    """Its build needs no other package."""
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy/pyproject.toml").write_text(
        '[build-system]\nrequires=[]\nbuild-backend="make"\nbackend-path=["."]'
    )
    (tmp_path / "toy/make.py").write_text(
        "import shutil\ndef build_wheel(out, *_, **__):\n"
        " return shutil.copy('toy/toy-3.0-py3-none-any.whl', out).split('/')[-1]"
    )
    for code in ("old", "new"):
        publish(tmp_path / "toy", "toy", "3.0", f"VERSION = {code!r}")
        commit = "git init -qb main && git add . && git -c user.name=a -c user.email=a commit -qm edit"
        subprocess.run(commit, shell=True, cwd=tmp_path / "toy", check=True)
        assert value(build_layer(base, ["toy @ " + place.format(here=tmp_path)]), "toy.VERSION") == code


def test_an_address_with_a_hash_or_offline_needs_no_server(base, index, tmp_path, monkeypatch):
    digest = hashlib.sha256(publish(tmp_path / "index", "toy", "3.0").read_bytes()).hexdigest()
    pins = [f"toy @ {index.url}{WHEEL}{end}" for end in (f"#sha256={digest}", "")]
    layers = [build_layer(base, [pin]) for pin in pins]
    index.asked.clear()
    assert build_layer(base, pins[:1]) == layers[0]
    monkeypatch.setenv("UV_OFFLINE", "1")
    assert (build_layer(base, pins[1:]), index.asked) == (layers[1], [])


def test_a_password_is_stored_and_shown_nowhere(base, index, tmp_path, tpucases, capsys):
    publish(tmp_path / "index", "toy", "3.0")
    address = f"{index.url.replace('//', '//user:secret@')}private/{WHEEL}"
    assert value(build_layer(base, [f"toy @ {address}?token=hunter2"]), "toy.VERSION") == "3.0"
    shown = [*capsys.readouterr(), tpucases("envs").stdout, tpucases("envs", "--json").stdout]
    for path in store_folder().rglob("*"):
        shown += [path.name, path.read_text("latin-1") if path.is_file() and not path.is_symlink() else ""]
    assert not [text for text in shown if "hunter2" in text or "secret" in text]


@pytest.mark.parametrize(
    "pin",
    ["toy @ http://u:hunter2@{}private/" + WHEEL, "toy @ http://u:hunt/er2@{}x.whl", "toy http://u:hunt er2@{}"],
)
def test_nor_in_an_error(base, index, pin):
    with pytest.raises(TpucasesError) as caught:
        build_layer(base, [pin.format(index.url.removeprefix("http://"))])
    assert "hunt" not in str(caught.value) and "er2" not in str(caught.value)


def test_a_missing_wheel_is_named_before_any_build(index, tpucases):
    done = tpucases("run", "--device=cpu", "--tf=2.15.1", "--with", f"toy @ {WHEEL}")
    assert (done.returncode, index.asked) == (2, [])
    assert f"there is no file or folder {WHEEL}" in done.stderr
