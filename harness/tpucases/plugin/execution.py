"""Run the checks of one pytest process, and turn each verdict into a pytest outcome."""

import contextlib
import signal
import threading
from collections.abc import Generator
from pathlib import Path
from typing import Any

import msgspec
import pytest

from ..base.errors import TpucasesError, faults_as_errors
from ..base.in_use import Holds
from ..base.terminal import printable
from ..catalog import Case, Check
from ..environments.building import require_intact
from ..records import baselines
from ..running.grading import grade
from ..running.plan import Plan
from ..running.runner import Runner

_NEWS = pytest.StashKey[dict[str, Any]]()


class Execution:
    def __init__(self, config: pytest.Config, plan: Plan) -> None:
        self._config, self._plan = config, plan
        self._cleanup = contextlib.ExitStack()
        self._holds = self._cleanup.enter_context(contextlib.closing(Holds()))
        self._python = Path()
        self._runner: Runner | None = None
        self._baseline: baselines.Baseline | None = None
        self._fatal = ""
        remote = any(not spec.split("*")[-1].startswith("popen") for spec in getattr(config.option, "tx", None) or ())
        # A worker checks at its first item, from where a message can reach the user.
        elsewhere = remote or hasattr(config, "workerinput") or config.option.collectonly
        self._target = None if elsewhere else plan.target

    def pytest_report_header(self) -> str | None:
        target = self._target
        return f"tpucases: --device=auto chose {target.device}: {target.why}" if target and target.why else None

    def pytest_sessionstart(self) -> None:
        """SIGTERM ends a run as Ctrl-C does, with its processes and scratch folders cleaned up."""
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            self._cleanup.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)

    def pytest_sessionfinish(self) -> None:
        self._cleanup.close()

    def run(self, item: pytest.Item, case: Case, check: Check) -> None:
        try:
            with faults_as_errors(), self._holds.collecting():
                runner = self._started(item.session)
                outcome = runner.run(case, check)
                if outcome.verdict not in ("reproduced", "works", "skipped"):
                    require_intact(self._python)
        except TpucasesError as error:
            self._fatal = str(error)
            item.stash[_NEWS] = {"fatal": self._fatal}
            pytest.skip("the run is stopping")
        observation = outcome.observation
        # xdist carries only plain data to the controller.
        news = {"case": case.id, "check": check, "outcome": outcome, "environment": runner.environment}
        item.stash[_NEWS] = msgspec.to_builtins(news)
        item.user_properties += [("verdict", outcome.verdict), ("evidence", observation.evidence)]
        held = grade(case.id, check, outcome.verdict, outcome.seen, self._baseline)
        why = printable(held.why)
        if held.status == "skipped":
            pytest.skip(why)
        accepted = self._plan.options.accept and held.status == "failed" and outcome.verdict != "error"
        if held.status == "xfailed" or accepted:
            pytest.xfail(why)
        if held.status == "failed":
            item.add_report_section("call", "output of the check", printable(observation.output))
            pytest.fail(f"{why}\n\n{printable(observation.traceback)}".strip(), pytrace=False)

    def _started(self, session: pytest.Session) -> Runner:
        if self._fatal:
            raise TpucasesError(self._fatal)
        if self._runner is None:
            plan, target = self._plan, self._plan.target
            capture = self._config.pluginmanager.getplugin("capturemanager")
            with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():  # shows progress
                self._python = plan.python()
                project = [*self._config.getini("pythonpath"), self._config.invocation_params.dir]
                runner = Runner(self._python, target, framework=plan.framework, project=lambda: project)
                self._runner = self._cleanup.enter_context(runner)
            plan.require_named_baseline(runner.environment, [item.nodeid.partition("::")[0] for item in session.items])
            if not plan.options.accept:
                self._baseline = baselines.matching(plan.baseline_place, runner.environment)
        return self._runner

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call" and _NEWS in item.stash:
            report.__dict__["tpucases"] = item.stash[_NEWS]
        return report
