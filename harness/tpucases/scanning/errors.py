"""From Python's message about a missing attribute or module to what the table knows of that name."""

import re

from ..in_env.versions import release
from .full_names import CALL, Meaning
from .releases.absences import absence
from .releases.lookup import Need, lacks
from .releases.table import ROOTS, releases_of
from .result import Absence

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
