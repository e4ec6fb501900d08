"""Record the names that have only moved, for `tpucases scan --fix`. `--check` only compares.

A name has moved if, on an old release, it was the same object as a name that the default release still has.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from tpucases.base.files import write_atomically
from tpucases.environments.building import build
from tpucases.environments.early_recipes import OLD_JAX, OLD_TENSORFLOW
from tpucases.environments.recipes import bare_jax_recipe
from tpucases.frameworks import JAX, TENSORFLOW, Framework
from tpucases.in_env.name_recorder.identities import RecordIdentities
from tpucases.processes import Child
from tpucases.processes.variables import CPU_ONLY, check_variables
from tpucases.scanning.releases.moves import REQUIRED, TABLE, Move
from tpucases.scanning.releases.table import Names, releases_of

_TENSORFLOW_1, _WITH_STANDALONE_KERAS = "1.15.5", "2.1.0"
_V1 = "tensorflow.compat.v1"
_KERAS = ("keras.", "tensorflow.keras.")
# Attributes that lead into tf.keras, and that an import statement does not find.
_SHORTCUT = re.compile(r"tensorflow\.(losses|metrics|optimizers|initializers)\.")
# Not for users, or only to be called with keywords.
_NO_HOME = re.compile(r"tensorflow\.(compat|raw_ops)\.|jax\.(api_util|extend\.mlir)\.")
# Their modules also show whatever they import, so only a name of the same part of JAX can have moved there.
_UNTIDY = re.compile(r"jax\.(experimental|example_libraries|interpreters)\.\w+\.")
# One object then, and other numbers now, as tests/scanning/test_moves.py has shown.
_CHANGED = re.compile(
    r"tensorflow\.(contrib\.quantization\.)?angle"  # of a negative real number it was 0
    r"|tensorflow\.contrib\.keras\..*\.(hard_sigmoid|batch_dot|cosine_similarity)"
    r"|.*\.binary_accuracy"  # it was a mean over the last axis
)
# A new default for one of these changes no result.
_UNIMPORTANT = ("name", "dtype", "seed", "experimental_relax_shapes", "log_dir", "width")
# For these, None is another way to write the default of the other release.
_NONE_MEANS = {
    "data_format": "'channels_last'",
    "device_id_type": "<DeviceIdType.MESH: 'mesh'>",
    "donate_argnums": "()",
    "dynamic_growth_steps": "2000",
    "encoding": "'utf-8'",
    "initial_scale": "32768.0",
    "ragged": "False",
    "sparse": "False",
    "weight_decay": "0",
}


class Parameter(NamedTuple):
    name: str
    positional: bool
    default: str | None


class Thing(msgspec.Struct):
    """What a name stands for. Only a callable of the framework's own, or a constant, can move."""

    identity: int
    deprecated: bool
    is_callable: bool = False
    parameters: list[Parameter] | None = None  # None if Python cannot tell
    wraps: int | None = None  # the identity of what it decorates
    constant: str | None = None


Things = dict[str, Thing]


def old_pythons(framework: Framework) -> dict[str, Path]:
    """By version, the oldest first."""
    if framework is JAX:
        later = {version: build(bare_jax_recipe(version)).python for version in ("0.4.18", "0.4.30", "0.5.3", "0.6.2")}
        return {"0.4.13": build(OLD_JAX).python, **later}
    return {
        _TENSORFLOW_1: build(OLD_TENSORFLOW).python,
        _WITH_STANDALONE_KERAS: framework.releases.python(None, _WITH_STANDALONE_KERAS, ["keras==2.3.1"]),
        **{version: framework.releases.python(None, version) for version in ("2.4.4", "2.9.3", "2.15.1")},
    }


def things_in(python: Path, framework: Framework) -> Things:
    variables = check_variables(on_hardware=False) | CPU_ONLY | {"JAX_PLATFORMS": "cpu", "TF_USE_LEGACY_KERAS": "0"}
    roots = ["jax"] if framework is JAX else ["tensorflow", "keras"]
    with Child(python, "name_recorder.identities", variables) as child:
        return msgspec.convert(child.ask(RecordIdentities(roots), 600).things, Things)


def moves_of(framework: Framework) -> Iterator[tuple[str, Move]]:
    version = framework.releases.default
    names = next(one for one in releases_of(framework.name) if one.release.version == version)
    today = things_in(framework.releases.python(None, version), framework)
    releases = {version: things_in(python, framework) for version, python in old_pythons(framework).items()}
    sightings: dict[str, dict[str, list[str]]] = {}  # by old name and new name, the versions on which they are one
    for version, things in releases.items():
        for old, new in _pairs(things, today, names):
            if _may_move(old, new, things[old], today[new]):
                sightings.setdefault(old, {}).setdefault(new, []).append(version)
    for old, seen in sightings.items():
        safe = [new for new in seen if seen[new] != [_TENSORFLOW_1] or _survived_version_2(old, new, today)]
        new = min(safe, key=lambda new: _rank(old, new, today[new]), default="")
        if new and not any(_disagrees(old, new, version, things) for version, things in releases.items()):
            calls = [_compared(releases[version][old], today[new]) for version in seen[new]]
            positional = min((count for count, _ in calls if count is not None), default=None)
            defaults = {name: pair for _, changed in calls for name, pair in changed.items()}
            yield old, Move(new, seen[new][-1], positional, defaults)


