import json
import os
import shutil
import subprocess
import sys
import textwrap

import pytest
from hypothesis import settings
from scanned import scan  # noqa: F401 - a fixture
from skips import pytest_addoption, pytest_configure  # noqa: F401 - hooks

import tpucases as package
from tpucases.catalog.reader import read_case
from tpucases.machine import compiler_allowed
from tpucases.records import Environment, Result, Results, to_json
from tpucases.running.runner import Runner

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

CASE_HEADER = '''"""{title}

Cause: a cause.

Fix: a fix.
"""
SOURCES = ["https://example.org/report"]
RAISES = ["ZeroDivisionError"]
MATCH = "division"
'''


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Only a test with the marker may ask for libtpu, and none may where the shell declares that there is none."""
    with pytest.MonkeyPatch.context() as patch:
        if item.get_closest_marker("compiler"):
            item.add_marker(pytest.mark.skipif(not compiler_allowed(), reason="TPUCASES_NO_COMPILER is set"))
        elif isinstance(item, pytest.Function):
            patch.setenv("TPUCASES_NO_COMPILER", "1")
        return (yield)


@pytest.fixture
def undeclared(monkeypatch):
    """As for a user who has not said that there is no compiler. Unless `serving` follows, no index can be asked."""
    monkeypatch.delenv("TPUCASES_NO_COMPILER")
    monkeypatch.setenv("UV_OFFLINE", "1")


@pytest.fixture
def tpucases(tmp_path):
    """Run the real command in a scratch folder."""

    def run(*arguments, env=None, **options):
        command = [sys.executable, "-m", "tpucases", *map(str, arguments)]
        options = {"cwd": tmp_path, "text": True, "timeout": 900, **options}
        return subprocess.run(command, capture_output=True, env={**os.environ, **(env or {})}, **options)

    return run


@pytest.fixture
def write_case(tmp_path):
    """Write a small case in tmp_path/cases. By default it is proven."""

    def write(name="sample", broken="1 / 0", fixed="assert 1 / 1 == 1", constants="", title="A sample failure"):
        path = tmp_path / "cases" / f"{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        functions = [
            f"def {check}(rig):\n{textwrap.indent(textwrap.dedent(body).strip(), '    ')}\n"
            for check, body in [("broken", broken), ("fixed", fixed)]
        ]
        path.write_text("\n".join([CASE_HEADER.format(title=title) + textwrap.dedent(constants), *functions]))
        return path

    return write


@pytest.fixture(scope="session")
def runner():
    """The default TensorFlow on the CPU, imported once for the whole test run."""
    with Runner(sys.executable) as started:
        yield started


@pytest.fixture
def check(runner, write_case):
    """Run one check with this body, and return its outcome."""

    def run(body, which="broken", constants=""):
        return runner.run(read_case(write_case(constants=constants, **{which: body}), "other"), which)

    return run


@pytest.fixture
def write_results(tmp_path):
    """Write a results file. Each keyword is a case, with the fields in which it differs from a proven one."""

    def write(name, tensorflow="2.15.1", device="cpu", **cases):
        proven = {"broken": "reproduced", "fixed": "works", "evidence": "cpu"}
        results = [Result(**{"case": case, **proven, **fields}) for case, fields in cases.items()]
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(to_json(Results(1, Environment(tensorflow, "3.0.0", "3.11.7", device), results)))
        return path

    return write


@pytest.fixture(scope="session")
def program():
    """The path of a program that only some tests need. CI installs them all, and allows no skip."""

    def find(name):
        path = shutil.which(name)
        if path is None:
            pytest.skip(f"{name} is not installed")
        return path

    return find


@pytest.fixture(scope="module")
def browser(program):
    """For one module only: Playwright keeps an event loop running, which other tests cannot share."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def visit(browser):
    """Open a folder's page. It must load nothing else, and raise no error or dialog."""
    page, incidents = browser.new_page(), []
    page.on("pageerror", lambda error: incidents.append(error))
    page.on("dialog", lambda dialog: (incidents.append(dialog), dialog.dismiss()))
    page.on("request", lambda request: request.is_navigation_request() or incidents.append(request))

    def go(folder, fragment="", width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((folder / "index.html").as_uri() + fragment)
        return page

    yield go
    page.close()
    assert incidents == []


@pytest.fixture
def rehearse(tmp_path):
    """The answer for this script, or for a notebook with these cells, and the lines that it printed."""

    def run(code, *arguments, **options):
        folder = tmp_path / "my, odd: folder"
        folder.mkdir(exist_ok=True)
        path = folder / ("train.py" if isinstance(code, str) else "train.ipynb")
        cells = [{"cell_type": "markdown", "source": "# A title"}]
        cells += [{"cell_type": "code", "source": cell.splitlines(True)} for cell in code]
        path.write_text(textwrap.dedent(code) if isinstance(code, str) else json.dumps({"cells": cells}))
        said = []
        own = {} if {"tf", "jax"} & set(options) else {"python": sys.executable}
        answer = package.rehearse(path, arguments, progress=said.append, **own, **options)
        return answer, [line[2:] for line in said if line.startswith("| ")]

    return run
