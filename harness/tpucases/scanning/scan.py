"""Scan a user's code for the names that a release lacks."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..base import TpucasesError, notice
from ..base.files import shown_name
from ..base.in_use import holding
from ..environments.packages import import_path
from ..frameworks import FRAMEWORKS, JAX, TENSORFLOW, Framework
from .conclusions import caveats, port_check, rehearse_commands, releases_that_serve
from .dropped import Versions, dropped_in, installed, pinned
from .judging import Demands, Judge
from .releases import targets
from .releases.targets import Target
from .result import Guarded, Missing, Scan
from .source.files import File
from .source.project import Project, no_collections
from .workers import Each


class _Against(NamedTuple):
    chosen: Mapping[str, Target]  # by framework
    libraries: Versions
    why_not: Callable[[Framework], str]  # a framework is not among the chosen
    asked: Sequence[str] = ()  # these are in the answer even if the code does not use them


def scan(
    *paths: str | os.PathLike[str],
    tf: str | None = None,
    jax: str | None = None,
    python: str | os.PathLike[str] | None = None,
    pins: Sequence[str] = (),
    fix: bool = False,
    diff: bool = False,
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
        fix: rewrite what has one safe answer, in the files at `paths`. `fixed` lists it, and `missing` what is left.
        diff: the same, but write nothing. `patch` holds the changes.
        progress: called with each line of progress.

    Raises:
        TpucasesError: a path is not there, a folder holds no code, or the release cannot be built or asked.
    """
    return scan_with(Each(progress), paths, tf, jax, python, pins, fix, diff)


@holding()
@no_collections()
def scan_with(
    each: Each,
    paths: Sequence[str | os.PathLike[str]],
    tf: str | None,
    jax: str | None,
    python: str | os.PathLike[str] | None,
    pins: Sequence[str],
    fix: bool,
    diff: bool,
) -> Scan:
    if not paths:
        raise TpucasesError("Name a script, a notebook or a folder to scan.")
    if fix and diff:
        raise TpucasesError("--fix writes the changes and --diff only prints them. Give one of the two.")
    if python and (tf or jax or pins):
        raise TpucasesError("--python names an existing environment, so it cannot go with --tf, --jax or --with.")
    libraries, pins = pinned(pins)
    if pins and bool(tf) == bool(jax):
        raise TpucasesError("--with adds to one environment. Name it with either --tf or --jax.")
    project = Project([Path(os.path.expanduser(path)) for path in paths], each)
    if python:
        interpreter = TENSORFLOW.releases.python(Path(python))
        against = _installed(interpreter, import_path(interpreter), each.say)
    else:
        asked = {one.name: version for one, version in [(TENSORFLOW, tf), (JAX, jax)] if version}
        chosen = {
            name: targets.of_version(framework, asked.get(name), pins, each.say)
            for name, framework in FRAMEWORKS.items()
            if name in asked or not asked
        }
        against = _Against(chosen, libraries, lambda one: f"--{one.releases.flag} was not given", list(asked))
    if not (fix or diff):
        project.read_all()
        return _scan_files(project.files, against)
    from .fixing.fixing import Fixing  # a plain scan need not wait for it

    fixing = Fixing(project, against.chosen, against.libraries, writes=fix)
    fixing.run()
    answer, patch = _scan_files(project.files, against), fixing.patch() if diff else None
    environment = ["--python", os.fspath(python)] if python else [word for pin in pins for word in ("--with", pin)]
    return msgspec.structs.replace(
        answer,
        fixed=fixing.fixed(),
        notes=[*fixing.notes, *answer.notes],
        check=port_check(answer, project.files, environment),
        written=fixing.write() if fix else None,
        patch=patch,
    )


def scan_against(script: Path, python: Path, path: list[str], say: Callable[[str], None]) -> Scan | None:
    """Against the environment with this import path. Files are named from the script's folder."""
    with no_collections():
        (project := Project([script], Each(say))).read_all()
    files = project.files
    for file in files:
        file.name = shown_name(os.path.relpath(file.path, script.parent))
    is_needed = any(file.uses or file.library_uses for file in files)
    return _scan_files(files, _installed(python, path, say)) if is_needed else None


def _installed(python: Path, path: list[str], say: Callable[[str], None]) -> _Against:
    found = {name: targets.of_interpreter(framework, python, path, say) for name, framework in FRAMEWORKS.items()}
    chosen = {name: target for name, target in found.items() if target}
    return _Against(chosen, installed(path), lambda _: f"{python} does not have it")


@no_collections()
def _scan_files(files: Sequence[File], release: _Against) -> Scan:
    chosen, libraries, why_not, asked = release
    demands = {name: Demands() for name in asked} | Judge(files, chosen).demands()
    found: list[Missing | Guarded] = list(dropped_in(files, libraries))
    notes: list[str] = []
    against: dict[str, str] = {}
    names_checked, tf_keras_serves = 0, None
    for name, of_framework in demands.items():
        if not (target := chosen.get(name)):
            notes.append(f"The names of {FRAMEWORKS[name].title} were not checked, as {why_not(FRAMEWORKS[name])}.")
            continue
        found += (judged := list(of_framework.judged(target)))
        checked, beyond = of_framework.coverage(target)
        against[name], names_checked = target().release.version, names_checked + len(checked)
        notes += caveats(of_framework, target, beyond)
        if any(isinstance(one, Missing) for one in judged) and target().has_package("tf_keras"):
            tf_keras_serves = of_framework.are_met(target, with_tf_keras=True)
    order = {file.name: index for index, file in enumerate(files)}
    found.sort(key=lambda one: (order[one.file], one.cell or 0, one.line, one.column))
    served = {name: releases_that_serve(name, of_framework) for name, of_framework in demands.items()}
    answer = Scan(
        missing=[one for one in found if isinstance(one, Missing)],
        all_names_exist_on={name: [one.version for one in by if one.has_baseline] for name, by in served.items()},
        also_on_earlier={name: [one.version for one in by if not one.has_baseline] for name, by in served.items()},
        rehearse=[],
        tf_keras_serves=tf_keras_serves,
        guarded=[one for one in found if isinstance(one, Guarded)],
        unread=[one for file in files for one in file.unread],
        checked_against=against,
        files=sum(bool(file.programs) or not file.unread for file in files),
        names_checked=names_checked,
        notes=notes,
    )
    return msgspec.structs.replace(answer, rehearse=list(rehearse_commands(answer, files, demands)))
