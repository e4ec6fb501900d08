"""Scan a user's code for the names that a release lacks."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from ..base import TpucasesError, notice
from ..base.holds import holding
from ..catalog import explaining
from ..frameworks import FRAMEWORKS, JAX, TENSORFLOW, Framework
from . import targets
from .answer import Guarded, Missing, Unread
from .display import Scan
from .judging import Demands, demands_by_framework
from .project import File, no_collections, read_project
from .table import releases_of
from .targets import Target

_SHOWN = 3  # of the names that could not be checked


@holding()
def scan(
    *paths: str | os.PathLike[str],
    tf: str | None = None,
    jax: str | None = None,
    python: str | os.PathLike[str] | None = None,
    pins: Sequence[str] = (),
    progress: Callable[[str], None] = notice,
) -> Scan:
    """List each name of TensorFlow, Keras, tensorflow-addons and JAX that this code uses and a release lacks.

    Nothing is run. The result has `missing`, `all_names_exist_on`, `tf_keras_serves` and `unread`, and prints as
    `tpucases scan` does.

    Args:
        paths: scripts, notebooks and folders. Your own modules that they import are scanned too.
        tf, jax: the version to check against. With neither, each framework's default.
        python: an existing environment to check against instead.
        pins: extra requirements for the environment of `tf` or `jax`, such as "keras==3.8.0".
        progress: called with each line of progress.

    Raises:
        TpucasesError: a path is not there, a folder holds no code, or the release cannot be built or asked.
    """
    if not paths:
        raise TpucasesError("Name a script, a notebook or a folder to scan.")
    if python and (tf or jax or pins):
        raise TpucasesError("--python names an existing environment, so it cannot go with --tf, --jax or --with.")
    if pins and bool(tf) == bool(jax):
        raise TpucasesError("--with adds to one environment. Name it with either --tf or --jax.")
    files = read_project([Path(os.path.expanduser(path)) for path in paths], progress)
    if python:
        return _scan_files(files, _in_environment(TENSORFLOW.releases.python(Path(python)), progress), {})
    asked = {one.name: version for one, version in [(TENSORFLOW, tf), (JAX, jax)] if version}
    chosen = {name: targets.of_version(FRAMEWORKS[name], version, pins, progress) for name, version in asked.items()}

    def target_for(framework: Framework) -> Target | str:
        if not asked:
            return targets.of_version(framework, None, (), progress)
        return chosen.get(framework.name, f"--{framework.releases.flag} was not given")

    return _scan_files(files, target_for, asked)


def missing_in(script: Path, python: Path, path: list[str], say: Callable[[str], None]) -> list[Missing]:
    """What this environment lacks. Files are named from the script's folder."""
    files = read_project([script], say)
    for file in files:
        file.path = Path(os.path.relpath(file.path, script.parent))
    return _scan_files(files, _in_environment(python, say, path), {}).missing


def _in_environment(
    python: Path, say: Callable[[str], None], path: list[str] | None = None
) -> Callable[[Framework], Target | str]:
    return lambda framework: targets.of_environment(framework, python, say, path) or f"{python} does not have it"


