"""The cache of environments destroys nothing that it did not make, and mends what it did."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading

import pytest
from package_index import PYTHON, TOYS, publish, recipe, serving, value

from tpucases.base.errors import TpucasesError
from tpucases.base.in_use import holding
from tpucases.environments import cache
from tpucases.environments.building import build, build_layer, require_intact
from tpucases.environments.cache import store_folder
from tpucases.frameworks import TENSORFLOW

pytestmark = pytest.mark.slow

BUILD = f"""
from tpucases.environments import building, recipes
base = building.build(recipes.Recipe("toys", ("{PYTHON}",), lambda: recipes.Request(("toy==1.0", "big"))))
"""


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    with serving(tmp_path, monkeypatch, TOYS) as server:
        yield server


@pytest.fixture
def base():
    return build(recipe("toy==1.0", "big"))


def files(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if "__pycache__" not in path.parts}


def test_only_its_own_folders_are_listed_or_removed(tpucases, base):
    theirs = [store_folder() / name for name in ("prod", "prod-20261229", "tf-2.15.1-deadbeef", "backup-20261229")]
    shutil.copytree(base.folder, theirs[3], symlinks=True)
    for folder in theirs:
        folder.mkdir(exist_ok=True)
        (folder / "pyvenv.cfg").touch()
    (store_folder() / "prod.lock").touch()
    (store_folder() / "mine").symlink_to(theirs[3])
    before = {path for path in files(store_folder()) if path.parts[0] != base.folder.name}
    assert [entry.name for entry in cache.entries()] == ["toys"]
    assert tpucases("envs", "--remove", "prod").returncode == 2
    assert tpucases("envs", "--remove-all").returncode == 0
    assert files(store_folder()) == before


def test_a_users_folder_with_the_very_name_is_not_built_over(base):
    cache.remove(None)
    base.folder.mkdir()
    (base.folder / "thesis.tex").touch()
    with pytest.raises(TpucasesError, match="did not make"):
        build(recipe("toy==1.0", "big"))
    assert os.listdir(base.folder) == ["thesis.tex"]


def test_a_killed_build_is_listed_and_removed():
    killing = "uv.install = lambda *_, **__: os.kill(os.getpid(), 9)"
    code = f"import os\nfrom tpucases.environments import uv\n{killing}\n{BUILD}"
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert [entry.complete for entry in cache.entries()] == [False]
    cache.remove(["toys"])
    assert os.listdir(store_folder()) == []


def test_a_kill_in_the_middle_of_a_build_leaves_no_uv_running(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{silent.getsockname()[1]}/")
        silent.settimeout(60)
        with subprocess.Popen([sys.executable, "-c", BUILD.replace("1.0", "2.0")]) as building:
            asked, _ = silent.accept()
            building.kill()
        with asked:
            asked.settimeout(20)  # uv itself would wait for 30 s
            while asked.recv(65536):
                pass


def test_a_whole_environment_that_has_no_mark_is_used_and_removed(base, index):
    next(base.folder.glob(".tpucases-*")).unlink()
    index.asked.clear()
    assert (build(recipe("toy==1.0", "big")), index.asked) == (base, [])
    assert cache.remove(["toys"]) == ["toys"]
    assert os.listdir(store_folder()) == []


def test_an_unfinished_build_is_removed_by_any_spelling_of_its_version():
    cache.make(store_folder() / "tf-2.15.1-0123abcd")
    assert cache.remove(["2.15.1.0"]) == ["tf-2.15.1-0123abcd"]
    assert os.listdir(store_folder()) == []


@pytest.mark.parametrize("by_path", [False, True])
def test_what_a_run_uses_is_not_removed(tpucases, base, by_path):
    layer = build_layer(base, ["toy==2.0"])
    build_layer(base, ["big==1.0"])
    with holding():
        TENSORFLOW.releases.python(layer.python) if by_path else build_layer(build(recipe()), ["toy==2.0"])
        for how in (["--remove", "toys"], ["--remove", "toys+toy==2.0"], ["--remove-all"]):
            done = tpucases("envs", *how)
            assert (done.returncode, "another run is using" in done.stderr) == (2, True)
        assert [entry.complete for entry in cache.entries()] == [True] * 3
    assert len(cache.remove(None)) == 3


def test_nor_when_it_is_named_through_a_link(tpucases, base, tmp_path):
    layer = build_layer(base, ["toy==2.0"])
    (tmp_path / "venv").symlink_to(layer.folder)
    with holding():
        subprocess.run([TENSORFLOW.releases.python(tmp_path / "venv"), "-c", "import big"], check=True)
        assert tpucases("envs", "--remove", "toys+toy==2.0").returncode == 2


def test_a_run_shares_a_build_without_waiting_for_its_maker_to_end():
    with holding():
        build(recipe("toy==1.0", "big"))
        subprocess.run([sys.executable, "-c", BUILD], check=True, timeout=120)


def test_a_rebuild_waits_for_the_run_that_uses_it(base, capsys):
    code = f"from tpucases.base.in_use import Holds\nwith Holds().collecting():\n exec({BUILD!r})\n input('held\\n')"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as user:
        user.stdout.readline()
        (base.site_packages / "toy.py").unlink()
        rebuild = threading.Thread(target=build, args=[recipe("toy==1.0", "big")])
        rebuild.start()
        while rebuild.is_alive() and "Waiting" not in capsys.readouterr().err:
            rebuild.join(0.05)
        assert not (base.site_packages / "toy.py").exists()
        user.communicate(b"done")
    rebuild.join()
    assert value(base, "toy.VERSION") == "1.0"


def test_a_deletion_under_a_run_is_no_finding(base):
    with holding():
        layer = build_layer(build(recipe()), ["toy==2.0"])
        require_intact(layer.python)
        (base.site_packages / "big.py").unlink()
        with pytest.raises(TpucasesError, match=r"damaged during the run \(big.py is gone\)"):
            require_intact(layer.python)


@pytest.mark.parametrize("lost", ["lib", "bin", "pyvenv.cfg", "lib/*/*/toy.py", "lib/*/*/toy*"])
@pytest.mark.parametrize("part", ["base", "layer"])
def test_damage_is_mended(base, part, lost):
    layer = build_layer(base, ["toy==2.0"])
    for path in list((base if part == "base" else layer).folder.glob(lost)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert any("is gone" in entry.damage for entry in cache.entries())
    with pytest.raises(TpucasesError, match=r"is damaged|no such interpreter"):
        TENSORFLOW.releases.python(layer.python)
    assert build_layer(build(recipe("toy==1.0", "big")), ["toy==2.0"]) == layer
    assert (value(base, "toy.VERSION"), value(layer, "toy.VERSION")) == ("1.0", "2.0")


def test_a_cache_works_when_moved_even_to_a_name_with_accents(base, tmp_path, monkeypatch, index):
    build_layer(base, ["toy==2.0"])
    monkeypatch.setenv("TPUCASES_CACHE", str((tmp_path / "cache").rename(tmp_path / "caché")))
    index.asked.clear()
    layer = build_layer(build(recipe()), ["toy==2.0"])
    assert (value(layer, "toy.VERSION, big.VERSION", env={"LC_ALL": "C"}), index.asked) == ("2.0 1.0", [])


def test_a_wrong_link_to_the_base_is_made_anew(base):
    layer = build_layer(base, ["toy==2.0"])
    (layer.site_packages / "tpucases-base.pth").write_text("import site; site.addsitedir('/where/it/was')\n")
    assert value(build_layer(base, ["toy==2.0"]), "big.VERSION") == "1.0"


@pytest.mark.parametrize("utf8", ["0", "1"])
def test_accents_and_relative_paths_in_the_c_locale(tmp_path, utf8):
    publish(tmp_path / "roues é", "toy", "3.0")
    env = {"LC_ALL": "C", "PYTHONUTF8": utf8, "TPUCASES_CACHE": "caché", "UV_CACHE_DIR": "téléchargés"}
    code = f"""import subprocess, sys{BUILD}layer = building.build_layer(base, sys.argv[1:])
