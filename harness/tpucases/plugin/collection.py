"""Each case becomes two items, `<id>::broken` and `<id>::fixed`. No case file is imported."""

import os
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from .. import catalog
from ..base.files import CATALOGUE
from ..base.terminal import printable
from ..catalog import Case, Check
from ..frameworks import cases_for
from ..running.plan import Plan
from .execution import Execution


class CheckItem(pytest.Item):
    def __init__(self, *, case: Case, check: Check, execution: Execution, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._case, self._check, self._execution = case, check, execution

    def runtest(self) -> None:
        self._execution.run(self, self._case, self._check)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, pytest.fail.Exception):
            return excinfo.value.msg
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, printable(f"{self._case.id}::{self._check}")


class CaseFile(pytest.File):
    def __init__(self, *, case: Case, execution: Execution, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._case, self._execution = case, execution

    def collect(self) -> Iterator[CheckItem]:
        for check in self._case.checks:
            yield CheckItem.from_parent(self, name=check, case=self._case, check=check, execution=self._execution)


def named_cases(config: pytest.Config, cases: Sequence[Case]) -> list[Case]:
    """The cases that the command line names: by id, by file or by a folder above them."""
    given = config.args if config.args_source == pytest.Config.ArgsSource.ARGS else []
    names = {argument.partition("::")[0] for argument in given}
    paths = [Path(name).resolve() for name in names]
    return [case for case in cases if case.id in names or any(map(case.path.resolve().is_relative_to, paths))]


class Collection:
    def __init__(self, config: pytest.Config, plan: Plan, execution: Execution) -> None:
        options, self._known = plan.options, plan.known
        self.cases = cases_for(plan.framework, plan.known)  # pytest itself selects among them
        self._by_path = {case.path.resolve(): case for case in plan.known}
        self._execution = execution
        folder = (options.cases or CATALOGUE).resolve()
        asked = (
            options.cases or "tpucases.plugin" in config.option.plugins or folder.parent == config.rootpath.resolve()
        )
        has_paths = config.args_source == pytest.Config.ArgsSource.ARGS
        self._add_all = bool(asked) and not has_paths
        if has_paths:
            config.args = [self._as_path(argument) for argument in config.args]

    def _as_path(self, argument: str) -> str:
        """Let an item's id, as pytest prints it, be given back to pytest."""
        name, separator, check = argument.partition("::")
        if os.path.exists(name) or not name.isidentifier():
            return argument
        return f"{catalog.find(self._known, name).path}{separator}{check}"

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
        others = yield
        case = self._by_path.get(file_path.resolve())
        if case is None:
            return others
        if case not in self.cases:
            return []
        # In place of the others: pytest would import a file that is named on the command line.
        return [self._file(parent, file_path, case)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        """With no paths given, the cases join the project's own tests, wherever pytest looked for those."""
        if self._add_all:
            found = {item.path.resolve() for item in items if isinstance(item, CheckItem)}
            for case in self.cases:
                if case.path.resolve() not in found:
                    items += session.genitems(self._file(session, case.path, case))

    def _file(self, parent: pytest.Collector, path: Path, case: Case) -> CaseFile:
        return CaseFile.from_parent(parent, path=path, nodeid=case.id, case=case, execution=self._execution)
