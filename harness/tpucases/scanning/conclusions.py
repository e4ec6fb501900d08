"""The ways to run the code as it is: the versions that have all its names, and the commands that rehearse it."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from ..frameworks import FRAMEWORKS
from .judging import Demands
from .releases.table import Release, releases_of
from .releases.targets import of_recorded
from .result import Answer
from .source.project import File


def serving(framework: str, demands: Demands) -> list[Release]:
    return [names.release for names in releases_of(framework) if demands.are_met(of_recorded(names))]


def commands(answer: Answer, files: Sequence[File], demands: Mapping[str, Demands]) -> Iterator[str]:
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


def _best(answer: Answer, framework: str) -> str | None:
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
