"""Hook each framework as the script imports it, and follow the user's own modules."""

import importlib
import importlib.machinery
import sys
from typing import Any

from ..process.collector import collector_spared
from .keras import KerasLoops
from .plugins import plugin_hidden
from .session import Session
from .user_code import UserCode
from .user_files import is_users


class Imports:
    """A finder, for `sys.meta_path`. The script imports its framework itself, after setting what variables it likes."""

    def __init__(self, session: Session, code: UserCode) -> None:
        self._session, self._code = session, code
        if session.request.frameworks:
            session.with_each_keras(KerasLoops(code.loops).follow)
        for name in session.request.frameworks:
            session.after_import(name, self._hook_framework)

    def _hook_framework(self, module: Any) -> None:
        importlib.import_module(f".{module.__name__}", __package__).install(self._session)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        loader: Any = spec and spec.loader
        if spec is None or type(loader) is not importlib.machinery.SourceFileLoader:
            return spec
        if self._session.awaits(name):
            spec.loader = _Hooking(name, loader.path, self._session)
        elif is_users(loader.path):
            spec.loader = _Following(name, loader.path, self._code)
        return spec


class _Hooking(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, session: Session) -> None:
        super().__init__(name, path)
        self._session = session

    def exec_module(self, module: Any) -> None:
        with collector_spared(), plugin_hidden():
            super().exec_module(module)
        self._session.imported(self.name, module)


class _Following(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, code: UserCode) -> None:
        super().__init__(name, path)
        self._code = code

    def get_code(self, fullname: Any) -> Any:
        """No bytecode is read or written."""
        return self._code.compile(self.get_data(self.path), self.path)
