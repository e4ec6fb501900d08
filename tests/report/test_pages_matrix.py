"""The matrix in Chromium: on the committed baselines, and on made-up runs of the kinds that they lack."""

import re

import made_up
import msgspec
import pytest
from made_up import A_GUARD, HOSTILE, NOT_REPRODUCED, SKIPPED
from playwright.sync_api import expect

from tpucases.records import LEFT_OUT, baselines
from tpucases.report.matrix import matrix_context, write_matrix

COMMITTED = list(baselines.read_all().values())
MOVING = {"broken_seen": f"ValueError: {HOSTILE}", "evidence": "loopback-worker", "title": HOSTILE}
MADE_UP = [
    made_up.run("2.9.3", "cpu", fake_param=NOT_REPRODUCED, moving=NOT_REPRODUCED, job=A_GUARD, tile_padding=SKIPPED),
    made_up.run("2.22.0", "cpu", fake_param={}, moving=MOVING, job=A_GUARD, tile_padding=SKIPPED, context_id={}),
    made_up.run("2.22.0", "cpu", packages={"libtpu": "9"}, fake_param={"fixed": "skipped", "fixed_seen": LEFT_OUT}),
    made_up.run("0.9.0", "virtual-tpu", "jax", of_jax={}),
    made_up.ON_TPU,
    msgspec.structs.replace(made_up.ON_GPU, documented_only=["context_id"]),
]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("matrices")
    for name, runs in {"committed": COMMITTED, "made-up": MADE_UP}.items():
        write_matrix(root / name, runs, made_up.CASES)
    return root


@pytest.fixture
def matrix(visit, folders):
    return visit(folders / "made-up")


def shown(page):
    return page.locator("tbody tr:visible .id")


def cells(page, case):
    return page.locator(f"tr[data-case={case}] td:visible")


def test_labels_show_what_differs_and_each_framework_has_its_own_table(matrix):
    labels = ["TF 2.9.3", "TF 2.22.0, cpu, no libtpu", "TF 2.22.0, cpu, libtpu 9", "TF 2.22.0, gpu", "TF 2.20.0"]
    expect(matrix.locator("thead b")).to_have_text([*labels, "JAX 0.9.0"])
    expect(matrix.locator("thead small").nth(1)).to_have_text(f"3 of 4 proven, {made_up.MARK}")
    expect(cells(matrix, "of_jax")).to_have_count(1)
    names = [column.label for table in matrix_context([*COMMITTED] * 2)["tables"] for column in table.columns]
    assert len(set(names)) == len(names)
    assert any("TF 2.19.1" in name and "Keras 3.7.0" in name for name in names)


def test_bad_news_looks_like_bad_news_and_reads_without_colour(matrix):
    row = cells(matrix, "fake_param")
    proven = "▲ fails here; the fix works"
    expect(row).to_have_text(["✓ not-reproduced", proven, "· skipped", proven, "✗ fixed code fails"])
    colours = row.evaluate_all("cells => cells.map(cell => getComputedStyle(cell).backgroundColor)")
    is_green = [int(green) > int(red) for red, green, *_ in (re.findall(r"\d+", colour) for colour in colours)]
    assert is_green == [True, False, False, False, False]
    expect(cells(matrix, "tile_padding").last).to_have_text("! error")
    expect(cells(matrix, "job").first).to_have_text("✓ works")
    expect(matrix.locator(".legend")).to_contain_text("not-reproduced the failure does not occur here")
    assert "absent" not in matrix.locator("body").inner_text()


def test_the_state_survives_a_reload_a_shared_link_and_going_back(matrix):
    matrix.get_by_role("button", name="None").click()
    for column in ("TF 2.9.3, cpu", "TF 2.22.0, cpu, no libtpu"):
        matrix.get_by_label(column).check()
    matrix.get_by_label("Only what differs").check()
    expect(shown(matrix)).to_have_text(["moving", "fake_param", "context_id"])
    expect(matrix.locator(".comparison").first).to_contain_text("2 of 4 cases changed, 2 for the worse")
    matrix.get_by_label("Family").select_option("compile")
    cells(matrix, "fake_param").last.click()
    link = matrix.url
    matrix.goto("about:blank")
    matrix.goto(link)
    expect(matrix.get_by_role("dialog")).to_contain_text("no libtpu: ▲ fails here")
    matrix.keyboard.press("Escape")
    expect(matrix).not_to_have_url(link)
    matrix.reload()
    expect(shown(matrix)).to_have_text(["fake_param"])
    expect(cells(matrix, "fake_param")).to_have_count(2)
    matrix.get_by_role("button", name="Clear").click()
    expect(matrix.locator("#shown")).to_have_text("8 of 8 cases shown")
    matrix.go_back()
    expect(matrix.get_by_label("Family")).to_have_value("compile")
    expect(matrix.get_by_label("Only what differs")).to_be_checked()
    expect(shown(matrix)).to_have_text(["fake_param"])


