"""A case as one standalone script: the case file, then only those parts of the rig that it reaches."""

import ast
import json
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from ..base.errors import TpucasesError
from ..base.files import PACKAGE
from ..catalog import Case
from ..frameworks import FRAMEWORKS, Framework
from ..machine import Target

_CORE_MODULES = ("process/linux", "process/network", "process/messages", "rigs/rig", "rigs/standalone")

_HEADING = """\
# A standalone reproducer from tpucases. `python FILE` provokes the failure on the CPU, and
# `python FILE fixed` runs the fix."""
_GUARD_HEADING = "# A standalone guard from tpucases. `python FILE` runs it on the CPU."
# They are written out, because AutoGraph and tracebacks read a function's source from its file.
_CARRY = """

def _carry(files):
    import pathlib, sys, tempfile

    folder = pathlib.Path(tempfile.mkdtemp())
    for name, lines in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("\\n".join(lines), encoding="utf-8")
    sys.path.append(str(folder))


_carry({files})  # the files beside the case that it imports"""


@dataclass(frozen=True)
class _Piece:
    """An import, constant, function, class heading or method of the rig."""

    name: str
    text: str
    mentions: frozenset[str]
    owner: str | None = None  # a method's class
    is_import: bool = False


def standalone_script(case: Case) -> str:
    if case.documented_only:
        raise TpucasesError(f"{case.id} is documented only, so it has no code to reproduce it.")
    framework = FRAMEWORKS[case.framework]
    if "tpu-compiler" in case.needs or case.rig_calls & set(framework.lent):
        raise TpucasesError(
            f"{case.id} needs the TPU compiler or another environment, which one script cannot carry. "
            f"Attach {case.path} and this command instead: "
            f"tpucases run {case.id} --device={framework.compiler_devices[0]}"
        )
    if "any-tpu" in case.needs:
        raise TpucasesError(
            f"{case.id} needs a TPU or the virtual one, which one script cannot carry. Attach {case.path} and this "
            f"command instead: tpucases run {case.id} --device=virtual-tpu --no-compiler"
        )
    tree = ast.parse(case.source)
    futures = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    opening = [*(tree.body[:1] if ast.get_docstring(tree) else []), *futures]
    lines, head = case.source.split("\n"), opening[-1].end_lineno if opening else 0
    variables = {"OPENBLAS_NUM_THREADS": "1", **framework.device_variables(Target("cpu"), None), **case.env}
    names = {"run_alone", framework.rig, *_mentions(tree)}
    pieces = _reached(framework, names.union(*map(_mentions, map(ast.parse, case.imported.values()))))
    imports = sorted({piece.text for piece in pieces if piece.is_import}, key=lambda text: (text[0] == "f", text))
    rig = "\n\n".join(["\n".join(imports), *(piece.text for piece in pieces if not piece.is_import)])
    return "\n".join(
        [
            _GUARD_HEADING if case.guard else _HEADING,
            *lines[:head],
            "",
            "import os",
            "",
            f"os.environ.update({variables!r})",
            *([_CARRY.format(files=_literal(case.imported))] if case.imported else []),
            *lines[head:],
            "",
            "def _run_with_rig(checks):",
            textwrap.indent(rig, "    "),
            "",
            f"    run_alone({framework.rig}, checks, memory_limit_mb={case.symptom.memory_limit_mb:g})",
            "",
            "",
            'if __name__ == "__main__":',
            f'    _run_with_rig({{"broken": {case.checks[0]}, "fixed": fixed}})',
            "",
        ]
    )


def _literal(files: dict[str, str]) -> str:
    return json.dumps({name: text.split("\n") for name, text in files.items()}, indent=4, ensure_ascii=False)


def _reached(framework: Framework, names: set[str]) -> list[_Piece]:
    modules = [
        *_CORE_MODULES,
        *(f"rigs/{framework.name}/{name}" for name in framework.rig_modules),
    ]
    pieces = [piece for module in modules for piece in _pieces(module)]
    while True:
        kept = [piece for piece in pieces if piece.name in names and (piece.owner is None or piece.owner in names)]
        grown = names.union(*(piece.mentions for piece in kept))
        if grown == names:
            return kept
        names = grown


def _pieces(module: str) -> Iterator[_Piece]:
    source = (PACKAGE / "in_env" / f"{module}.py").read_text(encoding="utf-8")
    lines = source.split("\n")

    def text(node: ast.stmt, end: int | None = None) -> str:
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        return "\n".join(lines[first - 1 : end or node.end_lineno]).rstrip()

    for node in ast.parse(source).body:
        match node:
            case ast.Import() | ast.ImportFrom(level=0):
                for alias in node.names:
                    single = (
                        ast.Import([alias]) if isinstance(node, ast.Import) else ast.ImportFrom(node.module, [alias], 0)
                    )
                    yield _Piece(alias.asname or alias.name, ast.unparse(single), frozenset(), is_import=True)
            case (
                ast.Assign(targets=[ast.Name(id=name)])
                | ast.AnnAssign(target=ast.Name(id=name))
                | ast.FunctionDef(name=name)
            ):
                yield _Piece(name, text(node), _mentions(node))
            case ast.ClassDef(name=name):
                methods = [part for part in node.body if isinstance(part, ast.FunctionDef)]
                # The constructor always goes along, so that the class is never empty.
                heading = [*node.decorator_list, *node.bases, *(part for part in node.body if part not in methods)]
                end = methods[0].lineno - len(methods[0].decorator_list) - 1 if methods else None
                mentions = frozenset({".__init__", ".__init_subclass__"}).union(*map(_mentions, heading))
                yield _Piece(name, text(node, end), mentions)
                for method in methods:
                    yield _Piece(f".{method.name}", text(method), _mentions(method), owner=name)


def _mentions(tree: ast.AST) -> frozenset[str]:
    """The names that a piece of code uses; an attribute has a dot before it."""
    nodes = list(ast.walk(tree))
    return frozenset(
        [node.id for node in nodes if isinstance(node, ast.Name)]
        + [f".{node.attr}" for node in nodes if isinstance(node, ast.Attribute)]
    )
