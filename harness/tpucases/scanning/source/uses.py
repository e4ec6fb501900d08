"""What a program does with its imports: where it uses a name, which names it assigns, and which Keras it chooses."""

import ast
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..full_names import CALL, OLD_RESET, RATE, Meaning, Meanings, extended, instances
from .arguments import Arguments
from .guards import Guard
from .parsing import Part
from .resolving import Resolver, parts_of

_ALWAYS_RUN = {
    *(ast.Assign, ast.Expr, ast.With, ast.withitem, ast.ClassDef, ast.Call, ast.keyword, ast.Attribute),
    *(ast.List, ast.Tuple, ast.Dict, ast.BinOp, ast.Subscript),
}
_MAY_ASK = {ast.Attribute, ast.ClassDef, ast.Assign}
ANY = "*"  # the last part of a name that is made at run time
_DYNAMIC = re.compile(r"(?<![\w.])(?:get_ipython|eval|exec|globals)\(.*")
_INPUTS = re.compile(r"Input\b|\.(in|out)put\b")  # without which there is no Keras tensor
_SETTING = re.compile(r""" *(\w+)[= ] *["']?(\w*)""")  # what follows %env


class Place(NamedTuple):
    cell: int | None
    line: int
    column: int


class Use(NamedTuple):
    """What the code does with a name, in one place or in many."""

    meanings: Meanings
    guard: Guard
    is_new: bool  # False for an alias alone, whose own line has already asked for the name
    keywords: tuple[str, ...] | None = None  # None if it is not called
    refused: tuple[str, ...] = ()  # what it is given that Keras 3 refuses
    is_import: bool = False
    unused: str = ""  # the name that an import binds, if nothing in its file needs that import

    def place_in(self, spot: "Spot", keyword: str | None = None) -> Place:
        """That of the keyword, if the call has it, and else that of the name."""
        at = 2 + 2 * self.keywords.index(keyword) if self.keywords and keyword in self.keywords else 0
        return Place(spot[0], *spot[2][at : at + 2])


# One occurrence of a use: its cell, whether it always runs, and the line and column of its name and of each keyword.
# It is a plain tuple, since there are many to make and to send between processes.
Spot = tuple[int | None, bool, list[int]]


class Site(NamedTuple):
    """One occurrence, with its nodes."""

    use: Use
    spot: Spot
    start: ast.AST  # an import statement, or where the dotted name begins
    node: ast.AST  # an import's alias, or the whole dotted name
    call: ast.Call | None = None


class Program(NamedTuple):
    """What is kept of a script or a notebook once its tree is gone."""

    uses: dict[Use, list[Spot]]
    exports: dict[str, Meanings]
    stars: Meanings
    patches: set[Meanings]  # the names that it gives a framework itself
    starred: frozenset[str]  # the words that it may take from an `import *`


