"""Walk the packages: what can be imported from each module, and what attributes it and its classes have."""

import collections
import contextlib
import enum
import importlib
import importlib.util
import inspect
import os
import re
import sys
import types
import warnings
from typing import Any, Deque, Dict, Iterator, Set, Tuple

from ..process.channel import Channel
from ..process.network import enter_private_network
from . import keywords
from .messages import ANY_KEYWORD, OF_ANY_MODULE, SPACE, NamesRecorded

_OURS = re.compile(r"(tensorflow(_core|_estimator|_addons)?|(tf_)?keras|jax|tensorboard\.summary)\b")
# Of these only the packages are opened, to tell which modules there are.
_PRIVATE = re.compile(r"\.(_\w*|python|src)(\.|$)|^tensorflow\.(core|compiler|tools|security)\b")
# Second copies of the public names, tests, and programs.
_CLOSED = re.compile(r"\.(_api|api|_tf_keras|include|xla_aot_runtime_src|__main__|\w*tests?|testing|benchmarks)$")


def main(channel: Channel) -> None:
    request = channel.hear()
    enter_private_network()
    warnings.simplefilter("ignore")
    versions, broken = {}, {}
    for root in filter(importlib.util.find_spec, request.roots):
        try:
            versions[root] = str(getattr(importlib.import_module(root), "__version__", ""))
        except Exception as error:
            broken[root] = f"{type(error).__name__}: {error}".splitlines()[0]
    recorder = _Recorder()
    for root in versions:
        recorder.module(root, sys.modules[root], importable=True)
    channel.tell(NamesRecorded(versions, broken, recorder.finish()))


class _Recorder:
    """Breadth first, so that a space's key is the shortest path to it, which seldom changes between releases."""

    def __init__(self) -> None:
        self._spaces: Dict[str, Dict[str, Any]] = {}
        self._keys: Dict[object, Tuple[str, object]] = {}  # the object is kept, so that its id is not used again
        self._callables: Dict[int, Tuple[str, object]] = {}
        self._listed: Set[str] = set()
        self._waiting: Deque[Tuple[str, Any, str, bool]] = collections.deque()

    def module(self, path: str, module: Any, importable: bool = False) -> str:
        # TensorFlow's __path__ leads back into itself, so one file can be imported under endless names.
        key = self._key(path, module, getattr(module, "__file__", None) or id(module))
        self._waiting.append((path, module, key, importable))
        return SPACE + key

    def finish(self) -> Dict[str, Dict[str, Any]]:
        while self._waiting:
            path, module, key, importable = self._waiting.popleft()
            space = self._spaces[key]
            if "names" not in space:
                space["names"] = {name: self._of(f"{path}.{name}", value) for name, value in _attributes(module)}
            if importable and key not in self._listed:
                self._listed.add(key)
                space["modules"] = dict(self._submodules(path, module))
        return self._spaces

    def _key(self, path: str, thing: object, identity: object) -> str:
        if identity not in self._keys:
            while path in self._spaces:  # `tf.keras` and `import tensorflow.keras` may be two objects
                path += "'"
            self._keys[identity], self._spaces[path] = (path, thing), {}
        return self._keys[identity][0]

    def _submodules(self, path: str, module: Any) -> Iterator[Tuple[str, str]]:
        on_disk = _on_disk(module)
        loaded = [name.rpartition(".")[2] for name in list(sys.modules) if name.rpartition(".")[0] == path]
        for name in sorted({*on_disk, *loaded}):
            child = f"{path}.{name}"
            found = None
            if not _CLOSED.search(child) and (on_disk.get(name) or not _PRIVATE.search(child)):
                # One that fails may only lack another package, which the user has.
                with contextlib.suppress(Exception, SystemExit):
                    found = importlib.import_module(child)
            yield name, self.module(child, found, importable=True) if isinstance(found, types.ModuleType) else ""

    def _of(self, path: str, value: Any) -> str:
        if _PRIVATE.search(path):
            return ""
        with contextlib.suppress(Exception):  # a lazy object may fail at any touch
            if isinstance(value, types.ModuleType):
                return self._attribute_module(path, value)
            if isinstance(value, type):
                return SPACE + self._class(path, value) if _OURS.match(value.__module__) else ""
            if callable(value):
                return self._function(value)
        return ""

    def _attribute_module(self, path: str, module: Any) -> str:
        try:
            dir(module)
        except ImportError as error:  # under Keras 3, tf.compat.v1.layers is a lazy module with nothing to load
            return self.module(path, types.ModuleType(path)) if _OURS.match(error.name or "") else ""
        public = ".api." in module.__name__ or not _PRIVATE.search(module.__name__.replace("._", "."))
        return self.module(path, module) if public and _OURS.match(module.__name__) else ""

    def _function(self, function: Any, is_method: bool = False) -> str:
        if id(function) not in self._callables:
            ours = _OURS.match(str(getattr(function, "__module__", "")))
            self._callables[id(function)] = keywords.of_function(function, is_method) if ours else ANY_KEYWORD, function
        return self._callables[id(function)][0]

    def _class(self, path: str, cls: type) -> str:
        key = self._key(path, cls, id(cls))
        space = self._spaces[key]
        if not space:
            space["call"] = ANY_KEYWORD
            members = {**vars(cls), **(cls.__members__ if issubclass(cls, enum.Enum) else {})}
            space["names"] = {name: self._member(members[name]) for name in sorted(members) if name[:1] != "_"}
            space["bases"] = [self._class(f"{base.__module__}.{base.__qualname__}", base) for base in cls.__mro__[1:-1]]
            space["open"] = _is_open(cls)
        if space["call"] == ANY_KEYWORD and not _PRIVATE.search(path) and _OURS.match(cls.__module__):
            if id(cls) not in self._callables:
                self._callables[id(cls)] = keywords.of_class(cls), cls
            space["call"] = self._callables[id(cls)][0]
        return key

    def _member(self, member: Any) -> str:
        function = member.__func__ if isinstance(member, (staticmethod, classmethod)) else member
        return self._function(function, is_method=True) if inspect.isfunction(function) else ""


def _is_open(cls: type) -> bool:
    """Whether it, or what a call of it makes, may have names that it does not show."""
    dynamic = any(hasattr(one, "__getattr__") for one in (cls, type(cls))) or hasattr(cls, "DESCRIPTOR")
    return (dynamic or type(cls).__call__ is not type.__call__) and not issubclass(cls, enum.Enum)


def _attributes(module: Any) -> Iterator[Tuple[str, Any]]:
    """Each is really fetched, since `dir` neither lists all that a lazy module has nor has all that it lists."""
    own = vars(module)
    names = {*dir(module), *own.get("_deprecations", ()), *own.get("__all__", ())}
    if inspect.isfunction(own.get("__getattr__")):
        names.update(keywords.named_in(own["__getattr__"]))
    for name in sorted(names - OF_ANY_MODULE):
        try:
            yield name, getattr(module, name)
        except AttributeError:
            continue
        except Exception:  # it is there, and needs something that is not
            yield name, None


def _on_disk(module: Any) -> Dict[str, bool]:
    """Each module under a package, and whether it is a package too. pkgutil would miss a folder with no __init__.py."""
    found: Dict[str, bool] = {}
    for folder in filter(os.path.isdir, getattr(module, "__path__", None) or ()):
        for entry in os.scandir(folder):
            name = entry.name if entry.is_dir() else inspect.getmodulename(entry.name) or ""
            if name.isidentifier() and name not in ("__init__", "__pycache__"):
                found[name] = found.get(name, False) or entry.is_dir()
    return found
