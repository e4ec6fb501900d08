"""Check a user's own model: compile its step with the real TPU compiler, or train it on several replicas."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from ..base.errors import TpucasesError
from ..base.in_use import holding
from ..base.masking import masked_answer
from ..base.terminal import notice
from ..environments.building import require_intact
from ..environments.compilers import Compiler
from ..frameworks import choose_framework, require_chip, require_recent
from ..in_env.model_check.examples import described
from ..in_env.process.channel import RefusalError
from ..machine import choose_chip
from ..rehearsal.request import Access
from ..rehearsal.scripts import Script, read_script
from ..rehearsal.stages import in_stages
from . import cache
from .display import ModelCheck
from .request import Request, Shape, model_source, parse_shapes

_BATCH, _BATCH_ON_REPLICAS = 32, 2


@holding()
def check(
    model: Any,
    *,
    chip: str | None = None,
    batch_size: int | None = None,
    step: Literal["train", "predict"] | str = "train",
    input_shape: Shape | Sequence[Shape] | None = None,
    data: Any = None,
    loss: str | None = None,
    optimizer: str | None = None,
    max_batch: bool = False,
    bfloat16: bool = False,
    replicas: int | None = None,
    trust: bool = False,
    timeout: float = 1800,
    use_cache: bool = True,
    python: str | os.PathLike[str] | None = None,
    tf: str | None = None,
    jax: str | None = None,
    pins: Sequence[str] = (),
    progress: Callable[[str], None] = notice,
    compiler: bool = True,
    network: bool = False,
    credentials: bool = False,
    unprotected: bool = False,
) -> ModelCheck:
    """Compile a model's step for a TPU chip, with no TPU, and say whether it compiles and fits.

    `ok` means only that this compiler accepted this program. Nothing is executed.

    Args:
        model: a Keras model, or the path of a .keras file, an .h5 file, a SavedModel or "file.py:function".
        chip: v2, v3, v4, v5e (the default), v5p or v6e; for JAX also 7x, 8i or 8t.
        batch_size: the batch on each core. The default is 32, or 2 with `replicas`.
        step: "train" or "predict".
        input_shape: the shape of one example, such as (224, 224, 3) or "128:int32"; a list for several inputs.
        data: a batched dataset, a generator of batches, or arrays as (inputs, labels). Only the shapes and types of
            its examples count. A factory can return it instead, as (model, dataset).
        loss, optimizer: Keras's names, in place of the model's own.
        max_batch: also find the largest batch that fits, and what mixed bfloat16 needs there.
        bfloat16: also say what mixed bfloat16 needs.
        replicas: compile nothing, and compare training on this many logical CPUs with training on one.
        trust: load a file even if it holds code.
        timeout: seconds for each export and each compilation.
        use_cache: reuse the answer for an unchanged file.
        python, tf, jax, pins: what loads a file, as `--python`, `--tf`, `--jax` and `--with` choose it. A file
            that is written for JAX is checked on JAX.
        progress: called with each line of progress.
        compiler: False declares that there is no TPU compiler, as `--no-compiler` does. The best verdict is then
            "traced", and `not_checked` says what that leaves open.
        network, credentials, unprotected: what a factory or a trusted file may reach, as for `rehearse`.

    Raises:
        TpucasesError: the model or an argument cannot be used.
    """
    is_file = isinstance(model, str | os.PathLike)
    if not is_file and not hasattr(model, "train_step"):
        raise TpucasesError(f"check takes a Keras model or a path, not {type(model).__name__}.")
    if not is_file and (python or tf or jax or pins) and not replicas:
        raise TpucasesError("A model in this process is checked with this TensorFlow. Save it to choose another.")
    if not timeout > 0:
        raise TpucasesError("--timeout must be more than 0 seconds.")
    access = Access(network, credentials, unprotected or not is_file)  # a live model's code has run already
    batch = batch_size if batch_size is not None else _BATCH_ON_REPLICAS if replicas else _BATCH
    source, shapes = model_source(model) if is_file else "", parse_shapes(input_shape)
    try:
        examples = None if data is None else described(data)
    except RefusalError as error:
        raise TpucasesError(str(error)) from error
    request = Request(
        source, choose_chip(chip), step, batch, shapes, loss, optimizer, trust, max_batch, bfloat16, replicas, examples
    )
    framework, version = choose_framework(None, {"tf": tf, "jax": jax})
    if is_file and not version:
        framework = (
            read_script(source.rpartition(":")[0]).framework()
            if request.is_factory
            else Script(Path(source), None, "").framework()
        )
    request = msgspec.structs.replace(request, framework=framework.name)
    if not replicas:
        require_recent(framework, framework.oldest_for_check, version, pins)
    interpreter = framework.releases.python(None if python is None else Path(python), version, pins)
    if not replicas:
        require_chip(framework, request.chip, python=interpreter, compiler=compiler)

    def run(found: Compiler | None) -> ModelCheck:
        asked = msgspec.structs.replace(request, compiler=found is not None)
        # A factory may import or read anything, so nothing tells that its model is unchanged.
        keeps = is_file and not (request.is_factory or replicas or (found and found.fake_worker))
        entry = cache.entry_for(asked, interpreter) if keeps else None
        answer = cache.read(entry) if entry and use_cache else None
        if answer is None:
            answer = _answer(model, asked, interpreter, min(timeout, 1e6), progress, use_cache, found, access)
            answer = masked_answer(answer)
            require_intact(interpreter)
            if entry:
                cache.write(entry, answer)
        return answer

    def wants_measuring(answer: ModelCheck) -> bool:
        return (max_batch or bfloat16) and answer.memory.floor_bytes is not None

    def once() -> bool:
        return (request.is_factory or trust) and access.leaves_traces(request.path, interpreter)

    answer = in_stages(run, wants_measuring, framework, interpreter, compiler and not replicas, once, progress)
    assumed = [f"the batch is {batch} per core (--batch-size)"] if batch_size is None else []
    return msgspec.structs.replace(answer, assumed=[*assumed, *answer.assumed])


def _answer(
    model: Any,
    request: Request,
    python: Path,
    timeout: float,
    say: Callable[[str], None],
    use_cache: bool,
    compiler: Compiler | None,
    access: Access,
) -> ModelCheck:
    from . import session
    from .sources import ModelInChild, ModelInProcess

    with tempfile.TemporaryDirectory(prefix="tpucases-") as name:
        scratch = Path(name)
        if request.replicas and not request.model:  # logical CPUs can be made only in a process that has run no op
            model.save(str(scratch / "model.keras"))
            request = msgspec.structs.replace(request, model=str(scratch / "model.keras"), trust=True)
        source = (
            ModelInChild(python, request, timeout, compiler, access, scratch)
            if request.model
            else ModelInProcess(model, request)
        )
        with contextlib.closing(source):
            if request.replicas:
                return session.train_on_replicas(source, request, say)
            return session.compile_step(source, request, scratch, timeout, say, use_cache, compiler)