class ProgramReader:
    """`Resolver` says what `follows` and `is_flag` tell. `is_module` is for a cell's module that another imports."""

    def __init__(
        self,
        parts: Sequence[Part],
        follows: Callable[[str], bool],
        is_flag: Callable[[tuple[str, ...]], bool],
        is_module: bool,
    ) -> None:
        self.parts, self._is_module = parts, is_module
        self._tree = ast.Module([statement for part in parts for statement in part.tree.body], [])
        self._part_of: dict[ast.AST, Part] = {statement: part for part in parts for statement in part.tree.body}
        self._follows, self.resolver = follows, Resolver(self._tree, follows, is_flag)
        self._scopes, self._guards = self.resolver.scopes, self.resolver.guards
        self._arguments = Arguments(self.resolver, any(_INPUTS.search(part.code) for part in parts))
        self.sites = list(self._find_sites())

    def read(self) -> Program:
        uses: dict[Use, list[Spot]] = {}
        for site in self.sites:
            uses.setdefault(site.use, []).append(site.spot)
        starred = frozenset(
            self._scopes.mentions.keys() - self._scopes.bindings_of.keys() if self._scopes.stars else ()
        )
        return Program(uses, self.resolver.exports(), self.resolver.stars, set(_patches(self.resolver)), starred)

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
        yield from self._of_classes()

    def _of_classes(self) -> Iterator[Site]:
        """`super().method()`, a metric's own `reset_states`, and a callback's demand for an `lr`."""
        parents, mentions, resolver = self._scopes.parents, self._scopes.mentions, self.resolver
        for name in mentions.get("super", ()):
            owner: ast.AST | None = (call := parents[name])
            while owner and not isinstance(owner, ast.ClassDef):
                owner = parents.get(owner)
            if (
                isinstance(owner, ast.ClassDef)
                and isinstance(call, ast.Call)
                and getattr(parents[call], "attr", "_")[0] != "_"
            ):
                yield from self._sites(call, resolver.inherited_by(owner))
        for method, _ in self._scopes.bindings_of.get(OLD_RESET, ()):
            owner = parents[method]
            if isinstance(owner, ast.ClassDef) and isinstance(method, ast.FunctionDef):
                is_mended = any(
                    parents[one.node] is owner or parents[parents[one.node]] is owner
                    for one in self._scopes.bindings_of.get("reset_state", ())
                )
                if not is_mended and (meanings := extended(resolver.inherited_by(owner), OLD_RESET)):
                    yield self._site(method, method, meanings, True, None)
        for name in mentions.get("hasattr", ()):
            match parents.get(parents[parents[name]]):
                case ast.If(ast.UnaryOp(ast.Not(), ast.Call(_, [one, ast.Constant("lr") as word])), [ast.Raise()]):
                    if meanings := extended(instances(resolver.of(one)), RATE):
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
                word = alias.asname or alias.name
                unused = "" if word == "*" or self.readers_of(alias) or self.may_lend(word.partition(".")[0]) else word
                use = Use(frozenset([meaning]), self._guards.of(statement), True, is_import=True, unused=unused)
                yield Site(use, self._spot(statement, [alias]), statement, alias)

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
        return [line for part in self.parts for line in _DYNAMIC.findall(part.code)] if is_dynamic else []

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

    def _sites(self, start: ast.expr, meanings: Meanings) -> Iterator[Site]:
        """That of the whole dotted name, and then that of a method of its result."""
        parents, node = self._scopes.parents, start
        is_new = any(meaning.by_star for meaning in meanings)
        while meanings:
            parent = parents[node]
            while isinstance(parent, ast.Attribute):
                if parent.attr == RATE and _is_rate(parent, meanings, parents):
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


def _is_rate(node: ast.Attribute, owners: Meanings, parents: dict[ast.AST, ast.AST]) -> bool:
    """Whether it reads or sets an instance's `lr`. `optimizer.lr = optimizer.learning_rate` supplies it instead."""
    parent = parents[node]
    is_supplied = isinstance(parent, ast.Assign) and getattr(parent.value, "attr", "") == "learning_rate"
    return bool(instances(owners) and extended(owners, RATE)) and not (is_supplied and node is not parent.value)  # type: ignore[attr-defined]


def _patches(resolver: Resolver) -> Iterator[Meanings]:
    scopes = resolver.scopes
    for attribute, stores in scopes.stores.items():
        for store, _ in stores:
            owners = resolver.of(store.value)  # type: ignore[attr-defined]
            if attribute != RATE or not _is_rate(store, owners, scopes.parents):  # type: ignore[arg-type]
                yield extended(owners, attribute)
    for name in scopes.mentions.get("setattr", ()):
        if isinstance(call := scopes.parents[name], ast.Call) and len(call.args) == 3:
            yield extended(resolver.of(call.args[0]), _text(call.args[1]) or ANY)
    for name in scopes.mentions.get("sys", ()):
        match scopes.parents.get(scopes.parents[name]):
            case ast.Subscript(ast.Attribute(attr="modules"), ast.Constant(str(module)), ast.Store()):
                yield frozenset([Meaning(tuple(module.split(".")))])
    yield from (extended(resolver.of(owner), ANY) for owner in scopes.opened)


def settings(part: Part) -> Iterator[tuple[str, str]]:
    """Each value that it gives a variable such as KERAS_BACKEND. One that is computed is ANY."""
    if "KERAS" not in part.text and "set_backend" not in part.text:
        return
    for node in ast.walk(part.tree):
        match node:
            case ast.Assign([ast.Subscript(_, key)], value) | ast.Call(
                ast.Attribute(attr="setdefault" | "putenv"), [key, value]
            ):
                yield _text(key), _text(value) or ANY
            case ast.Call(ast.Attribute(attr="set_backend"), [value]):
                yield "KERAS_BACKEND", _text(value)
            case ast.Call(ast.Attribute(attr="run_line_magic"), [ast.Constant("env" | "set_env"), line]):
                yield from _SETTING.findall(_text(line))[:1]
            case ast.Dict(keys, values):
                yield from ((_text(one), _text(given) or ANY) for one, given in zip(keys, values, strict=True))
            case ast.keyword(str(word), value):
                yield word, _text(value) or ANY


def _text(node: ast.AST | None) -> str:
    return str(node.value) if isinstance(node, ast.Constant) else ""
