"""Read Python files with `ast`: a case's own, and those beside it that it imports."""

import ast
import tokenize
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..base.errors import TpucasesError

MAX_FILE_BYTES = 1_000_000


class Source(NamedTuple):
    text: str
    tree: ast.Module
    parents: dict[ast.AST, ast.AST]  # of every node but the root, so that the tree is walked once


def read_source(path: Path) -> Source:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TpucasesError(f"{path}:1: a case file may hold at most 1 MB. Load data from a file beside it.")
        with tokenize.open(path) as file:
            text = file.read()
        tree = ast.parse(text, str(path))
    except SyntaxError as error:
        raise TpucasesError(f"{path}:{error.lineno or 1}: not valid Python in UTF-8: {error.msg}.") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise TpucasesError(f"{path}:1: not valid Python in UTF-8: {error}.") from error
    except OSError as error:
        raise TpucasesError(f"Cannot read {path}: {error.strerror}.") from error
    nodes: list[ast.AST] = [tree]
    parents: dict[ast.AST, ast.AST] = {}
    for node in nodes:
        for child in ast.iter_child_nodes(node):
            parents[child] = node
            nodes.append(child)
    return Source(text, tree, parents)


def imported_beside(path: Path, case: Source) -> dict[str, Source]:
    """The modules and packages in the case's folder that it imports, directly or not, by their paths from there."""
    found: dict[str, Source] = {}
    pending = [case]
    while pending:
        for name in set(_imported(pending.pop())):
            module, package = path.with_name(f"{name}.py"), path.with_name(name)
            files = [module] if module.is_file() else sorted(package.rglob("*.py")) if name[0] == "_" else []
            for file in files:
                if file != path and (key := file.relative_to(path.parent).as_posix()) not in found:
                    found[key] = read_source(file)
                    pending.append(found[key])
    return dict(sorted(found.items()))


def _imported(source: Source) -> Iterator[str]:
    for node in source.parents:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
