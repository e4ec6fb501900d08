"""`--with` a wheel or a folder: the code of today, and no password kept."""

import contextlib
import hashlib
import os
import signal
import subprocess
import zipfile

import psutil
import pytest
from package_index import TOYS, publish, recipe, serving, value

from tpucases.base.errors import TpucasesError
from tpucases.environments import cache
from tpucases.environments.building import build, build_layer
from tpucases.environments.cache import store_folder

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
    assert [entry.name for entry in cache.entries()] == ["toys+toy @ toy-3.0-py3-none-any.whl", "toys"]


@pytest.fixture
def project(tmp_path):
    """Its build needs no other package: it hands over the wheel that is published in it."""
    (folder := tmp_path / "toy").mkdir()
    (folder / "pyproject.toml").write_text('[build-system]\nrequires=[]\nbuild-backend="make"\nbackend-path=["."]')
    (folder / "make.py").write_text(
        f"import shutil\ndef build_wheel(out, *_, **__): return shutil.copy({WHEEL!r}, out).split('/')[-1]"
    )
    return folder


@pytest.mark.parametrize("kind", ["folder", "offline", "linked", "branch", "archive"])
def test_a_project_that_was_edited_is_installed_again(base, project, tmp_path, monkeypatch, kind):
    pin = {"branch": f"toy @ git+file://{project}@main", "archive": "toy-3.0.tar.gz"}.get(kind, "toy @ ./toy")
    monkeypatch.setenv("UV_OFFLINE", str(int(kind == "offline")))
    if kind == "linked":
        (project / "toy").symlink_to(tmp_path / "elsewhere/toy")
        (project / "loop").symlink_to(project)
    for code in ("old", "new"):
        publish(tmp_path / "elsewhere" if kind == "linked" else project, "toy", "3.0", f"VERSION = {code!r}")
        commit = "git init -qb main && git add . && git -c user.name=a -c user.email=a commit -qm edit"
        pack = {"branch": commit, "archive": "tar czf ../toy-3.0.tar.gz -C .. toy"}.get(kind, "true")
        subprocess.run(pack, shell=True, cwd=project, check=True)
        assert value(build_layer(base, [pin]), "toy.VERSION") == code


def test_an_interrupted_build_leaves_no_process(base, project, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    (project / "make.py").write_text(
        f"import os, time\nopen('pid', 'w').write(str(os.getpid()))\nos.kill({os.getpid()}, 2)\ntime.sleep(600)"
    )
    with pytest.raises(KeyboardInterrupt):
        build_layer(base, ["toy @ ./toy"])
    with contextlib.suppress(psutil.NoSuchProcess):
        backend = psutil.Process(int((project / "pid").read_text()))
        assert not psutil.wait_procs([backend], 1)[1] or backend.status() == psutil.STATUS_ZOMBIE


def test_a_wheel_whose_own_folder_has_dashes_is_not_damaged(base, tmp_path):
    wheel = publish(tmp_path, "my-toy", "1.0")
    with zipfile.ZipFile(wheel) as plain, zipfile.ZipFile(wheel.name, "w") as dashed:
        for name in plain.namelist():
            dashed.writestr(name.replace("my_toy-", "my-toy-"), plain.read(name))
    build_layer(base, [wheel.name])
    assert [entry.damage for entry in cache.entries()] == ["", ""]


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
    [
        "toy @ http://u:hunter2@{}private/" + WHEEL,
        "toy @ http://u:hunt/er2@{}x.whl",
        "toy http://u:hunt er2@{}",
        "http://{}0123hunter2abcdef/" + WHEEL,
    ],
)
def test_nor_in_an_error(base, index, pin):
    with pytest.raises(TpucasesError) as caught:
        build_layer(base, [pin.format(index.url.removeprefix("http://"))])
    assert "hunt" not in str(caught.value) and "er2" not in str(caught.value)


def test_a_missing_wheel_is_named_before_any_build(index, tpucases):
    done = tpucases("run", "--device=cpu", "--tf=2.15.1", "--with", f"toy @ {WHEEL}")
    assert (done.returncode, index.asked) == (2, [])
    assert f"there is no file or folder {WHEEL}" in done.stderr
