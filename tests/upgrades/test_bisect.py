import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tpucases.base.errors import BrokenEnvironmentError, TpucasesError
from tpucases.running.options import Options
from tpucases.running.plan import Plan
from tpucases.running.suite import gather
from tpucases.upgrades import bisection
from tpucases.upgrades.bisection import search


def releases_that(change_at, unusable=()):
    def verdict_of(version):
        if int(version) in unusable:
            raise BrokenEnvironmentError("it will not install")
        return "old" if int(version) < change_at else "new"

    return verdict_of


@given(st.integers(3, 60), st.data())
def test_the_change_is_found_between_the_nearest_usable_releases(count, data):
    change_at, unusable = data.draw(st.integers(1, count - 1)), data.draw(st.sets(st.integers(1, count - 2)))
    found = search([str(number) for number in range(count)], releases_that(change_at, unusable))
    usable = set(range(count)) - unusable
    last_old, first_new = max(n for n in usable if n < change_at), min(n for n in usable if n >= change_at)
    assert (found.last_old, found.first_new) == (str(last_old), str(first_new))
    assert found.undecided == [str(number) for number in range(last_old + 1, first_new)]
    assert set(found.undecided) <= {step.version for step in found.stepped_over} <= set(map(str, unusable))
    assert unusable or len(found.tried) <= 2 + math.ceil(math.log2(count))


def test_ends_that_agree_end_the_search():
    found = search(["1", "2", "3"], releases_that(change_at=9))
    assert (found.first_new, list(found.tried)) == (None, ["1", "3"])


def test_an_unusable_end_counts_as_neither_side():
    with pytest.raises(TpucasesError, match="3 gives no verdict"):
        search(["1", "2", "3"], releases_that(change_at=2, unusable={3}))


@pytest.mark.slow
def test_published_releases_are_searched_without_installing_tensorflow_again(tpucases, write_case):
    write_case(broken="import six; 1 / hasattr(six, 'assertNotRegex')")  # new in six 1.14.0
    span = ["--package", "six", "--from", "1.12.0", "--to", "1.15.0", "--tf", "2.1.0"]
    done = tpucases("bisect", "sample", "--cases", "cases", *span, "--json")
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert (found["last_old"], found["first_new"]) == ("1.13.0", "1.14.0")
    sizes = {entry["name"]: entry["bytes"] for entry in json.loads(tpucases("envs", "--json").stdout)}
    assert sizes["tf-2.1.0+six==1.13.0"] < 1_000_000 < sizes["tf-2.1.0"]


def test_a_guard_is_searched_by_its_one_verdict(monkeypatch, tmp_path, runner):
    """The case really runs. Only the index and the building of environments are left out."""
    (tmp_path / "job.py").write_text("def fixed(rig): assert open(__file__ + '.release').read() < '3'")
    plan = Plan.of(Options(cases=tmp_path))
    (case,) = plan.cases

    def install(version, pins):
        (tmp_path / "job.py.release").write_text(version)

    def run_cases(*_, **__):
        return gather([case], runner.environment, {(case.id, check): runner.run(case, check) for check in case.checks})

    monkeypatch.setattr(bisection, "releases_between", lambda *_: list("12345"))
    monkeypatch.setattr(bisection, "run_cases", run_cases)
    monkeypatch.setattr(plan, "python", install)
    found = bisection.bisect_releases(plan, "tensorflow", "1", "5")
    assert (found.last_old, found.old_verdict, found.first_new, found.new_verdict) == ("2", "works", "3", "fails")