subprocess.run([layer.python, "-c", "import big, toy; print(toy.VERSION)"])"""
    command = [sys.executable, "-c", code, "roues é/toy/toy-3.0-py3-none-any.whl"]
    assert subprocess.check_output(command, cwd=tmp_path, env={**os.environ, **env}) == b"3.0\n"
    assert [path.parent for path in tmp_path.rglob("téléchargés")] == [tmp_path]


def test_a_link_is_removed_and_what_it_points_to_stays_whole(tpucases, base, tmp_path):
    elsewhere = base.folder.rename(tmp_path / "elsewhere")
    base.folder.symlink_to(elsewhere)
    before = files(elsewhere)
    assert build(recipe()) == base
    assert tpucases("envs", "--remove", "toys").returncode == 0
    assert (os.listdir(store_folder()), files(elsewhere)) == ([], before)


@pytest.mark.parametrize("lost", ["", "lib"])
def test_a_link_to_a_lost_or_damaged_environment_gives_way_to_a_new_one(base, tmp_path, lost):
    elsewhere = base.folder.rename(tmp_path / "elsewhere")
    base.folder.symlink_to(elsewhere)
    shutil.rmtree(elsewhere / lost)
    before = files(elsewhere)
    assert value(build(recipe("toy==1.0", "big")), "toy.VERSION") == "1.0"
    assert files(elsewhere) == before


@pytest.fixture
def mounted():
    """Run Python after these mount commands, which nothing else sees. `$0` is the cache."""

    def run(mounts, *arguments):
        command = ["unshare", "-Urm", "sh", "-c", f'{mounts} && "$@"', os.environ["TPUCASES_CACHE"]]
        if sys.platform != "linux" or subprocess.run([*command, "true"], capture_output=True).returncode:
            pytest.skip("this host cannot mount a disk")
        return subprocess.run([*command, sys.executable, *arguments], capture_output=True, text=True)

    return run


@pytest.mark.parametrize("size", ["size=4k", "size=16k", "nr_inodes=3", "nr_inodes=5"])
def test_a_full_disk_is_named(mounted, base, size):
    code = f"""from pathlib import Path
