"""The `tpucases` command. Each command imports its feature only when it is run, so that start-up stays quick."""

import gc
import importlib
import signal
import sys
from typing import Annotated, NoReturn

import typer

from .. import __version__
from ..base.errors import TpucasesError, faults_as_errors
from ..base.files import replaced_files
from ..base.in_use import holding
from ..base.masking import remember_arguments
from ..base.terminal import notice
from . import commands
from .streams import Streams

# In the order of the help.
_MODULES = ("rehearse", "scan", "explain", "run", "browse", "check", "environments", "compare", "versions")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tpucases {__version__}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Reproducible TPU failures of TensorFlow and JAX, each with a proven fix.

    Exit status: 0 all is well, 1 a finding, 2 wrong use or a broken environment, 3 it could not tell.
    """


def _app(asked: str) -> typer.Typer:
    """Typer reads the signature of every command that it is given, so it gets only the one that is run."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_top)
    modules = [importlib.import_module(f"{commands.__name__}.{name}") for name in _MODULES]
    known = {name: command for module in modules for name, command in module.COMMANDS.items()}
    for name in [asked] if asked in known else known:
        # Inside Typer too, which would turn an EOFError or a broken pipe into status 1.
        app.command(name)(faults_as_errors(typer.Exit, typer.BadParameter)(known[name]))
    return app


def _stop(number: int, _: object) -> NoReturn:
    """Unwind as an exit, so that every child process and scratch folder is cleaned up, undisturbed by a repeat."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        signal.signal(getattr(signal, name, signal.SIGTERM), signal.SIG_IGN)
    raise _Stopped(128 + number)


class _Stopped(SystemExit):
    pass


def main() -> None:
    gc.freeze()  # what is imported so far is no garbage, so no collection need look at it
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and (name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN):
            signal.signal(getattr(signal, name), _stop)
    remember_arguments([one for one in sys.argv if one != "--credentials"])  # ours takes no value
    streams = Streams()
    try:
        with faults_as_errors(), holding():
            _app("".join(sys.argv[1:2]))(prog_name="tpucases")
    except TpucasesError as error:
        notice(f"tpucases: {error}")
        sys.exit(2)
    except _Stopped:
        replaced = ", ".join(map(str, replaced_files()))
        others = f"It had rewritten {replaced}. Other files" if replaced else "Files"
        notice(f"\ntpucases: interrupted. {others} from earlier runs are as they were.")
        raise
    finally:
        gc.freeze()  # nor the last one, at exit
        if cause := streams.lost_answer():
            notice(f"tpucases: Cannot write to standard output: {cause}. Free some space, or send it elsewhere.")
            sys.exit(2)
