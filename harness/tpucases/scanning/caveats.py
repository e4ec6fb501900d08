"""What a scan did not check, and what a name that exists may hide."""

import re
from collections.abc import Iterator

from ..catalog import explaining
from ..catalog.case import FRAMEWORK_TITLES
from .judging import Demands
from .releases.targets import Target

_SHOWN = 3  # of the names that could not be checked


def caveats(demands: Demands, target: Target, beyond: set[str]) -> Iterator[str]:
    release = target(False).release
    if any(target(demand.group.legacy_keras).release.legacy_keras for demand in demands.uses):
        yield "`tf.keras` was taken as tf-keras where TF_USE_LEGACY_KERAS is set."
    absent = {root for name in beyond if not target(False).has_package(root := name.partition(".")[0])}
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
