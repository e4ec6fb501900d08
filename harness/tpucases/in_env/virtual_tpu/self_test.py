"""The virtual TPU stands on private names of its framework, which any release may take away."""

import importlib
import operator
from typing import Mapping


class PrivateNameError(Exception):
    """A limit of tpucases, and no fault of the user's."""


def require(names: Mapping[str, str]) -> None:
    """They are given by module. A hook that took the place of a name that is gone would never be called."""
    for module, attributes in names.items():
        for attribute in attributes.split():
            try:
                operator.attrgetter(attribute)(importlib.import_module(module))
            except (ImportError, AttributeError):
                raise PrivateNameError(f"there is no {module}.{attribute}") from None


def does_not_work(packages: Mapping[str, str], error: BaseException) -> str:
    """`packages` gives versions by name."""
    versions = " and ".join(f"{name} {version}" for name, version in packages.items()) or "this environment"
    cause = str(error) if isinstance(error, PrivateNameError) else f"{type(error).__name__}: {error}"
    return (
        f"tpucases itself does not work with {versions} ({cause}). That says nothing of your code. "
        "Choose another version with --tf or --jax, or upgrade tpucases."
    )
