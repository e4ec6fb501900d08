"""Run a user's script on the virtual TPU."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from ..base import TpucasesError, notice
from ..base.in_use import holding
from ..base.masking import masked_answer, remember_arguments
from ..base.progress import working
from ..environments.building import require_intact
from ..environments.compilers import Compiler, WarmCompiler, compiler_variables
from ..frameworks import FRAMEWORKS, Framework, choose_framework, require_chip, require_recent, require_recent_on
from ..in_env.process.messages import VirtualSlice
from ..in_env.rehearsal.messages import RehearsalRequest, ScriptEnded
from ..in_env.virtual_tpu.limits import host_allowance
from ..machine import choose_target, topology
from ..processes import Child, SilenceError
from ..scanning.result import Missing
from .display import Rehearsal
from .findings import Finding
from .judging import Judge
from .maps import Maps, resolved
from .memory import unmeasured
from .missing_names import scanned, with_missing
from .output import OtherOutput
from .request import Access, raise_if_refused
from .scripts import Script, read_script
from .stages import in_stages

DEFAULT_STEPS = 3


@holding()
def rehearse(
    path: str | os.PathLike[str],
    arguments: Sequence[str] = (),
    *,
    chip: str | None = None,
    cores: int | None = None,
    steps: int = DEFAULT_STEPS,
    python: str | os.PathLike[str] | None = None,
    tf: str | None = None,
    jax: str | None = None,
    pins: Sequence[str] = (),
    network: bool = False,
    unprotected: bool = False,
    timeout: float = 1800,
    progress: Callable[[str], None] = notice,
    compiler: bool = True,
    stand_in: bool = False,
    maps: Maps | None = None,
    credentials: bool = False,
) -> Rehearsal:
    """Run a script or a notebook, unchanged, on a virtual TPU, and say whether it would run on a real one.

    The result has a `verdict` ("ok", "traced", "fails" or "unknown"), `findings`, `programs`, `warnings`,
    `stand_ins` and `missing`, the names that the framework's version lacks.

    Args:
        path: a .py or .ipynb file, for TensorFlow or JAX.
        arguments: the script's own.
        chip: v2, v3, v4, v5e (the default), v5p or v6e; for JAX also 7x, 8i or 8t.
        cores: how many the script sees. The default is 8.
        steps: how many steps each `fit` and each training loop runs at least.
        python, tf, jax, pins: the environment, as `--python`, `--tf`, `--jax` and `--with` choose it.
        network: allow downloads.
        unprotected: run even where this host cannot keep the script's writes and connections in.
        timeout: seconds for which the script may give no sign of progress.
        progress: called with each line of progress, each finding, and each line that the script prints.
        compiler: False declares that there is no TPU compiler, as `--no-compiler` does. The best verdict is then
            "traced", and `not_checked` says what that leaves open.
        stand_in: make up the data and weights that are out of reach.
        maps: for a bucket or a folder that the script reads, the folder here that is served in its place.
        credentials: with `network`, let the script use your cloud credentials, and so change your buckets.

    Raises:
        TpucasesError: the file or an argument cannot be used, the framework is too old for the virtual TPU, or this
            machine cannot run the rehearsal safely.
    """
    if steps < 1 or not timeout > 0:
        raise TpucasesError("--steps must be 1 or more, and --timeout more than 0 seconds.")
    access, arguments = Access(network, credentials, unprotected), list(map(str, arguments))
    remember_arguments(arguments)
    script = read_script(path)
    served = resolved(maps or {}, Path.cwd() if script.cells is None else script.path.parent)
    # Any host can run the open stages. Whether it can have the compiler is asked after them.
    target = choose_target("virtual-tpu", chip=chip, cores=cores, compiler=False)
    framework, version = choose_framework(None, {"tf": tf, "jax": jax})
    named = framework if version else script.named_framework()
    framework = named or framework
    require_recent(framework, framework.oldest_for_virtual_tpu, version, pins)
    interpreter = framework.releases.python(None if python is None else Path(python), version, pins)
    require_chip(framework, target.chip, python=interpreter, compiler=compiler)
    request = RehearsalRequest(
        path=str(script.path),
        cells=script.cells,
        arguments=arguments,
        frameworks=list(FRAMEWORKS),
        chip=target.chip,
        steps=steps,
        network=network,
        protected=not unprotected,
        host_bytes=int(host_allowance()),
        slice=VirtualSlice(target.cores, *topology(target.chip, target.cores), compiler=""),
        core_bytes=unmeasured(target.chip).limit_bytes,
        framework=named.name if named else "",
        stand_in=stand_in,
        maps=served,
        hidden=access.hidden_files(),
    )
    found = _try_environment(interpreter, access, request, [named] if named else list(FRAMEWORKS.values()), timeout)
    scan = functools.cache(lambda: scanned(script.path, interpreter, found, progress) if found else [])
    answer = in_stages(
        lambda installed: _run(interpreter, access, request, installed, scan, timeout, progress),
        lambda answer: bool(answer.programs) and not answer.findings,
        framework,
        interpreter,
        compiler,
        lambda: access.leaves_traces(script.path, interpreter),
        progress,
    )
    require_intact(interpreter)
    if answer.reason and answer.traceback:
        withheld = access.withheld_in(f"{answer.traceback}\n{script.text}")
        answer = msgspec.structs.replace(answer, reason=answer.reason + withheld)
    return masked_answer(_with_sources(answer, script))


def _with_sources(answer: Rehearsal, script: Script) -> Rehearsal:
    def quoted(one: Finding) -> Finding:
        source = script.source_at(one.file, one.line, one.cell) if one.file and one.line else None
        return msgspec.structs.replace(one, source=source)

    findings, warnings = (list(map(quoted, found)) for found in (answer.findings, answer.warnings))
    return msgspec.structs.replace(answer, findings=findings, warnings=warnings)


def _run(
    python: Path,
    access: Access,
    request: RehearsalRequest,
    compiler: Compiler | None,
    scan: Callable[[], list[Missing]],
    timeout: float,
    say: Callable[[str], None],
) -> Rehearsal:
    with contextlib.ExitStack() as stack:
        if compiler:
            address = stack.enter_context(WarmCompiler(compiler)).address
            request = dataclasses.replace(
                request,
                slice=dataclasses.replace(request.slice, compiler=address),
                shared=[os.path.dirname(address)],
                libtpu=str(compiler.libtpu or ""),
                libtpu_variables=compiler_variables(Path("disabled")),
            )
        judge, without = Judge(request, say), "" if compiler else ", without the TPU compiler"
        stack.enter_context(
            working(say, f"Rehearsing {os.path.basename(request.path)} on a virtual TPU {request.chip}{without}")
        )
        child = stack.enter_context(Child(python, "rehearsal.script", access.variables(), in_scratch=False))
        child.tell(request)
        missing = scan()  # while the script imports its framework, and before it is heard
        message, output = None, OtherOutput(child.new_output, say)
        try:
            while not isinstance(message, ScriptEnded):
                message = child.hear(timeout, output.show_new)
                raise_if_refused(message)
                judge.hear(message)
        except SilenceError as silence:
            judge.doubt(silence.described("The script", timeout))
        output.show_rest()
    return with_missing(judge.answer(), missing, judge.stopped_at)


def _try_environment(
    python: Path, access: Access, request: RehearsalRequest, frameworks: list[Framework], timeout: float
) -> list[str] | None:
    """Its import path. With no answer, the script's own process tries again, and reports its end."""
    with (
        Child(python, "rehearsal.protection", access.variables(), in_scratch=False, timeout=timeout) as trial,
        contextlib.suppress(SilenceError),
    ):
        described = trial.ask(request.protection, timeout)
        raise_if_refused(described)
        require_recent_on(described.path, frameworks)
        return list(described.path)
    return None
