"""A cached environment, `compare`, and a large matrix in Chromium."""

import random
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from playwright.sync_api import sync_playwright

from figures import COMMAND, Figure, seconds_of
from tpucases.base.files import BASELINES
from tpucases.records.results import BrokenVerdict, Environment, Result, Results, to_json

_CHOOSE = "from tpucases.frameworks import TENSORFLOW; TENSORFLOW.releases.python(None, '2.15.1')"
_PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def _made_up_run(number: int) -> Results:
    draw = random.Random(number)
    verdicts: list[BrokenVerdict] = ["reproduced", "not-reproduced", "different-failure"]
    results = [
        Result(
            f"case_{case}",
            draw.choice(verdicts) if case % 3 else "reproduced",
            "works",
            "cpu",
            f"The title of case {case}",
            f"family_{case % 12}",
            f"InvalidArgumentError: {draw.random()} " + "words of a message " * 10,
        )
        for case in range(600)
    ]
    return Results(1, Environment(f"2.{number}.0", "3.0.0", "3.11.7", "cpu"), results)


def measure() -> Iterator[Figure]:
    seconds_of(sys.executable, "-c", _CHOOSE)
    yield Figure("finding a cached environment, with Python's start", seconds_of(sys.executable, "-c", _CHOOSE), "s", 1)
    files = [BASELINES / f"tf-{version}-cpu.json" for version in ("2.15.1", "2.22.0")]
    seconds = statistics.median(seconds_of(*COMMAND, "compare", *files, statuses=(0, 1)) for _ in range(5))
    yield Figure("compare, on two baselines", seconds, "s", at_most=0.5)
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        files = [Path(name, f"{number}.json") for number in range(60)]
        for number, path in enumerate(files):
            path.write_text(to_json(_made_up_run(number)))
        yield Figure("a matrix of 600 by 60: writing it", seconds_of(*COMMAND, "report", *files, "--out", name), "s")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        steps: dict[str, Callable[[], object]] = {
            "opening it": lambda: page.goto(Path(name, "index.html").as_uri()),
            "opening a cell": lambda: page.locator("td[tabindex]").first.click(),
            "closing it": lambda: page.keyboard.press("Escape"),
            "only what differs": lambda: page.get_by_label("only what differs").check(),
            "leaving out a column": lambda: page.locator("input[name=column]").first.uncheck(),
            "pasting an error": lambda: page.locator("input[type=search]").fill("ValueError: words of a failure " * 20),
            "filtering by text": lambda: page.locator("input[type=search]").fill("case_59"),
        }
        for what, step in steps.items():
            started = time.perf_counter()
            step()
            page.evaluate(_PAINTED)
            yield Figure(f"  {what}", time.perf_counter() - started, "s", at_most=5 if what == "opening it" else 2)
