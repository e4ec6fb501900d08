"""The runner, which the command and the pytest plugin share: one process for each check."""

import contextlib
import dataclasses
import functools
import os
import re
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import filelock
import msgspec
from packaging.utils import canonicalize_name

from ..base import BrokenEnvironmentError, TpucasesError, notice
from ..base.files import CATALOGUE, PACKAGE
from ..base.masking import masked
from ..catalog import Case, Check
from ..environments.compilers import WarmCompiler, compiler_variables
from ..environments.packages import import_path, installed_packages, package_folder
from ..frameworks import TENSORFLOW, Framework, require_chip
from ..in_env.process.messages import (
    CheckRequest,
    Compared,
    Deadline,
    Described,
    Ended,
    Evidence,
    Loading,
    Note,
    Supervise,
    Watched,
)
from ..machine import Target, topology
from ..processes import SilenceError, Supervisor, broken_environment, import_timeout
from ..processes.variables import check_variables, recorded_variables, variables_named_in
from ..records.error_text import gist, last_words
from ..records.results import Environment, Observation, Outcome, Value
from ..records.verdicts import judge
from .needs import takes_cpu_devices, unmet_need
from .project import project_folders

_CONTROL_SECONDS = 300
_IMPORT_HUNG = "the check's imports did not finish"
_CPU = Target("cpu")


