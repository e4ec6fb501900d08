"""Links, the history, the keyboard and the search, on a run's report and on the matrix, in Chromium."""

import json

import made_up
import pytest
from playwright.sync_api import expect
from test_pages_matrix import COMMITTED, cells, shown

from tpucases.base.files import BASELINES
from tpucases.records import read_results
from tpucases.report.matrix import write_matrix
from tpucases.report.run import write_report

SECRET = "not-for-other-eyes"
LOG = f"job {SECRET} died: Unable to find a context_id matching the specified one"
BOTH = pytest.mark.parametrize("name", ["report", "matrix"])


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages")
    write_matrix(root / "matrix", COMMITTED, made_up.CASES)
    for name, file in {"report": "tf-2.22.0-cpu.json", "jax": "jax-0.12.2-tpu-trace-v5e-8.json"}.items():
        write_report(root / name, read_results(BASELINES / file), made_up.CASES, None)
    return root


def link_to(page, case):
    return page.locator(f"tr[data-case={case}] a")


def open_case(page):
    return page.locator("article.target, dialog[open]")


def history_of(page):
    """Every entry's address and title, and this one's state."""
    entries = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
    return json.dumps([[entry["url"], entry["title"]] for entry in entries] + [page.evaluate("history.state")])


def close(page):
    """The page then takes a step back in the history, which the browser does in its own time."""
    page.evaluate("() => { window.back = new Promise((done) => addEventListener('popstate', () => done())) }")
    page.keyboard.press("Escape")
    page.evaluate("window.back")


@BOTH
def test_a_link_to_a_case_is_clean_and_pasted_text_is_in_no_history_entry(visit, folders, name):
    page = visit(folders / name)
    start = page.url
    page.get_by_role("searchbox").fill(LOG)
    page.get_by_role("searchbox").press("Enter")
    assert page.url == start
    page.get_by_label("Family").select_option("distributed")
    link_to(page, "context_id").click()
    assert page.url == f"{start}#context_id"
    expect(open_case(page).get_by_role("link", name="Link to this case")).to_have_attribute("href", "#context_id")
    assert SECRET not in history_of(page)
    page.go_back()
    expect(link_to(page, "context_id")).to_be_focused()
    expect(link_to(page, "context_id")).to_be_in_viewport()
    expect(page.get_by_role("searchbox")).to_have_value(LOG)
    expect(page.get_by_label("Family")).to_have_value("distributed")
    assert SECRET not in history_of(page)


@BOTH
def test_the_links_of_earlier_releases_still_work(visit, folders, name):
    for fragment in ("#context_id", "#case=context_id", f"#q=context_id+{SECRET}&family=distributed&case=context_id"):
        visit(folders / name).goto("about:blank")
        page = visit(folders / name, fragment)
        expect(open_case(page)).to_contain_text("context_id")
        expect(open_case(page)).to_be_in_viewport()
    expect(page.locator("#text")).to_have_value(f"context_id {SECRET}")
    assert SECRET not in history_of(page)


def test_back_never_reopens_a_closed_dialog_and_the_focus_returns(visit, folders):
    page = visit(folders / "matrix")
    page.get_by_role("searchbox").fill("reshape")
    page.get_by_label("Only what differs").check()
    page.get_by_label("Only what differs").uncheck()
    cell, dialog = cells(page, "reshape_mismatch").first, page.get_by_role("dialog")
    cell.click()
    dialog.get_by_role("link", name="partial_batch").first.click()
    page.go_back()
    expect(dialog.locator("h3")).to_contain_text("reshape_mismatch")
    page.go_back()
    expect(dialog).to_be_hidden()
    expect(cell).to_be_focused()
    page.go_forward()
    dialog.get_by_role("link", name="partial_batch").first.click()
    close(page)
    expect(cell).to_be_focused()
    page.go_back()
    expect(page.get_by_label("Only what differs")).to_be_checked()
    expect(dialog).to_be_hidden()


def test_a_dialog_that_a_shared_link_opened_closes_to_its_cell_for_good(visit, folders):
    page = visit(folders / "matrix", "#case=reshape_mismatch&in=TF-2.1.0-cpu")
    page.get_by_role("dialog").get_by_role("link", name="partial_batch").first.click()
    close(page)
    expect(link_to(page, "partial_batch")).to_be_focused()
    assert "reshape_mismatch" not in history_of(page)
    page.goto("about:blank")
    page = visit(folders / "matrix", "#case=reshape_mismatch&in=TF-2.1.0-cpu")
    page.get_by_role("button", name="Close").click()
    expect(cells(page, "reshape_mismatch").first).to_be_focused()
    expect(cells(page, "reshape_mismatch").first).to_be_in_viewport()


