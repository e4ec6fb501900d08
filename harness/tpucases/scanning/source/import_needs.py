"""What in a program may need one of its imports."""

import ast
import functools
import re
from collections.abc import Sequence

from .parsing import Part
from .scopes import Scopes

_DYNAMIC = re.compile(r"(?<![\w.])(?:get_ipython|eval|exec|globals)\(.*")


class ImportNeeds:
    """`is_module` is for a module that one cell writes and another imports."""

    def __init__(self, parts: Sequence[Part], scopes: Scopes, is_module: bool) -> None:
        self._parts, self._scopes, self._is_module = parts, scopes, is_module

    def is_unused(self, alias: ast.alias) -> bool:
        word = (alias.asname or alias.name).partition(".")[0]
        return not (word == "*" or self.readers_of(alias) or self.may_lend(word))

    def may_lend(self, word: str) -> bool:
        """Whether code that the tree does not show may use the word: another cell's, a magic's, or that of `eval`."""
        if self._is_module or "__all__" in self._scopes.bindings_of:
            return True
        return any(
            re.search(rf"(?<![\w./-]){re.escape(word)}(\.\w|[\"'](?=\])|}})", line) for line in self._dynamic_lines
        )

    @functools.cached_property
    def _dynamic_lines(self) -> list[str]:
        is_dynamic = not self._scopes.mentions.keys().isdisjoint(("get_ipython", "eval", "exec", "globals"))
        return [line for part in self._parts for line in _DYNAMIC.findall(part.code)] if is_dynamic else []

    def readers_of(self, alias: ast.alias) -> list[ast.AST]:
        """Each mention, in any scope, that may need this import. For `import a.b` that is `a.b`, and a bare `a`."""
        first, *rest = (alias.asname or alias.name).split(".")
        mentions = self._scopes.mentions.get(first, [])
        return [name for name in mentions if self._may_lead_to(name, rest)] if rest else [*mentions]

    def _may_lead_to(self, node: ast.AST, attributes: list[str]) -> bool:
        for attribute in attributes:
            if not isinstance(node := self._scopes.parents[node], ast.Attribute):
                return True
            if node.attr != attribute:
                return False
        return True
