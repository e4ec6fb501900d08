"""The report of a run in Chromium, and foreign text in every format."""

import re
from html import unescape
from xml.etree import ElementTree

import made_up
import pytest
from made_up import HOSTILE
from markdown_it import MarkdownIt
from playwright.sync_api import expect

from tpucases import catalog
from tpucases.base.files import BASELINES
from tpucases.records import EVIDENCE
from tpucases.records.baselines import Baseline
from tpucases.report.matrix import write_matrix
from tpucases.report.run import write_report
from tpucases.running.suite import gather


@pytest.fixture
def hostile_report(runner, write_case, tmp_path):
    title = HOSTILE.encode("unicode_escape").decode()
    path = write_case(title=title, broken=f"raise ZeroDivisionError('division ' + {HOSTILE!r})")
    path.write_text(path.read_text().replace("a cause.", title).replace("https://example.org", "javascript:alert"))
    (case,) = catalog.load(path.parent)
    outcomes = {(case.id, check): runner.run(case, check) for check in catalog.CHECKS}
    write_report(tmp_path / "out", gather([case], runner.environment, outcomes), [case], None)
    return tmp_path / "out"


def test_the_report_shows_each_part_and_text_stays_text(visit, hostile_report):
    page = visit(hostile_report)
    article = page.locator("article#sample")
    for part in [
        "reproduced",
        "works",
        "Evidence: the CPU",
        "ZeroDivisionError: division </pre></script><img",
        "Cause:",
    ]:
        expect(article).to_contain_text(part)
    expect(article.locator(".remove")).to_contain_text("raise ZeroDivisionError")
    expect(page.locator("img, article script, a[href^=javascript]")).to_have_count(0)


def test_text_stays_text_in_markdown_xml_and_the_terminal(hostile_report, tpucases, write_results):
    seen = ElementTree.parse(hostile_report / "junit.xml").find(".//property[@name='seen']").get("value")
    assert "<img src=x onerror=alert(1)>" in seen
    files = [write_results("old.json", sample={"broken": "not-reproduced"}), hostile_report]
    for markdown in [(hostile_report / "report.md").read_text(), tpucases("compare", *files, "--markdown").stdout]:
        html = MarkdownIt("commonmark").enable("table").render(markdown)
        assert "&lt;img src=x" in html
        assert "<img" not in html
        assert 'href="javascript' not in html
    for arguments in [["show", "sample", "--cases", "cases"], ["list", "--cases", "cases"], ["compare", *files]]:
        shown = tpucases(*arguments).stdout
        assert "[bold]b[/]" in shown
        assert not set(shown) & set("\x1b\x07\x00")


def report_of(run, folder, baseline=None):
    recorded = baseline and Baseline(folder / "mine.json", baseline.by_case(), baseline.environment)
    write_report(folder, run, made_up.CASES, recorded)
    return folder


@pytest.fixture(scope="module")
def tpu_report(tmp_path_factory):
    return report_of(made_up.ON_TPU, tmp_path_factory.mktemp("report"), made_up.EARLIER_ON_TPU)


def test_each_concern_says_what_was_expected_what_happened_and_what_to_do(visit, tpu_report):
    page = visit(tpu_report)
    expect(page.locator("#standing")).to_contain_text("3 checks need attention")
    concerns = page.locator(".concern")
    expect(concerns.locator("h3 a")).to_have_text(
        ["fake_param::fixed", "partial_batch::broken", "tile_padding::broken"]
    )
    expect(concerns.first.locator("dt")).to_have_text(["Expected", "What happened", "What to do"])
    expect(concerns.first.locator("dd")).to_contain_text(["as in the baseline", "InternalError: made up", "bisect"])
    expect(concerns.last.locator("dd")).to_contain_text(["raises", "the chip is held", "tpucases doctor"])
    assert "- **What to do:** Mend what the message names" in (tpu_report / "report.md").read_text()


@pytest.mark.parametrize(
    ("run", "baseline", "words"),
    [
        (made_up.ON_GPU, None, ["Nothing needs attention", "No baseline", "compared with none"]),
        (made_up.ON_GPU, made_up.ON_GPU, ["No verdict differs from the baseline mine.json"]),
        (
            made_up.ON_TPU,
            made_up.EARLIER_ON_TPU,
            ["3 of this run's 5 cases", "for them: tile_padding", "1 of its 4"],
        ),
        (made_up.ON_GPU, made_up.ON_TPU, ["It was recorded on TensorFlow 2.20.0"]),
        (made_up.ALL_SKIPPED, None, ["Nothing was tested", "needs --device=tpu"]),
    ],
)
def test_the_report_says_what_was_compared(visit, tmp_path, run, baseline, words):
    standing = visit(report_of(run, tmp_path, baseline)).locator("#standing")
    for part in words:
        expect(standing).to_contain_text(part)


@pytest.mark.parametrize(
    ("run", "line"),
    [
        (made_up.ON_TPU, "tpu: TPU hardware"),
        (made_up.ON_GPU, "gpu: the GPU"),
        (made_up.VIRTUAL, EVIDENCE["virtual-tpu"]),
    ],
)
def test_every_page_says_where_the_work_ran(visit, tmp_path, run, line):
    write_matrix(tmp_path / "matrix", [run], made_up.CASES)
    for folder in (report_of(run, tmp_path / "report"), tmp_path / "matrix"):
        html = MarkdownIt("commonmark").render((folder / "report.md").read_text())
        for text in (visit(folder).locator(".evidence").inner_text(), unescape(re.sub("<.*?>", "", html))):
            assert line in text
            assert ("was executed on TPU hardware" in text) == (run is not made_up.ON_TPU)


def test_a_case_that_is_named_is_a_link_even_if_it_is_filtered_out_or_did_not_run(visit, tpu_report):
    page = visit(tpu_report)
    page.get_by_label("Text").fill("pretrained backbone")
    page.locator("article#reshape_mismatch p", has_text="Tell apart").get_by_role("link", name="partial_batch").click()
    expect(page.locator("article#partial_batch")).to_be_in_viewport()
    targets = page.eval_on_selector_all("a[href^='#']:not(.skip)", "links => links.map(link => link.hash.slice(1))")
    articles = page.eval_on_selector_all("article", "all => all.map(one => one.id)")
    assert set(made_up.ON_TPU.by_case()) < set(targets) <= set(articles)


def test_the_reports_filters_live_in_its_address(visit, tpu_report):
    page = visit(tpu_report)
    shown = page.locator("#results tbody tr:visible .id")
    page.get_by_label("Result").select_option("error")
    page.reload()
    expect(page.get_by_label("Result")).to_have_value("error")
    expect(shown).to_have_text(["tile_padding"])
    page.go_back()
    expect(page.get_by_label("Result")).to_have_value("")
    expect(shown).to_have_count(5)
    page.get_by_label("Text").fill(
        "E0412 step 7: Input to reshape is a tensor with 5 values, but the requested shape has 9"
    )
    expect(shown).to_have_text(["partial_batch", "reshape_mismatch"])


def test_the_report_fits_a_phone_and_shows_a_fix_with_no_rig(visit, tpu_report):
    page = visit(tpu_report, "#fake_param", width=390)
    article = page.locator("article#fake_param")
    expect(article).to_be_in_viewport()
    article.get_by_text("The fixed code, to paste").click()
    assert "import tensorflow as tf" in article.inner_text()
    assert "rig." not in article.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_made_up_results_never_reach_the_published_reports():
    assert not [path for path in BASELINES.parent.rglob("*.json") if made_up.MARK in path.read_text()]