class Runner:
    """Runs checks in one environment, on one device. Use it as a context manager, from any number of threads."""

    environment: Environment

    def __init__(
        self,
        python: Path,
        target: Target = _CPU,
        fork: bool = True,
        framework: Framework = TENSORFLOW,
        project: Callable[[], Sequence[Path]] = project_folders,
    ) -> None:
        """`project` gives the folders from which the user's own cases import."""
        self._project = functools.cache(project)
        self._lent = functools.cache(self._lend)
        self._python, self._target, self._framework = python, target, framework
        self._may_fork = fork and sys.platform == "linux"
        self._supervisor: Supervisor | None = None
        self._compiler: WarmCompiler | None = None
        self._starting = threading.Lock()
        self._installed: dict[str, str] = {}
        self._folders = {str(PACKAGE): "<tpucases>", "/tmp/libtpu_lockfile": "<tmp>/libtpu_lockfile"}
        on_its_chip = (target.device, target.tpu) == ("tpu", "local")
        folder = package_folder(import_path(python), "libtpu") if on_its_chip else None
        self._libtpu = folder / "libtpu.so" if folder else None

    def __enter__(self) -> "Runner":
        try:
            self._start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._close_supervisor()
        compiler, self._compiler = self._compiler, None
        if compiler is not None:
            compiler.close()

    def _close_supervisor(self) -> None:
        supervisor, self._supervisor = self._supervisor, None
        if supervisor is not None:
            supervisor.close()

    def version_of(self, package: str) -> str | None:
        return self._installed.get(canonicalize_name(package))

    def run(self, case: Case, check: Check) -> Outcome:
        if reason := unmet_need(case, self.environment, self._installed, self._target.compiler):
            return judge(case.symptom, check, Observation(ending="skipped", reason=reason))
        lent = {name: self._lent(name) for name in self._framework.lent if name in case.rig_calls}
        if failure := next((one for one in lent.values() if isinstance(one, TpucasesError)), None):
            reason = _scrubber({})(f"It needs a second environment. {failure}")
            return judge(case.symptom, check, Observation(ending="error", reason=reason))
        project = [] if case.path.is_relative_to(CATALOGUE) else [os.path.abspath(one) for one in self._project()]
        started = time.monotonic()
        watched = self._watch_check(case, check, {name: str(path) for name, path in lent.items()}, project)
        seconds = time.monotonic() - started
        scrub = _scrubber({**dict.fromkeys(project, "<project>"), **self._folders, str(case.path.parent): "<cases>"})
        # What is kept has its secrets masked, but the verdict is on what really happened.
        kept = _observation(watched, seconds, lambda text: scrub(masked(text)))
        whole = _observation(watched, seconds, scrub)
        outcome = judge(case.symptom, check, kept)
        true = outcome if kept == whole else judge(case.symptom, check, whole)
        return outcome if true.verdict == outcome.verdict else Outcome(true.verdict, masked(true.seen), kept)

    def _watch_check(self, case: Case, check: Check, lent: dict[str, str], project: list[str]) -> Watched:
        on_device = case.uses_device and not takes_cpu_devices(case, self.environment, self._installed)
        target = self._target if on_device else _CPU
        asked_for = variables_named_in(case.source, uses_network="network" in case.needs)
        request = CheckRequest(
            path=str(case.path),
            check=check,
            timeout=case.timeout,
            symptom=case.symptom.match,
            env={**asked_for, **case.env},
            fresh=self._framework.needs_fresh_interpreter(case.env),
            isolate="network" not in case.needs,
            libtpu_lock="libtpu-lock" in case.needs,
            measures_memory=case.symptom.kind == "memory",
            lent=lent,
            project=project,
        )
        watched = self._watch(request, target)
        on_host = check == "broken" and case.symptom.kind in ("warning", "memory")  # its log, and its memory
        if on_host and target.device in ("tpu", "virtual-tpu") and Evidence(self.environment.evidence) in watched.told:
            watched.told.append(Evidence("cpu"))
        if asked_for:
            watched.told.append(Note(f"From the shell, it was given {', '.join(asked_for)}."))
        return watched

    @property
    def _on_hardware(self) -> bool:
        return self._target.device in ("tpu", "gpu")

    def _lend(self, name: str) -> Path | TpucasesError:
        """A TPU VM may have no route to a package index. That is one case's error, and the others still run."""
        try:
            path = self._framework.lent[name](".".join(self.environment.python.split(".")[:2]))
        except TpucasesError as error:
            return error
        packages = next(folder for folder in path.parents if folder.name == "site-packages")
        self._folders[str(packages)] = f"<{name.replace('_', '-')}>"
        return path

    def _start(self) -> None:
        try:
            require_chip(self._framework, self._target.chip, python=self._python)
            if self._target.device == "virtual-tpu":
                self._prepare_virtual_tpu()
            self._run_control(self._target)
        except TpucasesError as error:
            if not self._target.why or self._target.device in ("cpu", "virtual-tpu"):
                raise
            notice(f"--device=auto {self._target.why}, but cannot use it, and chose cpu instead. {error}")
            self.close()
            self._target = dataclasses.replace(_CPU, compiler=self._target.compiler)
            self._run_control(_CPU)

    def _prepare_virtual_tpu(self) -> None:
        """A release that cannot drive it is refused before the compiler is downloaded."""
        self._run_control(_CPU)
        if refusal := self._framework.oldest_for_virtual_tpu.refusal(self.environment.version):
            raise BrokenEnvironmentError(refusal)
        if self._target.compiler and not self._framework.with_libtpu:
            self._compiler = WarmCompiler(self._framework.compiler(self._python))

    def _in_place_of_libtpu(self, target: Target) -> Literal["", "none", "stand-in"]:
        is_fake = target.device == "virtual-tpu" and self._compiler and self._compiler.is_fake
        return "none" if target.only_traces else "stand-in" if is_fake else ""

    def _run_control(self, target: Target) -> None:
        """Show that plain work succeeds, so that a broken environment is never taken for fifty failing cases."""
        watched = self._watch(CheckRequest(timeout=_CONTROL_SECONDS), target)
        ended, found = watched.ended, next((one for one in watched.told if isinstance(one, Described)), None)
        if ended.ending == "error" and watched.told:
            raise BrokenEnvironmentError(f"--device={target.device}: {ended.reason}")
        if ended.ending != "returned" and target.device == "tpu-compiler" and found:
            raise BrokenEnvironmentError(
                f"--device=tpu-compiler: {self._python} cannot compile even `x + 1` for a TPU, so no result would "
                f"mean anything. It needs tensorflow-tpu, libtpu and JAX of one time: leave out --python and --with. "
                f"It said: {gist(ended.message or watched.output[-400:])}"
            )
        if ended.ending != "returned" or found is None:
            hung = ended.ending == "error" and ended.reason.startswith(_IMPORT_HUNG)
            raise broken_environment(self._python, ended.traceback or watched.output, self._framework.title, hung)
        self._installed = {**installed_packages(found.path), **found.versions}
        self._folders.update({entry: "<python>" for entry in found.path if os.path.isabs(entry)})
        recorded = [name for name in self._framework.recorded_packages if name != "libtpu" or not target.only_traces]
        self.environment = Environment.of(
            self._framework.name,
            found.versions[self._framework.name],
            keras=self._installed.get("keras"),
            python=found.python,
            device=target.device,
            chip=target.chip,
            cores=target.cores,
            compiler=self._in_place_of_libtpu(target),
            platform=found.platform,
            packages={name: v for name in recorded if (v := self._installed.get(name))},
            variables={
                name: _scrubber({})(masked(value)) for name, value in recorded_variables(self._on_hardware).items()
            },
        )

    def _watch(self, request: CheckRequest, target: Target) -> Watched:
        on_tpu = target.device == "tpu"
        name, options = topology(target.chip, target.cores) if target.chip and not on_tpu else ("", {})
        request = dataclasses.replace(
            request,
            import_timeout=import_timeout(),
            framework=self._framework.name,
            device=target.device,
            tpu=target.tpu,
            cores=target.cores,
            topology=name,
            topology_options=options,
            compiler=self._compiler.address if self._compiler else "",
            without_libtpu=bool(self._in_place_of_libtpu(target)),
            env={**self._framework.device_variables(target, self._libtpu), **request.env},
            isolate=request.isolate and not on_tpu,  # a TPU is reached through the real network
        )
        with self._starting:
            supervisor = self._running_supervisor()
        with tpu_turn() if on_tpu or request.libtpu_lock else contextlib.nullcontext():
            watched = supervisor.run(request)
        if watched is None:
            with self._starting:
                if self._supervisor is supervisor:
                    self._close_supervisor()
            return Watched(Ended("error", "the supervising process was killed while this check ran"))
        if not any(isinstance(one, Deadline) for one in watched.told):
            what = _IMPORT_HUNG if watched.ended.ending == "hang" else "the check's process did not start"
            watched.ended = Ended("error", f"{what}: {' '.join(last_words(watched.output).split())[-600:]}")
        return watched

    def _running_supervisor(self) -> Supervisor:
        if self._supervisor is None:
            # CUDA and a started libtpu do not survive a fork.
            fork = self._may_fork and self._target.device in ("cpu", "virtual-tpu", "tpu-compiler")
            env = check_variables(self._on_hardware)
            if self._target.device == "tpu-compiler":
                env.update(compiler_variables(Path(".")))  # libtpu's logs go to each check's scratch folder
            env.update(self._framework.device_variables(_CPU, None) if fork else {})
            self._supervisor = Supervisor(self._python, env)
            self._folders[str(self._supervisor.scratch)] = "<scratch>"
            try:
                self._supervisor.ask(Supervise(self._framework.name, fork), import_timeout())
            except SilenceError as silence:
                hung = silence.status is None
                raise broken_environment(self._python, silence.output, self._framework.title, hung) from None
        return self._supervisor


