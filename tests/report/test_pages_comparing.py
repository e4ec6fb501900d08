"""Comparing columns of the matrix in Chromium. The page says what `compare` says."""

import itertools

import made_up
import msgspec
import pytest
from made_up import HOSTILE, NOT_REPRODUCED, SKIPPED
from packaging.version import Version
from playwright.sync_api import expect
from test_pages_matrix import COMMITTED, MADE_UP, cells, shown

from tpucases import TpucasesError
from tpucases.records import LEFT_OUT, NO_COMPILER, changes
from tpucases.report.matrix import matrix_context, write_matrix
from tpucases.upgrades.display import as_text

FAILS = {"fixed": "fails", "fixed_seen": f"KeyError: {HOSTILE}"}
# The newer version's column is the left one, as "cpu" comes before "gpu".
NEWER = made_up.run("2.22.0", "cpu", fake_param=FAILS, partial_batch={}, tile_padding={})
OLDER = made_up.run("2.9.3", "gpu", fake_param=NOT_REPRODUCED, partial_batch={}, context_id={})
FORWARDS, BACKWARDS = "From TF 2.9.3, gpu to TF 2.22.0, cpu", "From TF 2.22.0, cpu to TF 2.9.3, gpu"


@pytest.fixture
def matrix_of(visit, tmp_path):
    def opened(*runs, fragment="", cases=()):
        write_matrix(tmp_path, runs, cases)
        return visit(tmp_path, fragment)

    return opened


@pytest.mark.parametrize("runs", [COMMITTED, MADE_UP], ids=["committed", "made-up"])
def test_any_two_columns_give_what_compare_gives_in_both_directions(matrix_of, runs):
    page = matrix_of(*runs)
    read = """(hash) => {
        location.hash = hash;
        const section = document.querySelector(".framework:not([hidden])");
        const badges = [...section.querySelectorAll("tr:not([hidden]) .changes .badge")];
        return [section.querySelector(".comparison p").textContent,
            badges.map((badge) => [badge.closest("tr").dataset.case, badge.textContent])];
    }"""
    for table in matrix_context(runs)["tables"]:
        for pair in itertools.combinations(table.columns, 2):
            older, newer = sorted(pair, key=lambda one: Version(one.run.environment.version))
            for old, new, swap in [(older, newer, ""), (newer, older, table.title)]:
                total, found = page.evaluate(read, f"differs=1&column={old.key}&column={new.key}&swap={swap}")
                if older.run.environment.version == newer.run.environment.version:
                    old, new = (old, new) if total.startswith(f"From {old.name} to") else (new, old)
                assert total.startswith(f"From {old.name} to {new.name}: ")
                try:
                    wanted = changes.compare(old.run, new.run)
                except TpucasesError:
                    assert "no case can be compared" in total
                    continue
                told = [[one.case, f"{'worse: ' * one.worse}{one.description}"] for one in wanted.changes]
                assert sorted(found) == sorted(told), total
                changed = {one.case for one in wanted.changes if not one.change.startswith("case-")}
                worse = {one.case for one in wanted.changes if one.worse}
                counts = f"{len(changed)} of {wanted.compared} cases changed, {len(worse)} for the worse"
                assert (counts if changed or worse else f"nothing differs in the {wanted.compared} cases") in total


@pytest.mark.parametrize(
    "unrun",
    [{}, *({"context_id": {**SKIPPED, "broken_seen": why, "fixed_seen": why}} for why in (LEFT_OUT, NO_COMPILER))],
    ids=["never run", "left out", "no compiler"],
)
def test_what_did_not_run_is_not_worse_and_is_no_pass(matrix_of, unrun):
    old = made_up.run("2.15.1", "cpu", fake_param={}, context_id={})
    new = made_up.run("2.22.0", "cpu", fake_param={}, **unrun)
    page = matrix_of(old, new, fragment="#differs=1")
    expect(shown(page)).to_have_text(["context_id"])
    expect(page.locator(".badge.bad, .comparison a")).to_have_count(0)
    comparison = changes.compare(old, new)
    assert ([one.worse for one in comparison.changes], comparison.status) == ([False], 1)
    assert "left out 1 of the cases that the old one ran" in str(comparison)


