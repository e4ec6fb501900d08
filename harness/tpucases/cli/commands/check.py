"""`tpucases check`."""

from typing import Annotated

import typer

from .. import options


def check(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A .keras or .h5 file, a SavedModel, or file.py:function.")
    ],
    chip: options.Chip = None,
    batch_size: Annotated[
        int | None, typer.Option(metavar="N", help="The batch on each core. Default: 32, or 2 with --replicas.")
    ] = None,
    step: Annotated[str, typer.Option("--step", metavar="STEP", help="train or predict.")] = "train",
    input_shape: Annotated[
        list[str] | None,
        typer.Option(metavar="SHAPE", help="One example's shape, such as 224,224,3 or 128:int32. Once for each input."),
    ] = None,
    loss: Annotated[str | None, typer.Option(metavar="NAME", help="A Keras loss, in place of the model's.")] = None,
    optimizer: Annotated[
        str | None, typer.Option(metavar="NAME", help="A Keras optimizer, in place of the model's.")
    ] = None,
    max_batch: Annotated[
        bool, typer.Option("--max-batch", help="Also find the largest batch that fits. Implies --bfloat16.")
    ] = False,
    bfloat16: Annotated[bool, typer.Option("--bfloat16", help="Also say what mixed bfloat16 would need.")] = False,
    replicas: Annotated[
        int | None, typer.Option(metavar="N", help="Compile nothing: compare training on N logical CPUs with one.")
    ] = None,
    trust: Annotated[bool, typer.Option("--trust", help="Load the file even if it holds code.")] = False,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="Give up after this long with no progress.")] = 1800,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Do not reuse an earlier answer.")] = False,
    no_compiler: options.NoCompiler = False,
    python: options.Python = None,
    tf: options.Tf = None,
    jax: options.Jax = None,
    pins: options.With = None,
    network: options.Network = False,
    credentials: options.Credentials = False,
    unprotected: options.Unprotected = False,
    as_json: options.Json = False,
) -> None:
    """See whether your model compiles and fits on a TPU, with no TPU.

    A factory's writes go to a scratch layer, and it has no network: to download weights, add --network. If tracing
    finds nothing, the TPU compiler (1.3 GB, x86-64 Linux) is installed and judges too. Exit status: 0 ok or traced,
    1 fails, 2 wrong use, 3 unknown.
    """
    from ...base.terminal import text_width
    from ...model_check.checking import check_model
    from ...model_check.display import as_text
    from ...model_check.request import ModelRequest
    from ...records import to_json
    from ...rehearsal.answer import EXIT_STATUS

    answer = check_model(model, options.request_from({**locals(), "use_cache": not no_cache}, ModelRequest))
    print(to_json(answer).rstrip() if as_json else as_text(answer, text_width()))
    raise typer.Exit(EXIT_STATUS[answer.verdict])


COMMANDS = {"check": check}
