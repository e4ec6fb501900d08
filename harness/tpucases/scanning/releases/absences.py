"""From a name that a release lacks to its history, its replacement and its case."""

import re

import msgspec

from ...advice import Advice, advice_for_name
from ...catalog import explaining
from ...catalog.case import Sign
from ...in_env.versions import release
from ..full_names import Meaning, plainly
from ..result import Absence
from .lookup import Lack, having
from .table import Names, releases_of

_V1 = ("tensorflow", "compat", "v1")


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
    """An attribute of a missing class, such as `Policy.name`, has the advice of that class."""
    parts = name.split(".")
    shortest = len(parts) - (len(lack.meaning.parts) - 1 - lack.at if lack.kind == "name" else 0)
    for count in range(len(parts), shortest - 1, -1):
        if found := advice_for_name(".".join(parts[:count])):
            if names.release.framework == "jax":  # whose Keras is not reached through TensorFlow
                needs = tuple(need.replace("tensorflow.keras", "keras") for need in found.needs)
                found = msgspec.structs.replace(found, text=found.text.replace("tf.keras", "keras"), needs=needs)
            paths = [need.split(".") for need in found.needs]
            return (
                found if all(names.has_package(one[0]) and names.find(one).lacking is None for one in paths) else None
            )
    return None


def _moved(lack: Lack, names: Names) -> str | None:
    """The same name in the places to which names usually go."""
    parts = lack.meaning.parts
    if lack.kind != "name":
        return None
    stable = tuple(part for part in parts if part != "experimental")
    places = [stable, ("tensorflow", *parts) if parts[0] == "keras" else (*_V1, *parts[1:])]
    if any(part.endswith("Optimizer") for part in parts) and _has_keras3(names, lack.meaning):
        places.pop()  # Keras 3 refuses TensorFlow 1's optimizers
    if parts[:2] == ("tensorflow", "keras"):
        places.append(parts[1:])
    if names.release.framework == "jax":
        places = [stable, (parts[0], "extend", *parts[1:])]
        places += [("keras", "ops", *parts[2:])] if parts[:2] == ("keras", "backend") else []
    found = next((one for one in places if one != parts and _has(names, one) and len(one) > 1), None)
    written = re.sub(r"^tensorflow\.", "tf.", ".".join(found or ()))
    return f"`{written}` exists there. It is not tested as a replacement." if found else None


def _has(names: Names, parts: tuple[str, ...]) -> bool:
    value = names.find(parts).value
    return value is not None and not names.is_stub(value)


def _sign(name: str, lack: Lack, names: Names, is_known: bool, is_newer: bool) -> Sign | None:
    root = name.partition(".")[0]
    if root == "tensorflow_addons":
        return "broken-addons" if "keras.src.engine" in names.release.broken.get(root, "") else None
    if root == "jax":
        return "colab-tpu-name" if "colab_tpu" in name else None if is_newer else "jax-name"
    if root == "keras":
        if is_newer or not (is_known or advice_for_name(name)) or not _has_keras3(names, lack.meaning):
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


def _has_keras3(names: Names, meaning: Meaning) -> bool:
    root = meaning.parts[0]
    is_keras2 = root == "tf_keras" or (root == "tensorflow" and names.release.legacy_keras)
    return not is_keras2 and release(names.release.versions.get("keras", "2")) >= (3,)