def test_a_click_right_after_closing_is_not_undone(visit, folders):
    page = visit(folders / "matrix")
    cells(page, "fake_param").first.click()
    page.evaluate("""() => new Promise((done) => {
        addEventListener("popstate", () => done());
        const dialog = document.querySelector("dialog");
        dialog.addEventListener("close", () => document.querySelector("tr[data-case=context_id] a").click());
        dialog.close();
    })""")
    expect(open_case(page).locator("h3")).to_contain_text("context_id")
    assert page.url.endswith("#context_id")
    assert "fake_param" not in history_of(page)


def test_each_table_is_one_stop_for_tab_and_keys_reach_every_cell(visit, folders):
    page = visit(folders / "matrix")
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    first, second = (page.locator("tbody").nth(index) for index in (0, 1))
    for key, wanted in [
        ("ArrowUp", first.locator("a").first),
        ("ArrowRight", first.locator("td").first),
        ("ArrowDown", first.locator("tr").nth(1).locator("td").first),
        ("Control+End", first.locator("td").last),
        ("Tab", second.locator("a").first),
        ("Shift+Tab", first.locator("td").last),
        ("Home", first.locator("a").last),
    ]:
        page.keyboard.press(key)
        expect(wanted).to_be_focused()
        expect(wanted).to_be_in_viewport()
    page.get_by_role("searchbox").fill(LOG)
    page.get_by_role("button", name="Clear").press("Tab")
    expect(shown(page).first).to_be_focused()


def test_a_report_can_be_skipped_to_its_search_and_past_its_table(visit, folders):
    page = visit(folders / "report")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the search")).to_have_css("clip-path", "none")
    page.keyboard.press("Enter")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.get_by_role("button", name="Clear").press("Tab")
    for key in ("Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("article a").first).to_be_focused()
    assert "#" not in page.url


MEMORY = [
    "RESOURCE_EXHAUSTED",
    "resource_exhausted",
    "Resource exhausted",
    "ResourceExhaustedError",
    "tf.errors.ResourceExhaustedError",
    "tensorflow.python.framework.errors_impl.ResourceExhaustedError:",
    "StatusCode.RESOURCE_EXHAUSTED",
    "jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED:",
    "jax.errors.JaxRuntimeError: RESOURCE_EXHAUSTED",
    "RESOURCE_EXHAUSTED hbm",
    "ResourceExhaustedError: Graph execution error:",
]
OTHERS = {
    "INVALID_ARGUMENT": "fake_param",
    "Invalid argument:": "fake_param",
    "ABORTED": "context_id",
    "DATA_LOSS": "records_damaged",
    "INTERNAL": "failed_to_connect",
    "grpc.StatusCode.UNAVAILABLE": "failed_to_connect",
    "NOT_FOUND": "undefined_symbol",
    "builtins.AttributeError": "estimator_removed",
}


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("report", {**dict.fromkeys(MEMORY, "hbm_out_of_memory"), **OTHERS}),
        ("matrix", {**dict.fromkeys(MEMORY, "hbm_out_of_memory"), **OTHERS}),
        ("jax", dict.fromkeys(MEMORY, "jax_hbm_out_of_memory")),
    ],
)
def test_a_status_code_or_an_error_class_finds_its_cases_however_it_is_spelt(visit, folders, name, wanted):
    page = visit(folders / name)
    for text, case in wanted.items():
        page.get_by_role("searchbox").fill(text)
        found = shown(page).all_inner_texts()
        assert case in found, text
        assert not {"keras3_file_format", "pmap_unreplicated"} & set(found), text


def test_a_match_by_the_status_code_alone_is_told_apart(visit, folders):
    page = visit(folders / "report")
    page.get_by_role("searchbox").fill("RESOURCE_EXHAUSTED")
    expect(page.locator("#nothing")).to_be_hidden()
    page.get_by_role("searchbox").fill("RESOURCE_EXHAUSTED: too many zebras")
    expect(link_to(page, "hbm_out_of_memory")).to_be_visible()
    expect(page.locator("#nothing")).to_contain_text("These have the same status code")
    page.get_by_role("searchbox").fill("ValueError: too many zebras")
    expect(page.locator("#nothing")).to_contain_text("No case on this page matches")