def test_the_older_version_comes_first_and_swap_turns_it_round(matrix_of):
    page = matrix_of(NEWER, OLDER)
    total, swap = page.locator(".comparison p"), page.get_by_role("button", name="Swap")

    def from_left_to_right():
        return [
            cell.inner_text()
            for cell in sorted(cells(page, "fake_param").all(), key=lambda one: one.bounding_box()["x"])
        ]

    never_run = "Not compared: 1 never run on TF 2.22.0, cpu; 1 never run on TF 2.9.3, gpu."
    expect(total).to_have_text(f"{FORWARDS}: 1 of 2 cases changed, 1 for the worse: fake_param. {never_run}")
    assert from_left_to_right() == ["✓ not-reproduced", "✗ fixed code fails"]
    swap.click()
    expect(swap).to_be_focused()
    page.reload()
    expect(total).to_contain_text(f"{BACKWARDS}: 1 of 2 cases changed, 0 for the worse.")
    assert from_left_to_right() == ["✗ fixed code fails", "✓ not-reproduced"]
    page.go_back()
    expect(total).to_contain_text(FORWARDS)
    swap.click()
    page.get_by_label("TF 2.9.3, gpu").uncheck()
    page.get_by_label("TF 2.9.3, gpu").check()
    expect(total).to_contain_text(FORWARDS)


@pytest.mark.parametrize(
    ("older", "newer"),
    [({"keras": "3.9.0"}, {"keras": "3.10.0"}), ({"packages": {"libtpu": "0.9"}}, {"packages": {"libtpu": "0.10"}})],
)
def test_of_one_version_the_older_package_comes_first(matrix_of, older, newer):
    runs = made_up.run("2.22.0", "cpu", **newer, job=FAILS), made_up.run("2.22.0", "cpu", **older, job={})
    expect(matrix_of(*runs).locator(".changes")).to_have_text("worse: the fix stopped working")


def test_of_one_environment_the_earlier_run_comes_first(matrix_of):
    runs = [
        msgspec.structs.replace(made_up.run("2.22.0", "cpu", job=job), date=date)
        for date, job in [("2026-02-01", FAILS), ("2026-01-01", {})]
    ]
    expect(matrix_of(*runs).locator(".changes")).to_have_text("worse: the fix stopped working")


@pytest.mark.parametrize("part", ["a", ".badge", "td >> nth=0", "td >> nth=1"])
def test_a_row_that_differs_opens_both_results_as_compare_prints_them(matrix_of, part):
    page, printed = matrix_of(NEWER, OLDER), as_text(changes.compare(OLDER, NEWER)).split("\n\n")
    for case in ("fake_param", "context_id", "tile_padding"):
        page.locator(f"tr[data-case={case}] >> {part}").first.click()
        expect(page.locator("#cell-result h4")).to_have_text(FORWARDS)
        expect(page.locator("#cell-result .note")).to_contain_text(["TF 2.9.3, gpu: ", "TF 2.22.0, cpu: "])
        told = page.locator(".printed").text_content().split("\n\n")
        assert sorted(told) == sorted(change for change in printed if f"{case}: " in change)
        expect(page.locator("img")).to_have_count(0)
        page.keyboard.press("Escape")


def test_among_more_columns_a_row_that_differs_opens_the_two_that_do(matrix_of):
    between = made_up.run("2.15.1", "cpu", fake_param=FAILS, context_id={})
    page = matrix_of(NEWER, OLDER, between, fragment="#differs=1")
    expect(shown(page)).to_have_text(["fake_param"])
    shown(page).click()
    expect(page.locator("#cell-result h4")).to_have_text(FORWARDS)
    expect(page.locator(".printed")).to_contain_text("WORSE  fake_param: the fix stopped working")


def test_never_run_is_in_the_legend_and_the_filter_and_opens(matrix_of):
    edited = made_up.run("2.15.1", "cpu", fake_param={"digest": "of other code"}, partial_batch={})
    page = matrix_of(NEWER, OLDER, edited, cases=made_up.CASES)
    for label, cases in {"changed since": {"fake_param"}, "never run": {"context_id", "tile_padding"}}.items():
        expect(page.locator(".legend")).to_contain_text(label)
        page.get_by_label("Result").select_option(label=label)
        assert set(shown(page).all_inner_texts()) == cases
    cells(page, "context_id").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("That run has no result for this case")


def test_an_empty_list_says_why(matrix_of):
    same = [made_up.run(version, "cpu", fake_param={}, context_id={}) for version in ("2.4.4", "2.9.3", "2.15.1")]
    page = matrix_of(*same, NEWER)
    keys = [f"column=TF-{version}-cpu" for version in ("2.4.4", "2.9.3", "2.15.1")]
    for view, words in {
        "differs=1&" + "&".join(keys): "Nothing differs between these columns.",
        "differs=1&family=distributed": "Nothing differs among the cases that the other filters keep.",
        f"differs=1&{keys[0]}": "There is nothing to compare.",
        "column=": "No column is chosen.",
        "family=distributed&result=fails": "No case matches all of these filters.",
        "differs=1&" + "&".join(keys[:2]): "Nothing differs between these columns.",
    }.items():
        page.evaluate("hash => { location.hash = hash }", view)
        expect(shown(page)).to_have_count(0)
        expect(page.get_by_text(words)).to_be_visible()
    expect(page.get_by_text("to TF 2.9.3, cpu: nothing differs in the 2 cases compared.")).to_be_visible()