def test_a_word_on_the_page_or_a_pasted_error_finds_its_case(visit, folders):
    page = visit(folders / "committed")
    log = "Traceback (most recent call last):\n  File 'train.py', line 3, in fit\n{}\n\t [[{{{{node x}}}}]] (2 times)"
    for text, case in {
        "PRETRAINED backbone": "reshape_mismatch",
        "distributed loopback-worker proven context_id": "context_id",
        log.format("InvalidArgumentError: Unable to find a context_id matching the specified one (-41)"): "context_id",
        log.format("No registered 'CTCLoss' OpKernel for XLA_TPU_JIT devices"): "unsupported_op",
    }.items():
        page.get_by_label("Text").fill(text)
        found = shown(page).all_inner_texts()
        assert case in found, text
        assert len(found) < 12, text
    page.get_by_label("Text").fill("ModuleNotFoundError: No module named 'tensorflow'")
    page.locator("#documented-only").get_by_role("link", name="tensorflow_not_installed").click()
    expect(page.get_by_role("dialog")).to_contain_text("pip install")
    page.keyboard.press("Escape")
    page.get_by_label("Text").fill("zebra crossing")
    expect(page.locator("#nothing")).to_be_visible()


def test_a_cell_opens_its_error_cause_fix_and_sources_and_text_stays_text(matrix):
    dialog = matrix.get_by_role("dialog")
    cells(matrix, "moving").nth(1).click()
    for part in ("ValueError: </pre></script><img", "standing in for a TPU worker", "--cases DIR"):
        expect(dialog).to_contain_text(part)
    expect(matrix.locator("img")).to_have_count(0)
    dialog.get_by_role("button", name="Close").click()
    cells(matrix, "reshape_mismatch").last.click()
    for part in ("Evidence: TPU hardware", "Cause:", "Fix:", "The fixed code, to paste"):
        expect(dialog).to_contain_text(part)
    expect(dialog.locator("a[href^=https]").first).to_be_visible()
    dialog.get_by_role("link", name="partial_batch").first.click()
    expect(dialog.locator("h3")).to_contain_text("partial_batch")


def test_the_focus_is_visible_and_stays_in_the_dialog(visit, folders):
    page = visit(folders / "committed", width=800)
    uncovered = """() => {
        const cell = document.activeElement, { left, top } = cell.getBoundingClientRect();
        return cell.contains(document.elementFromPoint(left + 4, top + 4)) && getComputedStyle(cell).outlineWidth;
    }"""
    page.locator("table").first.locator("td[tabindex]").last.focus()
    for key in [*["ArrowLeft"] * 7, *["ArrowUp"] * 12, "PageUp", "End", "ArrowLeft"]:
        page.keyboard.press(key)
        assert page.evaluate(uncovered) == "3px", key
    cell = page.evaluate_handle("document.activeElement")
    page.keyboard.press("Enter")
    for key in [*["Tab"] * 12, *["Shift+Tab"] * 12]:
        page.keyboard.press(key)
        assert page.evaluate("Boolean(document.activeElement.closest('dialog'))")
    page.keyboard.press("Escape")
    assert cell.evaluate("cell => cell === document.activeElement")


def test_a_phone_shows_whole_titles_and_names_each_cell(visit, folders):
    page = visit(folders / "committed", width=390)
    cut = (
        "all => all.filter(one => one.scrollWidth > one.clientWidth || one.getBoundingClientRect().right > 390).length"
    )
    assert page.eval_on_selector_all("html, .scroll, .matrix .title, .matrix td", cut) == 0
    cell = cells(page, "context_id").first
    assert cell.evaluate("cell => getComputedStyle(cell, '::before').content") == '"TF 2.1.0, cpu"'
    cell.click()
    assert page.eval_on_selector_all("dialog", cut) == 0


def test_markdown_has_a_table_for_each_device_with_only_what_ran_there(folders):
    sections = dict(part.split("\n", 1) for part in (folders / "made-up/report.md").read_text().split("\n## ")[1:])
    assert list(sections) == ["TensorFlow on cpu", "TensorFlow on gpu", "TensorFlow on tpu", "JAX on virtual-tpu"]
    assert ["tile_padding" in text for text in sections.values()] == [False, True, True, False]
    assert "| tile_padding | never run |" in sections["TensorFlow on gpu"]
