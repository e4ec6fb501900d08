"""`check`: judge the steps of a user's model, or train it on several replicas."""

import dataclasses
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from ..base.errors import TpucasesError
from ..base.in_use import holding
from ..base.masking import masked_answer
from ..environments.building import require_intact
from ..environments.compilers import Compiler
from ..frameworks import choose_framework, require_chip, require_recent
from ..in_env.model_check.messages import TryReplicas, TryStep
from ..in_env.versions import TENSORFLOW_FOR_VIRTUAL_TPU
from ..machine import choose_chip
from ..rehearsal.answer import NOT_CHECKED
from ..rehearsal.findings import Finding
from ..rehearsal.process import orders_for, trace_then_compile, with_compiler
from ..rehearsal.scripts import Script, read_script
from . import cache, replicas
from .answer import Bfloat16, ModelCheck
from .attempts import Attempt, attempts
from .request import ModelRequest, model_for
from .search import largest_batch

Try = Callable[[TryStep | TryReplicas], Attempt]


def check(model: Any, **options: Any) -> ModelCheck:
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
        timeout: seconds for which it may give no sign of progress. The default is 1800.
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
    return check_model(model, ModelRequest(**options))


@holding()
def check_model(given: Any, request: ModelRequest) -> ModelCheck:
    request = dataclasses.replace(request, chip=choose_chip(request.chip))
    if isinstance(given, str | os.PathLike):
        return _check(given, None, request)
    if not hasattr(given, "train_step"):
        raise TpucasesError(f"check takes a Keras model or a path, not {type(given).__name__}.")
    if request.replicas:  # logical CPUs can be made only in a process that has run no op
        with tempfile.TemporaryDirectory(prefix="tpucases-") as folder:
            given.save(saved := os.path.join(folder, "model.keras"))
            # Its code has run already, and unprotected.
            return _check(saved, None, dataclasses.replace(request, trust=True, unprotected=True))
    if request.python or request.tf or request.jax or request.pins:
        raise TpucasesError("A model in this process is checked with this TensorFlow. Save it to choose another.")
    return _check(None, given, request)


def _check(file: str | os.PathLike[str] | None, live: Any, request: ModelRequest) -> ModelCheck:
    model = model_for(file, request)
    path = Path(model.path or "the model").absolute()
    framework, version = choose_framework(None, {"tf": request.tf, "jax": request.jax})
    script = read_script(path) if model.function else Script(path, None, "")  # its secrets are masked from here on
    if model.path and not version:
        framework = script.framework()
    if not request.replicas:
        require_recent(framework, framework.oldest_for_check, version, request.pins)
    python = framework.releases.python(None if request.python is None else Path(request.python), version, request.pins)
    orders = orders_for(path, request, Path.cwd(), framework=framework.name)
    if request.replicas:  # that training is real, and on the CPU, so no framework is hooked
        orders.frameworks, request = [], dataclasses.replace(request, compiler=False)
    else:
        require_chip(framework, orders.chip, python=python, compiler=request.compiler)
    orders.protected &= bool(model.function or model.trust)  # any other file holds no code

    def run(compiler: Compiler | None) -> ModelCheck:
        # A factory may import or read anything, so nothing tells that its model is unchanged.
        keeps = model.path and not (model.function or request.replicas or (compiler and compiler.fake_worker))
        entry = cache.entry_for(model, request, framework.name, python, bool(compiler)) if keeps else None
        if entry and request.use_cache and (kept := cache.read(entry)):
            return kept
        with (
            with_compiler(orders, compiler, request.use_cache) as given,
            attempts(model, live, request, python, given) as attempt,
        ):
            first, more = _on_replicas(attempt, request) if request.replicas else _on_a_tpu(attempt, request, compiler)
        answer = ModelCheck(
            **{name: getattr(first, name) for name in ("verdict", "findings", "memory", "reason", "warnings")},
            model=path.name + (model.function and f":{model.function}"),
            step=request.step,
            chip=orders.chip,
            batch_size=request.batch,
            inputs=[(shape, dtype) for shape, dtype in first.tried.inputs],
            assumed=first.tried.assumed,
            **{**first.tried.versions, **more},
        )
        answer = masked_answer(answer)
        require_intact(python)
        if entry:
            cache.write(entry, answer)
        return answer

    def wants_measuring(answer: ModelCheck) -> bool:
        return (request.max_batch or request.bfloat16) and answer.memory.floor_bytes is not None

    answer = trace_then_compile(run, wants_measuring, request, path, framework, python)
    assumed = [f"the batch is {request.batch} per core (--batch-size)"] if request.batch_size is None else []
    return msgspec.structs.replace(answer, assumed=[*assumed, *answer.assumed])