def tpu_turn() -> filelock.BaseFileLock:
    """libtpu admits one process a host, so TPU checks take turns, whatever `-n` says."""
    return filelock.FileLock(Path(tempfile.gettempdir()) / f"tpucases-tpu-{os.getuid()}.lock")


def _observation(watched: Watched, seconds: float, scrub: Callable[[str], str]) -> Observation:
    ended, told = watched.ended, watched.told
    return msgspec.structs.replace(
        msgspec.convert(vars(ended), Observation),
        reason=scrub(ended.reason),
        message=scrub(ended.message),
        traceback=scrub(ended.traceback),
        output=scrub(watched.output),
        evidence=next((one.where for one in reversed(told) if isinstance(one, Evidence)), "none"),
        while_loading=next((one.active for one in reversed(told) if isinstance(one, Loading)), False),
        values=[
            Value(scrub(one.actual)[:200], scrub(one.expected)[:200], one.agrees)
            for one in told
            if isinstance(one, Compared)
        ],
        notes=list(dict.fromkeys(scrub(one.text) for one in told if isinstance(one, Note))),
        seconds=round(seconds, 3),
    )


def _scrubber(folders: Mapping[str, str]) -> Callable[[str], str]:
    """Results get shared, so this function gives a label in place of each folder, the home and the host name."""
    labels = {path: label for path, label in {str(Path.home()): "~", **folders}.items() if len(path) > 1}
    paths = re.compile("(?:" + "|".join(map(re.escape, sorted(labels, key=len, reverse=True))) + r")(?![\w-])")
    # Only as an address or in a resource name: a short host name may also be an ordinary word.
    host = re.compile(rf"(?<![\w.-]){re.escape(socket.gethostname())}(?=:\d|[-_][0-9a-f]{{6}})")
    check_folder = re.compile(r"<scratch>/check-\w+(/tmp)?")

    def scrub(text: str) -> str:
        text = paths.sub(lambda found: labels[found[0]], text)
        return host.sub("localhost", check_folder.sub("<scratch>", text))

    return scrub
