"""The self-test: whether a release still has each private name of its framework that the virtual TPU uses."""

import importlib
import operator
import types
from typing import Any, List, Mapping, Tuple


class PrivateNameError(Exception):
    """A limit of tpucases, and no fault of the user's."""


class PrivateNames:
    """One framework's. Its `private_names.py` imports each private module through here, naming what it uses."""

    def __init__(self) -> None:
        self._declared: List[Tuple[Any, str]] = []

    def module(self, name: str, attributes: str, formerly: str = "") -> Any:
        """One that this release lacks comes empty, so that code which does not use it still runs."""
        try:
            module = importlib.import_module(name)
        except ImportError:
            if formerly:
                return self.module(formerly, attributes)
            module = types.ModuleType(name)
        self._declared += [(module, attribute) for attribute in attributes.split()]
        return module

    def require(self) -> None:
        """The self-test. A hook that took the place of a name that is gone would never be called."""
        for module, attribute in self._declared:
            try:
                operator.attrgetter(attribute)(module)
            except AttributeError:
                raise PrivateNameError(f"there is no {module.__name__}.{attribute}") from None


def does_not_work(packages: Mapping[str, str], error: BaseException) -> str:
    """`packages` gives versions by name."""
    versions = " and ".join(f"{name} {version}" for name, version in packages.items()) or "this environment"
    cause = str(error) if isinstance(error, PrivateNameError) else f"{type(error).__name__}: {error}"
    return (
        f"tpucases itself does not work with {versions} ({cause}). That says nothing of your code. "
        "Choose another version with --tf or --jax, or upgrade tpucases."
    )
