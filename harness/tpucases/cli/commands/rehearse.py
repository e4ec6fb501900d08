"""`tpucases rehearse`."""

from pathlib import Path
from typing import Annotated

import typer

from .. import options


def rehearse(
    script: Annotated[Path, typer.Argument(metavar="SCRIPT", help="A .py or .ipynb file, for TensorFlow or JAX.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- ARGUMENT...]", help="The script's own, after --.")
    ] = None,
    module: Annotated[
        bool, typer.Option("--module", "-m", help="SCRIPT is a module, such as pkg.train, as for python -m.")
    ] = False,
    chip: options.Chip = None,
    cores: options.Cores = None,
    no_compiler: options.NoCompiler = False,
    steps: options.Steps = 3,
    budget: options.Budget = None,
    preempt: options.Preempt = False,
    python: options.Python = None,
    tf: options.Tf = None,
    jax: options.Jax = None,
    pins: options.With = None,
    stand_in: options.StandIn = False,
    maps: options.Maps = None,
    offline: options.Offline = False,
    network: options.Network = False,
    credentials: options.Credentials = False,
    unprotected: options.Unprotected = False,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="Give up after this long with no progress.")] = 1800,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write index.html and rehearsal.json in this folder.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run your own script or notebook on a virtual TPU, and see whether it would run on a real one.

    It runs unchanged and whole, but only its first steps are computed. Its writes go to a scratch layer, and it has no
    network: for data that is elsewhere, add --stand-in or --map. If --cores needs several hosts it runs on all of
    them, and a hang is named. With --preempt it is also killed and started again. If tracing finds nothing, the TPU
    compiler (1.3 GB, x86-64 Linux) is installed and judges too. Exit status: 0 ok or traced, 1 fails, 2 wrong use,
    3 unknown.
    """
    from ...base.files import require_writable
    from ...base.terminal import notice, text_width
    from ...records import to_json
    from ...rehearsal.answer import EXIT_STATUS
    from ...rehearsal.display import as_text, write_page
    from ...rehearsal.rehearsing import rehearse_script
    from ...rehearsal.request import Request

    if out:
        require_writable(out)
    answer = rehearse_script(script, arguments or (), options.request_from(locals(), Request))
    if out:
        write_page(out, answer)
        notice(f"Page: {out / 'index.html'}")
    print(to_json(answer).rstrip() if as_json else as_text(answer, text_width()))
    raise typer.Exit(EXIT_STATUS[answer.verdict])


COMMANDS = {"rehearse": rehearse}