from tpucases.environments import building, cache
building.build_layer(cache.read_built(Path({str(base.folder)!r})), ["toy==2.0"])"""
    done = mounted(
        f'mkdir -p "$0/disk" && mount -t tmpfs -o {size} none "$0/disk" && export TPUCASES_CACHE="$0/disk"', "-c", code
    )
    assert done.stderr.splitlines()[-1].startswith("tpucases.") and "the disk is full" in done.stderr.splitlines()[-1]


def test_a_read_only_cache_is_used_and_its_removal_refused_in_one_line(mounted, base):
    read_only = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0"'
    assert mounted(read_only, "-c", BUILD).returncode == 0
    done = mounted(read_only, "-m", "tpucases", "envs", "--remove", "toys")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and "Read-only file system" in line


def test_doctor_advises_no_pip_that_is_not_there(tpucases, tmp_path):
    publish(tmp_path / "index", "tensorflow", "2.99.0", "raise OSError('cut short')")
    built = build(recipe("tensorflow"))
    problem = json.loads(tpucases("doctor", "--json", "--python", built.python).stdout)["problems"][0]
    assert problem["command"] == f"tpucases envs --remove {built.folder.name}"
    assert problem["command"] in tpucases("run", "fake_param", "--device=cpu", "--python", built.python).stderr
    assert tpucases(*problem["command"].split()[1:]).returncode == 0 and not built.folder.exists()
