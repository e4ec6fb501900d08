"""Tell which public names stand for one object, and what parameters each object has."""

import contextlib
import importlib
import importlib.util
import inspect
import re
import types
import warnings
from dataclasses import dataclass
from typing import Any, Dict, Iterator, List, Optional, Tuple

from ..process.channel import Channel
from ..process.messages import Message
from ..process.network import enter_private_network
from .recorder import _attributes, _on_disk

_OURS = re.compile(r"(tensorflow(_core)?|keras|jax(lib)?)\b")
# Private modules, second copies of the public names, tests, and programs.
_CLOSED = re.compile(
    r"\.(_\w*|python|src|api|tools|examples?|benchmarks?|\w*tests?|test_\w+|testing\w*)(\.|$)"
    r"|\.compat\.(v2|v1\.compat)\b|^tensorflow\.(core|compiler|security)\b"
)


@dataclass
class RecordIdentities(Message):
    roots: List[str]


@dataclass
class IdentitiesRecorded(Message):
    """`Thing`, in scripts/record_moves.py, gives the fields of a thing."""

    things: Dict[str, Dict[str, Any]]  # by name


def main(channel: Channel) -> None:
    request = channel.hear()
    enter_private_network()
    warnings.simplefilter("ignore")
    roots = {root: importlib.import_module(root) for root in filter(importlib.util.find_spec, request.roots)}
    # All are kept until the end, so that no id is used twice.
    found = [one for root, module in roots.items() for one in _walk(root, (module,))]
    things = {name: {**_described(name, value), "deprecated": deprecated} for name, value, deprecated in found}
    channel.tell(IdentitiesRecorded(things))


def _walk(path: str, trail: Tuple[Any, ...]) -> Iterator[Tuple[str, Any, bool]]:
    """Each name under the trail's last module, its object, and whether the module calls it deprecated."""
    module, members, submodules = trail[-1], {}, {}
    with contextlib.suppress(ImportError):  # a lazy module may have nothing to load
        members = dict(_attributes(module))
    if not path.startswith("tensorflow"):  # whose __path__ leads back into itself
        for name in sorted(_on_disk(module)):
            if not _CLOSED.search(f"{path}.{name}"):
                with contextlib.suppress(Exception, SystemExit):
                    submodules[name] = importlib.import_module(f"{path}.{name}")
    for name, value in {**submodules, **members}.items():
        child = f"{path}.{name}"
        if _CLOSED.search(child):
            continue
        yield child, value, name in vars(module).get("_deprecations", ())
        inner = submodules.get(name, value)
        if issubclass(type(inner), types.ModuleType) and inner not in trail and _belongs_at(child, inner):
            yield from _walk(child, (*trail, inner))


def _belongs_at(path: str, module: types.ModuleType) -> bool:
    """Not one that its parent merely imports, such as the `K` of `keras.layers.core`."""
    with contextlib.suppress(ImportError):
        dir(module)  # a lazy module takes its real name only now
    name = module.__name__
    if path.startswith("tensorflow.contrib."):
        return ".contrib." in name and path.count(".") <= 4
    generated = re.search(r"\.(_?api|_tf_keras)\b", name) or (path.startswith("tensorflow") and name[:6] == "keras.")
    return bool(_OURS.match(name) and (generated or name.replace("tensorflow_core", "tensorflow") == path))


def _described(name: str, value: Any) -> Dict[str, Any]:
    with contextlib.suppress(Exception):  # a lazy object may fail at any touch
        if type(value) in (str, int) and name.rpartition(".")[2].isupper():
            return {"identity": id(value), "constant": repr(value)}
        if callable(value) and _OURS.match(value.__module__):
            wraps = id(getattr(value, "__wrapped__", value))
            return {"identity": id(value), "is_callable": True, "parameters": _parameters(value), "wraps": wraps}
    return {"identity": id(value)}


def _parameters(value: Any) -> Optional[List[Tuple[str, bool, Optional[str]]]]:
    """The name of each, whether it may be given by position, and its default. `*` stands for `*args`."""
    is_class = isinstance(value, type)
    for function in [vars(base).get("__init__") for base in value.__mro__[:-1]] if is_class else [value]:
        with contextlib.suppress(TypeError, ValueError):
            own = list(inspect.signature(function).parameters.values())[is_class:]
            if is_class and own and all(one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) for one in own):
                continue  # it hands all to its base
            return [
                ("*" if one.kind == one.VAR_POSITIONAL else one.name, one.kind != one.KEYWORD_ONLY, _default(one))
                for one in own
                if one.kind != one.VAR_KEYWORD
            ]
    return None


def _default(parameter: inspect.Parameter) -> Optional[str]:
    value = parameter.default
    if value is parameter.empty:
        return None
    return str(getattr(value, "__name__", None) or re.sub(r" at 0x\w+", "", repr(value)))
