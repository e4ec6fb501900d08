"""Recording baselines, and what the committed ones must hold."""

import re
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from tpucases import catalog
from tpucases.base.errors import TpucasesError
from tpucases.base.files import BASELINES, write_atomically
from tpucases.environments.recipes import DEFAULT_TENSORFLOW, locked_versions
from tpucases.frameworks import JAX
from tpucases.records import LEFT_OUT, baselines, read_results, to_json

CORE = ["context_id", "fake_param", "fake_param_addons_crf", "reshape_mismatch", "missing_bn_variable"]


def committed(version):
    return read_results(BASELINES / f"tf-{version}-cpu.json").by_case()


def test_accepting_some_cases_keeps_the_others(write_results):
    path = write_results("mine/baseline.json", one={}, two={})
    baselines.accept(read_results(write_results("run.json", two={"fixed": "fails"})), path.parent)
    assert {case: result.fixed for case, result in read_results(path).by_case().items()} == {
        "one": "works",
        "two": "fails",
    }


def test_each_environment_has_its_own_file_in_a_folder(write_results, tmp_path):
    write_results("mine/old.json", "2.15.1", one={})
    new = read_results(write_results("run.json", "2.22.0", one={}))
    assert baselines.matching(tmp_path / "mine", new.environment) is None
    assert baselines.accept(new, tmp_path / "mine").name == "tf-2.22.0-cpu.json"
    assert baselines.matching(tmp_path / "mine", new.environment).path.name == "tf-2.22.0-cpu.json"


def test_a_baseline_holds_only_its_own_platform(write_results, tmp_path):
    linux = read_results(BASELINES / "jax-0.12.1-tpu-trace-v5e-8.json")
    mac = msgspec.structs.replace(linux.environment, platform="darwin-arm64")
    assert baselines.matching(BASELINES, linux.environment) and not baselines.matching(BASELINES, mac)
    with pytest.raises(TpucasesError, match="has the platform linux-x86_64, not darwin-arm64"):
        baselines.applying(BASELINES, mac, ["donated_buffer"])
    runs = [linux, msgspec.structs.replace(linux, environment=mac)]
    paths = [baselines.accept(run, tmp_path) for run in runs]
    assert [read_results(path).environment for path in paths] == [linux.environment, mac]


def test_one_that_names_no_platform_holds_any(write_results):
    path = write_results("mine/old.json", one={})
    mac = msgspec.structs.replace(read_results(path).environment, platform="darwin-arm64")
    assert baselines.matching(path.parent, mac).path == path


def test_a_named_baseline_must_apply(write_results):
    path = write_results("mine/old.json", "2.15.1", one={})
    old, new = read_results(path).environment, read_results(write_results("run.json", "2.22.0")).environment
    with pytest.raises(TpucasesError, match=r"The nearest, old\.json, has TensorFlow 2\.15\.1, not 2\.22\.0\."):
        baselines.applying(path.parent, new, ["one"])
    with pytest.raises(TpucasesError, match="holds none of this run's cases"):
        baselines.applying(path.parent, old, ["two"])
    assert baselines.applying(path, new, ["one", "two"]).path == path


def test_another_environments_file_is_replaced_only_by_a_run_of_all_its_cases(write_results):
    path = write_results("baseline.json", "2.15.1", one={}, two={})
    before = path.read_text()
    with pytest.raises(TpucasesError, match="would lose two"):
        baselines.accept(read_results(write_results("run.json", "2.22.0", one={})), path, ["one", "two"])
    assert path.read_text() == before
    baselines.accept(read_results(write_results("run.json", "2.22.0", one={}, two={})), path, ["one", "two"])
    assert read_results(path).environment.tensorflow == "2.22.0"


@pytest.mark.parametrize(
    ("ran", "every", "kept"),
    [
        (["one"], ["one", "two"], {"one", "two", "deleted"}),
        (["one", "two"], ["one", "two"], {"one", "two"}),
        (["elsewhere"], ["elsewhere"], {"one", "two", "deleted", "elsewhere"}),
    ],
)
def test_only_a_full_run_prunes_and_it_says_so(write_results, ran, every, kept):
    path, said = write_results("baseline.json", one={}, two={}, deleted={}), []
    baselines.accept(read_results(write_results("run.json", **{case: {} for case in ran})), path, every, said.append)
    assert set(read_results(path).by_case()) == kept
    assert [line.rpartition(": ")[2] for line in said] == sorted({"deleted"} - kept)