@no_collections()
def _scan_files(
    files: Sequence[File], target_for: Callable[[Framework], Target | str], asked: Mapping[str, str]
) -> Scan:
    """`target_for` gives a framework's release, or the reason why there is none."""
    notes: list[str] = []
    if os.environ.get("TF_USE_LEGACY_KERAS") in ("1", "true", "True"):
        for file in files:
            file.group.legacy_keras = True
    demands = {name: Demands() for name in asked} | demands_by_framework(files, asked)
    found: list[Missing | Guarded] = []
    against: dict[str, str] = {}
    names_checked, tf_keras_serves = 0, None
    for name, of_framework in demands.items():
        if isinstance(target := target_for(FRAMEWORKS[name]), str):
            notes.append(f"The names of {FRAMEWORKS[name].title} were not checked, as {target}.")
            continue
        found += (judged := list(of_framework.judged(target)))
        checked, beyond = of_framework.coverage(target)
        against[name], names_checked = target(False).release.version, names_checked + len(checked)
        notes += _notes(of_framework, target, beyond)
        if any(isinstance(one, Missing) for one in judged) and target(False).has_package("tf_keras"):
            tf_keras_serves = of_framework.are_met(target, with_tf_keras=True)
    order = {str(file.path): index for index, file in enumerate(files)}
    found.sort(key=lambda one: (order[one.file], one.cell or 0, one.line, one.column))
    missing = [one for one in found if isinstance(one, Missing)]
    served = {name: _serving(name, of_framework) for name, of_framework in demands.items()}
    return Scan(
        missing=missing,
        all_names_exist_on={name: [one for one in by if by[one]] for name, by in served.items()},
        also_on_earlier={name: [one for one in by if not by[one]] for name, by in served.items()},
        rehearse=list(_commands(files, served, against, missing, bool(tf_keras_serves))),
        tf_keras_serves=tf_keras_serves,
        guarded=[one for one in found if isinstance(one, Guarded)],
        unread=[
            Unread(one.reason, str(file.path), one.line, one.column, one.cell) for file in files for one in file.faults
        ],
        checked_against=against,
        files=sum(bool(file.programs) or not file.faults for file in files),
        names_checked=names_checked,
        notes=notes,
    )


def _serving(framework: str, demands: Demands) -> dict[str, bool]:
    """The recorded versions that have every name, and whether each has a baseline."""
    return {
        names.release.version: names.release.has_baseline
        for names in releases_of(framework)
        if demands.are_met(targets.of_recorded(names))
    }


def _commands(
    files: Sequence[File],
    served: Mapping[str, Mapping[str, bool]],
    against: Mapping[str, str],
    missing: Sequence[Missing],
    with_tf_keras: bool,
) -> Iterator[str]:
    is_one_program = len(files[0].group.files) == len(files) and (
        len(files) == 1 or [one for one in files if one.is_given] == [files[0]]
    )
    script = shlex.quote(os.path.join(".", path) if (path := str(files[0].path)).startswith("-") else path)
    rehearse = f"tpucases rehearse {script if is_one_program else 'SCRIPT'}"
    for name, version in against.items():
        framework = FRAMEWORKS[name]
        recent = [one for one in served[name] if not framework.oldest_for_virtual_tpu.refusal(one)]
        will_do = not framework.oldest_for_virtual_tpu.refusal(version) and all(
            one.framework != name for one in missing
        )
        if best := version if will_do else "".join(recent[-1:]):
            yield f"{rehearse} --{framework.releases.flag} {best}"
    if with_tf_keras:
        yield f"TF_USE_LEGACY_KERAS=1 {rehearse} --tf {against['tensorflow']}"


def _notes(demands: Demands, target: Target, beyond: set[str]) -> Iterator[str]:
    release = target(False).release
    if any(target(demand.group.legacy_keras).release.legacy_keras for demand in demands.uses):
        yield "`tf.keras` was taken as tf-keras where TF_USE_LEGACY_KERAS is set."
    absent = {root for name in beyond if not target(False).has_package(root := name.partition(".")[0])}
    if absent:
        title = FRAMEWORKS[release.framework].title
        yield f"Not checked, as the environment of {title} {release.version} has none: {', '.join(sorted(absent))}."
    if inside := sorted(name for name in beyond if name.partition(".")[0] not in absent):
        more = f" and {len(inside) - _SHOWN} more" if len(inside) > _SHOWN else ""
        yield f"Not checked beyond a private module or an object: {', '.join(inside[:_SHOWN])}{more}."
    if any(
        keyword == "lr" and re.search(r"(?<!addons)\.optimizers\.(?!legacy)", name)
        for name, keyword in demands.keywords()
    ):
        case = explaining("lr-keyword").id
        yield f"From TensorFlow 2.11 on, an optimizer that accepts `lr=` ignores it, in tf-keras too: see {case}."
