"""Gather the outcomes of a pytest run, from this process or from xdist's workers, and write what was asked for."""

from collections.abc import Sequence

import msgspec
import pytest

from ..base.errors import TpucasesError, faults_as_errors
from ..base.files import require_writable
from ..base.terminal import printable
from ..catalog import Case, Check
from ..records.results import Environment, Outcome
from ..report.run import write_report
from ..report.summary import Summary, caveats
from ..running import grading
from ..running.plan import Plan
from ..running.suite import gather


class Reporting:
    def __init__(self, plan: Plan, cases: Sequence[Case]) -> None:
        self._plan, self._options, self._cases = plan, plan.options, cases
        self._outcomes: dict[tuple[str, Check], Outcome] = {}
        self._environments: list[Environment] = []
        self._lines: list[str] = []
        self._last_line = ""
        self._finished: set[str] = set()
        if plan.options.out:
            require_writable(plan.options.out)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._finished.add(report.nodeid)
        news = getattr(report, "tpucases", None)
        if news is None:
            return
        if "fatal" in news:
            pytest.exit(printable(news["fatal"]), returncode=2)
        self._outcomes[news["case"], news["check"]] = msgspec.convert(news["outcome"], Outcome)
        environment = msgspec.convert(news["environment"], Environment)
        if environment not in self._environments:
            self._environments.append(environment)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        finished = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        if self._outcomes and finished:
            try:
                with faults_as_errors():
                    self._conclude(stopped_early=len(self._finished) < session.testscollected)
            except TpucasesError as error:
                self._last_line = f"ERROR: {error}"
                session.exitstatus = pytest.ExitCode.USAGE_ERROR
        elif finished and self._options.cases and not session.config.option.collectonly:
            self._lines.append(f"The cases in {self._options.cases} were left out: none was selected and reached.")

    def _conclude(self, stopped_early: bool) -> None:
        options = self._options
        if len(self._environments) > 1:
            self._lines = ["The workers' environments differ:", *(f"  {one}" for one in self._environments)]
            if options.out or options.accept:
                raise TpucasesError("A report or baseline holds one environment. Give every worker the same --tf.")
            return
        results = gather(self._cases, self._environments[0], self._outcomes)
        results = msgspec.structs.replace(results, stopped_early=stopped_early)
        self._lines = [f"{Summary.of(results.results)}. {results.environment}.", *caveats(results)]
        baseline = None
        try:
            baseline = self._plan.settle_baseline(results, self._lines.append)
        finally:
            if options.out:
                write_report(options.out, results, self._cases, baseline)
                self._lines.append(f"Report: {options.out / 'index.html'}")
        if nothing := grading.untested(results):
            raise TpucasesError(nothing)
        if baseline:
            self._lines.append(grading.baseline_in_words(results, baseline))
        else:
            self._last_line = grading.baseline_in_words(results, None)
        self._last_line = " ".join(filter(None, [self._last_line, results.compiler_absence()]))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines:
            terminalreporter.section("tpucases")
            terminalreporter.write_line(printable("\n".join(self._lines)))

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        """After pytest's own totals, which would otherwise have the last word."""
        terminal = config.pluginmanager.get_plugin("terminalreporter")
        if terminal and self._last_line:
            terminal.write_line(printable(self._last_line), yellow=True)
