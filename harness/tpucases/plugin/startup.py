"""The only part that pytest loads unasked. It adds no option, and acts only where the plugin is turned on.

pytest chooses its root folder and settings before it knows a plugin's options. So in `pytest --out /some/folder` it
takes the folder for a test path, and finds neither the project's settings nor the conftest that defines `--out`.
Such a run starts again, as `pytest --out=/some/folder`.
"""

import os
import shlex
from collections.abc import Sequence

import pytest

from ..running.options import FLAGS

_WITH_A_VALUE = {f"--{prefix}{flag.name}" for flag in FLAGS.values() if flag.metavar for prefix in ("", "tpucases-")}
_STARTS_AGAIN = pytest.StashKey[bool]()


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    given = [*_added_by_the_shell(), *early_config.invocation_params.args]
    if _joined(given) == given:
        return
    here = early_config.invocation_params.dir
    conftests = [path for folder in [here, *here.parents] if (path := folder / "conftest.py").is_file()]
    if early_config.pluginmanager.has_plugin("tpucases.plugin") or any(
        b"tpucases.plugin" in path.read_bytes() for path in conftests
    ):
        early_config.stash[_STARTS_AGAIN] = early_config.known_args_namespace.noconftest = True
        args.clear()


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if _STARTS_AGAIN not in config.stash:
        return None
    if capture := config.pluginmanager.getplugin("capturemanager"):
        capture.stop_global_capturing()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_ADDOPTS", shlex.join(_joined(_added_by_the_shell())))
        return pytest.main(_joined(config.invocation_params.args), config.invocation_params.plugins)


def _added_by_the_shell() -> list[str]:
    return shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))


def _joined(arguments: Sequence[str]) -> list[str]:
    """With our options joined to their values, existing or not: a folder may be made before xdist starts."""
    joined: list[str] = []
    for argument in arguments:
        if joined and joined[-1] in _WITH_A_VALUE and not argument.startswith("-"):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined
