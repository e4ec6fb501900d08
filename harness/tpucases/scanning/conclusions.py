"""What a scan says besides the missing names: on which versions the code may run as it is, and what was not checked."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from ..catalog import explaining
from ..catalog.case import FRAMEWORK_TITLES
from ..frameworks import FRAMEWORKS
from .judging import Demands
from .releases.table import Release, releases_of
from .releases.targets import Target, of_recorded
from .result import Scan
from .source.project import File

_SHOWN = 3  # of the names that could not be checked


def releases_that_serve(framework: str, demands: Demands) -> list[Release]:
    return [names.release for names in releases_of(framework) if demands.are_met(of_recorded(names))]


def rehearse_commands(answer: Scan, files: Sequence[File], demands: Mapping[str, Demands]) -> Iterator[str]:
    """One framework drives the TPU. The other is added to its environment, as TensorFlow is for JAX's input."""
    used = [name for name in demands if demands[name].uses]
    if not used:
        return
    has_strategy = any("TPUStrategy" in name for one in demands.values() for use in one.uses for name in use.names())
    main = FRAMEWORKS[used[0] if len(used) == 1 else "tensorflow" if has_strategy else "jax"]
    best = {name: _best(answer, name) for name in used}
    ways = [("", best)]
    if answer.tf_keras_serves:
        ways.append(("TF_USE_LEGACY_KERAS=1 ", {**best, "tensorflow": answer.checked_against.get("tensorflow")}))
    for before, versions in ways:
        if all(versions.values()) and not main.oldest_for_virtual_tpu.refusal(str(versions[main.name])):
            others = "".join(f" --with {name}=={versions[name]}" for name in used if name != main.name)
            yield f"{before}tpucases rehearse {_script(files)} --{main.releases.flag} {versions[main.name]}{others}"


def _best(answer: Scan, framework: str) -> str | None:
    """The target if it will do, and else the newest that will."""
    target = answer.checked_against.get(framework)
    too_old = target is None or FRAMEWORKS[framework].oldest_for_virtual_tpu.refusal(target)
    if not too_old and all(one.framework != framework for one in answer.missing):
        return target
    return [None, *answer.also_on_earlier[framework], *answer.all_names_exist_on[framework]][-1]


def _script(files: Sequence[File]) -> str:
    first, given = files[0], [file for file in files if file.is_given]
    if len(files) > 1 and (given != [first] or len(first.group.files) < len(files)):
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
