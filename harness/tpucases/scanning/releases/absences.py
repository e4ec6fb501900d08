"""What is known of a name that a release lacks: its history, its replacement and its case.

`scan` finds such a name in code, and `explain` in Python's message about a missing attribute or module.
"""

import re
from collections.abc import Iterable

import msgspec

from ...advice import Advice, advice_for_name
from ...catalog import explaining
from ...catalog.case import Sign
from ...in_env.versions import release
from ..full_names import CALL, KERAS_TENSOR, Meaning, plainly
from ..result import Absence
from .lookup import Lack, Need, has_keras3, having, lacks
from .moves import Move, move_of
from .table import ROOTS, Names, releases_of

_V1 = ("tensorflow", "compat", "v1")
_NAME = r"""\W{0,3}([\w.]{1,200})\W{0,3}"""
_OF_A_MODULE = re.compile(rf"module {_NAME} has no attribute {_NAME}")
_OF_AN_IMPORT = re.compile(rf"cannot import name {_NAME} from {_NAME}")
_NO_MODULE = re.compile(rf"No module named {_NAME}")
_REMOVED = re.compile(
    r"\b(jax\.[\w.]{1,200})`? (?:was|is|has been) (?:deprecated in JAX \S{1,20} and (?:was )?)?removed"
)
_OF_A_MODEL = re.compile(rf"\b(Sequential|Functional|Model)\W{{0,3}} object has no attribute {_NAME}")
# A module's own name, which the message gives, and the name by which users know it.
_PUBLIC = {
    r"^tensorflow_core\b": "tensorflow",
    r"^(keras\._tf_keras|keras\.api\._(v2|tf_keras)|tensorflow\.python\.keras\.api\._v2)\.keras\b": "tensorflow.keras",
    r"^(keras|tensorflow\.python\.keras)\.api\._v1\.keras\b": "tensorflow.compat.v1.keras",
    r"^tf_keras\.api\._v[12]\.keras\b": "tf_keras",
    r"^keras\.api\b": "keras",
    r"^tensorflow\._api\.v2\b": "tensorflow",
    r"^tensorflow_estimator\.python\.estimator\.api\._v2\b": "tensorflow",
}


def absence(lack: Lack, names: Names) -> Absence:
    versions = [one.release.version for one in having(lack, releases_of(names.release.framework))]
    name = plainly(lack.name)
    is_newer = bool(versions) and release(versions[0]) > release(names.release.version)
    tested = None if is_newer else _tested(name, lack, names)
    first_lacking = lack.meaning.parts[: lack.at + 1 or None]
    was_there = any(one.find(first_lacking).value is not None for one in releases_of(names.release.framework))
    sign = _sign(name, lack, names, bool(versions) or was_there, is_newer)
    return Absence(
        name=lack.name,
        kind="package" if lack.at == 0 else lack.kind,
        framework=names.release.framework,
        version=names.release.version,
        last_version=versions[-1] if versions else None,
        first_version=versions[0] if versions else None,
        replacement=tested.text if tested else _moved(lack, names),
        # Keras's trials run on TensorFlow.
        replacement_is_tested=tested is not None and (names.release.framework == "jax") == name.startswith("jax"),
        code=tested.code if tested else None,
        case=explaining(sign).id if sign else None,
    )


def _tested(name: str, lack: Lack, names: Names) -> Advice | None:
    """An attribute of a missing class, such as `Policy.name`, has the advice of that class.

    A name in a missing module has that module's only if it too is to be found where the advice points.
    """
    parts = name.split(".")
    shortest = len(parts) - (len(lack.meaning.parts) - 1 - lack.at if lack.kind == "name" else 0)
    for count in range(len(parts), shortest - 1, -1):
        if found := advice_for_name(".".join(parts[:count])):
            if count < len(parts) and found.rewrite and found.rewrite.to:
                found = msgspec.structs.replace(found, needs=(*found.needs, f"{found.rewrite.to}.{parts[count]}"))
            if names.release.framework == "jax":  # whose Keras is not reached through TensorFlow
                needs = tuple(need.replace("tensorflow.keras", "keras") for need in found.needs)
                found = msgspec.structs.replace(found, text=found.text.replace("tf.keras", "keras"), needs=needs)
            return found if has_all(names, found.needs) else None
    return None


def has_all(names: Names, needs: Iterable[str]) -> bool:
    paths = (need.split(".") for need in needs)
    return all(names.has_package(one[0]) and names.find(one).lacking is None for one in paths)


def recorded_move(lack: Lack, names: Names) -> Move | None:
    """`tf.compat.v2` is `tf`, and `tf.losses` and its kin are Keras's."""
    name = lack.name.replace("tensorflow.compat.v2.", "tensorflow.")
    found = move_of(name) if lack.kind == "name" else None
    return found if found and has_all(names, [found.to]) else None


def written(name: str) -> str:
    return re.sub(r"^tensorflow\.", "tf.", name)