def _pairs(things: Things, today: Things, names: Names) -> Iterator[tuple[str, str]]:
    """Each name that is gone, with each name of the same object that still works."""
    aliases: dict[int, list[str]] = {}
    for name, thing in things.items():
        if (thing.is_callable or thing.constant) and not name.startswith(_V1):
            aliases.setdefault(thing.identity, []).append(name)
    for group in aliases.values():
        working = [name for name in group if name in today and _works(name, names)]
        yield from ((old, new) for old in group if old not in today and _is_gone(old, names) for new in working)


def _works(name: str, names: Names) -> bool:
    value = names.find(name.split(".")).value
    return value is not None and not names.is_stub(value)


def _is_gone(name: str, names: Names) -> bool:
    """However many of its parts stand in an import statement."""
    parts = name.split(".")
    return all(names.find(parts, imported).lacking is not None for imported in range(1, len(parts) + 1))


def _may_move(old: str, new: str, was: Thing, now: Thing) -> bool:
    if (untidy := _UNTIDY.match(new)) and not old.startswith(untidy[0]):
        return False
    if _CHANGED.fullmatch(old) or _NO_HOME.match(new) or (new.startswith("keras.") and not old.startswith("keras.")):
        return False
    if old.startswith(_KERAS) and not new.startswith(_KERAS):
        return False
    if was.constant:  # Python shares small numbers and short strings, so identity says little
        return _last(old) == _last(new) and (was.constant == now.constant or new.startswith("tensorflow.version."))
    return now.is_callable


def _survived_version_2(old: str, new: str, today: Things) -> bool:
    """TensorFlow 2 gave some names to other functions, and kept those of TensorFlow 1 in `compat.v1`."""
    kept = today.get((new if old.startswith("tensorflow.contrib.") else old).replace("tensorflow", _V1, 1))
    return kept is not None and kept.identity == today[new].identity


def _disagrees(old: str, new: str, version: str, things: Things) -> bool:
    if version == _WITH_STANDALONE_KERAS and old.startswith("keras.") and not new.startswith("keras."):
        return False  # its two copies of Keras share nothing
    # JAX 0.4.13 has `tree_leaves` as a wrapper that only warns.
    return old in things and new in things and things[new].identity not in (things[old].identity, things[old].wraps)


def _rank(old: str, new: str, now: Thing) -> tuple[object, ...]:
    other_root = old.partition(".")[0] != new.partition(".")[0]
    unsettled = "experimental" in new, now.deprecated, bool(_SHORTCUT.match(new))
    shared = len({*old.split(".")} & {*new.split(".")} & {"losses", "metrics", "numpy"})
    return other_root, _last(old) != _last(new), *unsettled, -shared, new.count("."), len(new), new


def _compared(was: Thing, now: Thing) -> tuple[int | None, dict[str, tuple[str, str]]]:
    """The last two fields of a `Move`."""
    if was.parameters is None or now.parameters is None:
        return None if was.parameters == now.parameters else 0, {}
    before, after = ({one.name: one.default for one in thing.parameters or ()} for thing in (was, now))
    old, new = ([one for one in thing.parameters or () if one.positional] for thing in (was, now))

    def agrees(at: int) -> bool:
        if at >= len(new):
            return False
        # One that has only been renamed keeps its place, as the `alpha` of LeakyReLU. None or a flag proves nothing.
        renamed = old[at].name not in after and new[at].name not in before and "*" not in (old[at].name, new[at].name)
        alike = old[at].default == new[at].default and old[at].default not in ("None", "True", "False")
        return old[at].name == new[at].name or (renamed and alike)

    defaults = {
        name: (default, after[name] or REQUIRED)
        for name, default in before.items()
        if default and after.get(name, default) != default and not _is_noise(name, default, after[name])
    }
    return next((at for at in range(len(old)) if not agrees(at)), None), defaults


def _is_noise(name: str, old: str, new: str | None) -> bool:
    if new is None:
        return False
    # 0 is 0.0, (1, 1) is 1, and 'zeros' is 'Zeros'.
    was, now = (re.sub(r"\.0\b|[()]", "", default.lower()).split(", ") for default in (old, new))
    return name in _UNIMPORTANT or {old, new} == {"None", _NONE_MEANS.get(name)} or len({*was, *now}) == 1


def _last(name: str) -> str:
    return name.rpartition(".")[2]


def main() -> None:
    moves = dict(sorted(one for framework in (TENSORFLOW, JAX) for one in moves_of(framework)))
    lines = (f'"{old}":{msgspec.json.encode(move).decode()}' for old, move in moves.items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    print(f"{len(moves)} moves")
    if "--check" not in sys.argv:
        write_atomically({TABLE: text})
    elif text != TABLE.read_text(encoding="utf-8"):
        sys.exit(f"{TABLE.name} is not what the environments say. Run scripts/record_moves.py.")


if __name__ == "__main__":
    main()