def test_accepting_one_check_keeps_the_other(write_results):
    path = write_results("baseline.json", one={})
    half = {"broken": "skipped", "broken_seen": LEFT_OUT, "fixed": "fails"}
    baselines.accept(read_results(write_results("run.json", one=half)), path)
    assert read_results(path).results[0].verdicts == "reproduced, fails"


def test_runs_that_accept_at_once_are_all_recorded(write_results, tmp_path):
    runs = [read_results(write_results("run.json", **{f"case_{number}": {}})) for number in range(8)]
    with ThreadPoolExecutor(len(runs)) as pool:
        list(pool.map(lambda run: baselines.accept(run, tmp_path / "mine"), runs))
    (path,) = (tmp_path / "mine").iterdir()
    assert len(read_results(path).results) == len(runs)


def test_a_failure_of_the_harness_is_never_recorded(write_results):
    path = write_results("baseline.json", one={})
    before = path.read_text()
    with pytest.raises(TpucasesError, match="No baseline was written"):
        baselines.accept(read_results(write_results("run.json", one={"broken": "error"})), path)
    assert path.read_text() == before


def test_a_write_that_fails_replaces_no_file(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(TpucasesError, match="Cannot write"):
        write_atomically({tmp_path / "kept": "new", tmp_path / "kept/impossible": "new"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept": "old"}


def test_every_baseline_that_needs_no_libtpu_is_of_todays_catalogue():
    found = [run for run in baselines.read_all().values() if not run.environment.needs_libtpu]
    assert {run.environment.version for run in found} >= {*locked_versions("tf"), *JAX.releases.locked()}
    cases = catalog.load()
    for run in found:
        own = catalog.runnable(catalog.of_framework(cases, run.environment.framework))
        recorded = {result.case: result.digest for result in run.results}
        assert recorded == {case.id: catalog.digest_of(case) for case in own}, f"{run.environment}: `make baselines`"


def test_every_committed_row_has_its_date_and_digest_and_names_no_machine():
    for path, run in baselines.read_all().items():
        assert all(result.date and result.digest for result in run.results), path.name
        assert not re.search(r"/(home|root|Users|tmp|work)/|site-packages", path.read_text()), path.name


def dated(path, date):
    return msgspec.structs.replace(read_results(path), date=date)


def test_accepting_one_row_dates_that_row_alone(write_results):
    path = write_results("baseline.json", one={}, two={}, half={"date": "2020-02-02", "digest": "old"})
    path.write_text(to_json(dated(path, "2020-01-01")))
    half = {"broken": "skipped", "broken_seen": LEFT_OUT, "digest": "new"}
    baselines.accept(dated(write_results("run.json", two={"digest": "new"}, half=half), "2026-01-01"), path)
    run = read_results(path)
    assert {one.case: (run.date_of(one), one.digest) for one in run.results} == {
        "one": ("2020-01-01", ""),
        "two": ("2026-01-01", "new"),
        "half": ("2020-02-02", "old"),
    }


def test_the_default_tensorflow_proves_most_of_the_catalogue():
    results = committed(DEFAULT_TENSORFLOW)
    assert sum(result.proven for result in results.values()) >= 35
    assert all(results[case].proven for case in [*CORE, "failed_to_connect"])


def test_a_hundred_cases_are_proven_without_the_compiler():
    runs = [run for run in baselines.read_all().values() if not run.environment.needs_libtpu]
    proven = {result.case: run.environment.framework for run in runs for result in run.results if result.proven}
    assert len(proven) >= 100
    assert list(proven.values()).count("jax") >= 25


def test_the_core_cases_are_proven_in_the_era_of_their_reports():
    assert all(committed("2.1.0")[case].proven for case in CORE)
