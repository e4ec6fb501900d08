"""Find each place where a program uses a name that comes from its imports."""

import ast
import functools
import re
from collections.abc import Callable, Iterator, Sequence

from ..full_names import CALL, OLD_RESET, RATE, Meaning, Meanings, extended, instances
from .arguments import Arguments
from .import_needs import ImportNeeds
from .parsing import Part
from .resolving import Resolver, parts_of
from .supplied import is_rate, patches
from .uses import Program, Site, Spot, Use

_ALWAYS_RUN = {
    *(ast.Assign, ast.Expr, ast.With, ast.withitem, ast.ClassDef, ast.Call, ast.keyword, ast.Attribute),
    *(ast.List, ast.Tuple, ast.Dict, ast.BinOp, ast.Subscript),
}
_MAY_ASK = {ast.Attribute, ast.ClassDef, ast.Assign}
_INPUTS = re.compile(r"Input\b|\.(in|out)put\b")  # without which there is no Keras tensor


class ProgramReader:
    """`Resolver` says what `follows` and `is_flag` tell. `ImportNeeds` does for `is_module`."""

    def __init__(
        self,
        parts: Sequence[Part],
        follows: Callable[[str], bool],
        is_flag: Callable[[tuple[str, ...]], bool],
        is_module: bool,
    ) -> None:
        self.parts = parts
        self._tree = ast.Module([statement for part in parts for statement in part.tree.body], [])
        self._part_of: dict[ast.AST, Part] = {statement: part for part in parts for statement in part.tree.body}
        self._follows, self.resolver = follows, Resolver(self._tree, follows, is_flag)
        self._scopes, self._guards = self.resolver.scopes, self.resolver.guards
        self._arguments = Arguments(self.resolver, any(_INPUTS.search(part.code) for part in parts))
        self.needs = ImportNeeds(parts, self._scopes, is_module)
        self.sites = list(self._find_sites())

    def read(self) -> Program:
        uses: dict[Use, list[Spot]] = {}
        for site in self.sites:
            uses.setdefault(site.use, []).append(site.spot)
        starred = frozenset(
            self._scopes.mentions.keys() - self._scopes.bindings_of.keys() if self._scopes.stars else ()
        )
        return Program(uses, self.resolver.exports(), self.resolver.stars, set(patches(self.resolver)), starred)

    def _find_sites(self) -> Iterator[Site]:
        for statement in self._scopes.imports:
            yield from self._imports(statement)
        parents, resolver = self._scopes.parents, self.resolver
        for name in self._scopes.loads:
            parent = parents[name]
            # An alias alone asks for nothing. An assigned one is resolved in order, so that a chain needs no recursion.
            if not (type(parent) in _MAY_ASK or getattr(parent, "func", None) is name or resolver.stars):
                continue
            if meanings := resolver.of(name):
                yield from self._sites(name, meanings)
            if name.id == "self" and type(parent) is type(parents[parent]) is ast.Attribute:
                yield from self._sites(parent, resolver.held_by_self(parent))
        yield from self._of_super()
        yield from self._overrides()
        yield from self._demands_for_a_rate()

    def _of_super(self) -> Iterator[Site]:
        parents = self._scopes.parents
        for call in map(parents.get, self._scopes.mentions.get("super", ())):
            owner = call
            while owner and not isinstance(owner, ast.ClassDef):
                owner = parents.get(owner)
            is_public = isinstance(call, ast.Call) and not getattr(parents[call], "attr", "_").startswith("_")
            if is_public and isinstance(owner, ast.ClassDef):
                yield from self._sites(call, self.resolver.inherited_by(owner))  # type: ignore[arg-type]

    def _overrides(self) -> Iterator[Site]:
        """A class's own `reset_states`, unless it has today's name too."""
        parents, bindings = self._scopes.parents, self._scopes.bindings_of
        statements = (parents[one] if type(one) is ast.Name else one for one, _ in bindings.get("reset_state", ()))
        mended = set(map(parents.get, statements))
        for method, _ in bindings.get(OLD_RESET, ()):
            owner = parents[method]
            is_old = isinstance(owner, ast.ClassDef) and isinstance(method, ast.FunctionDef) and owner not in mended
            if is_old and (meanings := extended(self.resolver.inherited_by(owner), OLD_RESET)):  # type: ignore[arg-type]
                yield self._site(method, method, meanings, True, None)  # type: ignore[arg-type]

    def _demands_for_a_rate(self) -> Iterator[Site]:
        """`if not hasattr(optimizer, "lr"): raise`, with which many a callback begins."""
        parents = self._scopes.parents
        for name in self._scopes.mentions.get("hasattr", ()):
            match parents.get(parents[parents[name]]):
                case ast.If(ast.UnaryOp(ast.Not(), ast.Call(_, [one, ast.Constant("lr") as word])), [ast.Raise()]):
                    if meanings := extended(instances(self.resolver.of(one)), RATE):
                        yield self._site(word, word, meanings, True, None)

    def _imports(self, statement: ast.Import | ast.ImportFrom) -> Iterator[Site]:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                parts = parts_of(alias.name)
                meaning = Meaning(parts, len(parts))
            else:
                parts = parts_of("." * statement.level + (statement.module or ""))
                meaning = Meaning(parts if alias.name == "*" else (*parts, alias.name), len(parts))
            if self._follows(parts[0]):
                unused = (alias.asname or alias.name) if self.needs.is_unused(alias) else ""
                use = Use(frozenset([meaning]), self._guards.of(statement), True, is_import=True, unused=unused)
                yield Site(use, self._spot(statement, [alias]), statement, alias)

    def _sites(self, start: ast.expr, meanings: Meanings) -> Iterator[Site]:
        """That of the whole dotted name, and then that of a method of its result."""
        parents, node = self._scopes.parents, start
        is_new = any(meaning.by_star for meaning in meanings)
        while meanings:
            parent = parents[node]
            while isinstance(parent, ast.Attribute):
                if parent.attr == RATE and is_rate(parent, meanings, parents):
                    yield self._site(start, parent, extended(meanings, RATE), True, None)
                    return
                if not isinstance(parent.ctx, ast.Load):
                    break
                node, meanings, parent, is_new = parent, extended(meanings, parent.attr), parents[parent], True
            call = parent if isinstance(parent, ast.Call) and parent.func is node else None
            is_base = isinstance(parent, ast.ClassDef) and node in parent.bases  # its instances will call it
            if _is_asked_for(meanings, bool(call or is_base), is_new):
                yield self._site(start, node, meanings, is_new, call, is_base)
            if not call or not isinstance(parents[call], ast.Attribute):
                return
            node, meanings = call, extended(meanings, CALL)

    def _site(
        self,
        start: ast.expr | ast.stmt,
        node: ast.expr | ast.stmt,
        meanings: Meanings,
        is_new: bool,
        call: ast.Call | None,
        is_base: bool = False,
    ) -> Site:
        given = [one for one in call.keywords if one.arg] if call and call.keywords else ()
        keywords = tuple([one.arg for one in given]) if given else () if call or is_base else None
        refused = self._arguments.refused_in(call, meanings) if call else ()
        use = _use(meanings, self._guards.of(start), is_new, keywords, refused)
        return Site(use, self._spot(start, [start, *given]), start, node, call)

    def part_of(self, node: ast.AST) -> Part:
        while len(self.parts) > 1 and node not in self._part_of:
            node = self._scopes.parents[node]
        return self._part_of.get(node, self.parts[0])

    def _spot(self, start: ast.AST, nodes: Sequence[ast.expr | ast.stmt | ast.alias | ast.keyword]) -> Spot:
        part, parents = self.part_of(start), self._scopes.parents
        places: list[int] = []
        for node in nodes:
            places += node.lineno, part.column(node.lineno, node.col_offset) + 1
        while type(start := parents[start]) in _ALWAYS_RUN:
            pass
        return part.cell, start is self._tree, places


_use = functools.lru_cache(maxsize=2**14)(Use)


@functools.lru_cache(maxsize=2**14)
def _is_asked_for(meanings: Meanings, is_called: bool, is_new: bool) -> bool:
    """Of an instance, only a method that is called."""
    if any(CALL in meaning.parts for meaning in meanings):
        return is_called and not instances(meanings)
    return bool(meanings) and (is_called or is_new)
