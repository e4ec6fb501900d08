"""The pytest plugin. `-p tpucases.plugin`, or `pytest_plugins = ["tpucases.plugin"]` in a conftest, turns it on.

Each option is `--tpucases-NAME`, and also `--NAME` unless the user's project has that already.

PYTEST_DONT_REWRITE: the entry point has imported this already, and pytest would warn of that.
"""

import argparse
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from ..running.options import FLAGS, Options

_SETTINGS: dict[str, dict[str, Any]] = {"cores": {"type": int}, "pins": {"action": "append", "default": []}}


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    _add_options(parser, prefix="tpucases-")
    if any(name.endswith("conftest.py") for name, _ in pluginmanager.list_name_plugin()):
        _add_options(parser, prefix="")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(parser: pytest.Parser) -> Generator[None, None, None]:
    """With `-p`, the short names are taken only after the user's conftests have had their pick."""
    try:
        return (yield)
    finally:
        _add_options(parser, prefix="")


def pytest_configure(config: pytest.Config) -> None:
    from .. import catalog
    from ..base.errors import TpucasesError
    from ..running.plan import Plan
    from .collection import Collection, named_cases
    from .execution import Execution
    from .reporting import Reporting

    if config.option.help:
        return
    options = _read_options(config)
    try:
        known = catalog.load(options.cases)
        plan = Plan(options, known, named_cases(config, known) or known)
        execution = Execution(config, plan)
        collection = Collection(config, plan, execution)
        plugins: list[object] = [execution, collection]
        if not hasattr(config, "workerinput"):
            plugins.append(Reporting(plan, collection.cases))
    except TpucasesError as error:
        raise pytest.UsageError(str(error)) from error
    for plugin in plugins:
        config.pluginmanager.register(plugin, f"tpucases-{type(plugin).__name__.lower()}")


def _add_options(parser: pytest.Parser, prefix: str) -> None:
    group = parser.getgroup("tpucases", "tpucases (each option also goes without 'tpucases-', as in --device)")
    groups = [parser._anonymous, *parser._groups]  # pytest has no public way to ask which flags are taken
    taken = {name for one in groups for option in one.options for name in option.names()}
    for field, flag in FLAGS.items():
        if (name := f"--{prefix}{flag.name}") not in taken:
            settings: dict[str, Any] = {"metavar": flag.metavar} if flag.metavar else {"action": "store_true"}
            settings |= {"default": Options._field_defaults[field], **_SETTINGS.get(field, {})}
            group.addoption(name, dest=f"tpucases_{field}", help=flag.help if prefix else argparse.SUPPRESS, **settings)


def _read_options(config: pytest.Config) -> Options:
    values = {field: config.getoption(f"tpucases_{field}") for field in FLAGS}
    for field in ("cases", "python", "out", "baseline"):  # only now, since xdist cannot send a Path to its workers
        values[field] = Path(values[field]).expanduser() if values[field] else None
    return Options(**values)