def _moved(lack: Lack, names: Names) -> str | None:
    """The same name in the places to which names usually go."""
    parts = lack.meaning.parts
    if lack.kind != "name":
        return None
    if move := recorded_move(lack, names):
        return f"`{written(move.to)}`, which was the same object in {move.seen_on}."
    stable = tuple(part for part in parts if part != "experimental")
    places = [stable, ("tensorflow", *parts) if parts[0] == "keras" else (*_V1, *parts[1:])]
    if any(part.endswith("Optimizer") for part in parts) and has_keras3(names, lack.meaning):
        places.pop()  # Keras 3 refuses TensorFlow 1's optimizers
    if parts[:2] == ("tensorflow", "keras"):
        places.append(parts[1:])
    if names.release.framework == "jax":
        places = [stable, (parts[0], "extend", *parts[1:])]
        places += [("keras", "ops", *parts[2:])] if parts[:2] == ("keras", "backend") else []
    found = next((one for one in places if one != parts and _has(names, one) and len(one) > 1), None)
    return f"`{written('.'.join(found))}` exists there. It is not tested as a replacement." if found else None


def _has(names: Names, parts: tuple[str, ...]) -> bool:
    value = names.find(parts).value
    return value is not None and not names.is_stub(value)


def _sign(name: str, lack: Lack, names: Names, is_known: bool, is_newer: bool) -> Sign | None:
    root = name.partition(".")[0]
    if lack.keyword == KERAS_TENSOR:
        return "backend-on-keras-tensor" if root == "keras" else "op-on-keras-tensor"
    if lack.kind in ("argument", "attribute"):
        return "one-metric" if name.endswith("metrics=)") else "lr-attribute"
    if root == "tensorflow_addons":
        return "broken-addons" if "keras.src.engine" in names.release.broken.get(root, "") else None
    if name.startswith("jax.numpy.") and lack.keyword and is_known and not is_newer:
        return "jnp-keyword"
    if root == "jax":
        return "colab-tpu-name" if "colab_tpu" in name else None if is_newer else "jax-name"
    if root == "keras":
        if is_newer or not (is_known or advice_for_name(name)) or not has_keras3(names, lack.meaning):
            return None
        is_legacy = name.startswith("keras.optimizers.legacy")
        return "legacy-optimizer-name" if is_legacy else "lr-keyword" if lack.keyword == "lr" else "keras2-name"
    if re.match(r"tensorflow(\.compat\.v1|\.python)?[._]estimator\b", name) and not _has(names, (root, "estimator")):
        return "estimator-name"
    if re.match(r"tensorflow(\.compat\.v1|\.python)?\.(tpu|distribute)\b", name):
        return "tpu-name"
    if re.match(r"tensorflow\.compat\.v1\.(layers|nn\.rnn_cell)\.", name) and is_known:
        return "keras2-name"
    in_v1 = (*_V1, *lack.meaning.parts[1 : lack.at + 1])
    was_in_v1 = lack.kind == "name" and any(_has(one, in_v1) for one in releases_of("tensorflow"))
    return (
        "tf1-name" if re.match(r"tensorflow(\.compat\.v1)?\.contrib\b", name) or (was_in_v1 and not is_known) else None
    )


def absence_in(line: str, framework: str | None, versions: dict[str, str]) -> Absence | None:
    """On the recorded release that is nearest to the log's, of those that lack it. None if nothing is known of it."""
    meaning = _meaning(line)
    owners = [name for name, roots in ROOTS.items() if meaning and meaning.parts[0] in roots]
    if not meaning or not owners:
        return None
    owner = framework if framework in owners else owners[0]
    need = Need(frozenset([meaning]), True, () if CALL in meaning.parts else None)
    # A package that is not installed, or that did import, is not one of those that the table has as broken.
    lacking = [(names, lack) for names in releases_of(owner) for lack in lacks(need, names) if lack.at != 0]
    if not lacking:
        return None
    stated = release(versions.get(owner, ""))
    names, lack = next((one for one in lacking if stated and release(one[0].release.version) >= stated), lacking[-1])
    found = absence(lack, names)
    return found if found.first_version or found.replacement else None


def _meaning(line: str) -> Meaning | None:
    if found := _OF_A_MODULE.search(line):
        return Meaning((*_public(found[1]), found[2]))
    if found := _OF_AN_IMPORT.search(line):
        return Meaning((*(module := _public(found[2])), found[1]), len(module))
    if found := _NO_MODULE.search(line):
        return Meaning(module := _public(found[1]), len(module))
    if found := _REMOVED.search(line):
        return Meaning(_public(found[1]))
    if found := _OF_A_MODEL.search(line):
        return Meaning(("tensorflow", "keras", found[1].replace("Functional", "Model"), CALL, found[2]))
    return None


def _public(module: str) -> tuple[str, ...]:
    for own, public in _PUBLIC.items():
        module = re.sub(own, public, module)
    return tuple(module.strip(".").split("."))
