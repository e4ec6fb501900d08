"""What a scan says besides the missing names: on which versions the code may run as it is, and what was not checked."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..catalog import explaining
from ..catalog.case import FRAMEWORK_TITLES
from ..frameworks import FRAMEWORKS, Framework
from .judging import Demands
from .releases.table import Release, releases_of
from .releases.targets import Target, of_recorded
from .result import Scan
from .source.files import File

_SHOWN = 3  # of the names that could not be checked


def releases_that_serve(framework: str, demands: Demands) -> list[Release]:
    return [names.release for names in releases_of(framework) if demands.are_met(of_recorded(names))]


def rehearse_commands(answer: Scan, files: Sequence[File], demands: Mapping[str, Demands]) -> Iterator[str]:
    used = [name for name in demands if demands[name].uses]
    if not used:
        return
    main = _main(used, (name for one in demands.values() for use in one.uses for name in use.names()))
    best = {name: _best(answer, name) for name in used}
    ways = [("", best)]
    if answer.tf_keras_serves:
        ways.append(("TF_USE_LEGACY_KERAS=1 ", {**best, "tensorflow": answer.checked_against.get("tensorflow")}))
    for before, versions in ways:
        if all(versions.values()) and not main.oldest_for_virtual_tpu.refusal(str(versions[main.name])):
            others = _with(main, {name: versions[name] for name in used}, answer)
            yield f"{before}tpucases rehearse {_script(files)} --{main.releases.flag} {versions[main.name]}{others}"


def port_check(answer: Scan, files: Sequence[File], environment: Sequence[str]) -> str | None:
    """The command that rehearses the code on the target itself, with the libraries that still have its classes."""
    versions = answer.checked_against
    if not versions:
        return None
    main = _main(
        list(versions), (".".join(one.parts) for file in files for use, _ in file.uses for one in use.meanings)
    )
    if main.oldest_for_virtual_tpu.refusal(versions[main.name]):
        return None
    words = (
        []
        if "--python" in environment
        else [f"--{main.releases.flag} {versions[main.name]}", _with(main, versions, answer)]
    )
    return " ".join(
        filter(None, ["tpucases rehearse", _script(files), *map(str.strip, words), shlex.join(environment)])
    )


def _main(used: Sequence[str], names: Iterable[str]) -> Framework:
    """One framework drives the TPU. The other is added to its environment, as TensorFlow is for JAX's input."""
    if len(used) == 1:
        return FRAMEWORKS[used[0]]
    return FRAMEWORKS["tensorflow" if any("TPUStrategy" in name for name in names) else "jax"]


def _with(main: Framework, versions: Mapping[str, str | None], answer: Scan) -> str:
    libraries = {one.framework: one.last_version for one in answer.missing if one.framework not in FRAMEWORKS}
    return "".join(
        f" --with {name}=={version}" for name, version in {**versions, **libraries}.items() if name != main.name
    )


def _best(answer: Scan, framework: str) -> str | None:
    """The target if it will do, and else the newest that will."""
    target = answer.checked_against.get(framework)
    too_old = target is None or FRAMEWORKS[framework].oldest_for_virtual_tpu.refusal(target)
    if not too_old and all(one.framework != framework for one in answer.missing):
        return target
    return [None, *answer.also_on_earlier[framework], *answer.all_names_exist_on[framework]][-1]


def _script(files: Sequence[File]) -> str:
    """The one file that no other imports."""
    first, *others = [file for file in files if file.is_given or not file.is_imported] or files
    if others:
        return "SCRIPT"
    return shlex.quote(f"./{first.name}" if first.name.startswith("-") else first.name)


def caveats(demands: Demands, target: Target, beyond: set[str]) -> Iterator[str]:
    release = target().release
    if any(target(demand.group.legacy_keras).release.legacy_keras for demand in demands.uses):
        yield "`tf.keras` was taken as tf-keras where TF_USE_LEGACY_KERAS is set."
    absent = {root for name in beyond if not target().has_package(root := name.partition(".")[0])}
    if absent:
        title = FRAMEWORK_TITLES[release.framework]
        yield f"Not checked, as the environment of {title} {release.version} has none: {', '.join(sorted(absent))}."
    if inside := sorted(name for name in beyond if name.partition(".")[0] not in absent and ".__" not in name):
        more = f" and {len(inside) - _SHOWN} more" if len(inside) > _SHOWN else ""
        yield f"Not checked beyond a private module or an object: {', '.join(inside[:_SHOWN])}{more}."
    if any(
        keyword == "lr" and re.search(r"(?<!addons)\.optimizers\.(?!legacy)", name)
        for name, keyword in demands.keywords()
    ):
        case = explaining("lr-keyword").id
        yield f"From TensorFlow 2.11 on, an optimizer that accepts `lr=` ignores it, in tf-keras too: see {case}."
