"""Take docs/matrix.png: the baselines' matrix, showing what an upgrade changes. It needs Chromium."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tpucases import catalog
from tpucases.environments.recipes import DEFAULT_TENSORFLOW
from tpucases.records import baselines
from tpucases.report.matrix import write_matrix

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "matrix.png"
VIEW = f"#family=upgrade&differs=1&column=TF-2.15.1-cpu&column=TF-{DEFAULT_TENSORFLOW}-cpu"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_matrix(Path(folder), list(baselines.read_all().values()), catalog.load())
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        page.goto(Path(folder, "index.html").as_uri() + VIEW)
        page.screenshot(path=PICTURE)