def _on_a_tpu(attempt: Try, request: ModelRequest, compiler: Compiler | None) -> tuple[Attempt, dict[str, Any]]:
    """The attempt at the user's own batch, and the answer's other fields."""
    batch = request.batch
    first = attempt(TryStep(batch))
    steps = [request.step] if first.tried.versions else []
    # Where ops were refused, the validation step may have others, and one run is to list them all.
    if first.tried.has_validation and first.verdict != "unknown" and all(one.op for one in first.findings):
        first, steps = _with_validation(first, attempt(TryStep(batch, validation=True))), [*steps, "validation"]
    if compiler is None:
        asked = "--max-batch" if request.max_batch else "--bfloat16" if request.bfloat16 else ""
        also = asked and f" {asked} has no answer either, since only the compiler measures memory."
        return first, {"steps": steps, "evidence": "tpu-trace", "not_checked": NOT_CHECKED + also}
    version = first.tried.versions.get("tensorflow")
    is_old = version and TENSORFLOW_FOR_VIRTUAL_TPU.refusal(version)
    if is_old and first.findings and not any(one.case for one in first.findings):
        doubt = f"The program was refused, perhaps only for how this release exports it. {first.findings[0].message}"
        first = dataclasses.replace(first, verdict="unknown", findings=[], reason=doubt)
    needed, search, bfloat16 = first.memory.needed_bytes, None, None
    if needed is not None and request.max_batch:
        search = largest_batch(lambda size: attempt(TryStep(size)), batch, first)
        batch, needed = (search.fits, search.needed_bytes) if search.fits else (batch, needed)
    if needed is not None and (request.bfloat16 or request.max_batch):
        mixed = attempt(TryStep(batch, bfloat16=True))
        reason = mixed.reason or next((found.message for found in mixed.findings if not mixed.too_large), None)
        bfloat16 = Bfloat16(batch, mixed.verdict, mixed.memory.needed_bytes, needed, reason)
    return first, {"steps": steps, "max_batch": search, "bfloat16": bfloat16}


def _with_validation(training: Attempt, validation: Attempt) -> Attempt:
    """The memory is the training step's, unless only the validation step fails."""

    def both(earlier: list[Finding], later: list[Finding]) -> list[Finding]:
        known = {(one.case, one.op, one.layer) for one in earlier}
        new = [one for one in later if (one.case, one.op, one.layer) not in known]
        return [
            *earlier,
            *(msgspec.structs.replace(one, message=f"In the validation step: {one.message}") for one in new),
        ]

    deciding = validation if training.verdict != "fails" and validation.verdict in ("fails", "unknown") else training
    return dataclasses.replace(
        deciding,
        findings=both(training.findings, validation.findings),
        warnings=both(training.warnings, validation.warnings),
        tried=training.tried,
    )


def _on_replicas(attempt: Try, request: ModelRequest) -> tuple[Attempt, dict[str, Any]]:
    trained = attempt(TryReplicas(request.batch, request.replicas or 0))
    if trial := trained.tried.trial:
        verdict, findings, reason = replicas.judge(trial)
        trained = dataclasses.replace(trained, verdict=verdict, findings=findings, reason=reason)
    return trained, {"evidence": "cpu", "replicas": trial}
