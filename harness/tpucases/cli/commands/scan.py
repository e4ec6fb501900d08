"""`tpucases scan`."""

import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from .. import options

_ANY_OTHER = "A recorded version needs no install; any other is built once and asked."


def scan(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Scripts, notebooks and folders.")],
    tf: Annotated[
        str | None, typer.Option("--tf", metavar="VERSION", help=f"Check against this TensorFlow. {_ANY_OTHER}")
    ] = None,
    jax: Annotated[str | None, typer.Option("--jax", metavar="VERSION", help="Check against this JAX.")] = None,
    python: options.Python = None,
    pins: options.With = None,
    fix: Annotated[
        bool,
        typer.Option("--fix", help="Rewrite what has one safe answer, in the files that you name, and list the rest."),
    ] = False,
    diff: Annotated[
        bool, typer.Option("--diff", help="Print what --fix would change as a patch, and write nothing.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """List each name in your code that a version of TensorFlow, Keras, tensorflow-addons or JAX lacks.

    It runs none of the code, and needs no framework. Each name comes with its line, the last version that had it, and
    what to write instead. With neither --tf nor --jax, each framework's default version is the target. Exit status:
    0 nothing is missing, 1 a name is missing (after --fix: still missing), 2 wrong use, 3 none is missing but a file
    could not be read.
    """
    from ...base.terminal import notice, printable, text_width
    from ...records import to_json
    from ...scanning.display import as_text
    from ...scanning.scan import scan_with
    from ...scanning.workers import Each

    gc.disable()  # a scan collects between files, and nothing after it is worth the time
    answer = scan_with(Each(notice, may_fork=True), paths, tf, jax, python, pins or (), fix, diff)
    if as_json:
        print(to_json(answer).rstrip())
    elif answer.patch is None:
        print(as_text(answer, text_width()))
    else:
        if sys.stdout.isatty():
            print(printable(answer.patch))
        else:  # byte for byte, or it would not apply
            sys.stdout.buffer.write(answer.patch.encode(errors="surrogateescape"))
        sys.stdout.flush()
        print(as_text(answer, text_width()), file=sys.stderr)
    raise typer.Exit(answer.status)


COMMANDS = {"scan": scan}
