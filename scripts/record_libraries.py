"""Record the TensorFlow and Flax names that libraries have dropped, for `tpucases scan`. `--check` only compares.

Their wheels are read, and nothing in them is run.
"""

import ast
import importlib.util
import lzma
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from tpucases.base.files import write_atomically
from tpucases.environments import uv
from tpucases.environments.releases import releases_between
from tpucases.scanning.releases.libraries import LIBRARIES, TABLE, Library

# The last release with the names, the first without, and the newest to check.
_VERSIONS = {"transformers": ("4.57.6", "5.0.0", "5.27.1"), "diffusers": ("0.39.0", "0.40.0", "0.44.0")}
_OF_THE_FRAMEWORKS = re.compile(r"^(TF|Flax)[A-Z]|(^|[._])(?i:tf|tf2|tensorflow|keras|flax|jax)([._]|$)")


class Module:
    """What a file binds outside its functions and classes. That includes what it imports only for type checkers."""

    def __init__(self, name: str, file: Path) -> None:
        tree = ast.parse(file.read_bytes())
        self.is_package = file.name == "__init__.py"
        self.defined: set[str] = set()
        self.imported: set[str] = set()
        self.starred: list[str] = []
        self.listed: set[str] | None = None  # its __all__
        self.strings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
        package = name if self.is_package else name.rpartition(".")[0]
        for node in _outside_definitions(tree):
            match node:
                case ast.FunctionDef(name=word) | ast.ClassDef(name=word) | ast.Name(id=word, ctx=ast.Store()):
                    self.defined.add(word)
                case ast.ImportFrom(module=source, names=[ast.alias(name="*")], level=level):
                    self.starred.append(importlib.util.resolve_name("." * level + (source or ""), package))
                case ast.alias(name=word, asname=alias) if word != "*":
                    self.imported.add(alias or word)
                case ast.Assign(targets=[ast.Name(id="__all__")], value=ast.List(elts=words)):
                    self.listed = {str(word.value) for word in words if isinstance(word, ast.Constant)}


Modules = dict[str, Module]


def _outside_definitions(node: ast.AST) -> Iterator[ast.AST]:
    for part in ast.iter_child_nodes(node):
        yield part
        if not isinstance(part, (ast.FunctionDef, ast.ClassDef, ast.comprehension)):
            yield from _outside_definitions(part)


def modules_of(library: str, version: str) -> Modules:
    with tempfile.TemporaryDirectory() as folder:
        uv.unpack(f"{library}=={version}", Path(sys.executable), Path(folder))
        files = {
            ".".join(file.relative_to(folder).with_suffix("").parts).removesuffix(".__init__"): file
            for file in Path(folder, library).rglob("*.py")
        }
        return {name: Module(name, file) for name, file in files.items()}


def _offered(name: str, modules: Modules) -> set[str]:
    module = modules[name]
    stars = (modules[one].listed or _offered(one, modules) for one in module.starred if one in modules)
    return module.defined.union(module.imported, *stars)


def _may_have(name: str, word: str, modules: Modules) -> bool:
    """It errs towards yes: a lazy module serves names that it holds as strings, or that a module under it lists."""
    under = (module for other, module in modules.items() if other.startswith(f"{name}."))
    if _exists(f"{name}.{word}", modules) or any(word in (module.listed or ()) for module in under):
        return True
    return name in modules and (word in modules[name].strings or word in _offered(name, modules))


def _exists(name: str, modules: Modules) -> bool:
    return name in modules or any(other.startswith(f"{name}.") for other in modules)  # a folder needs no __init__.py


def recorded(library: str) -> Library:
    last, first, newest = _VERSIONS[library]
    if releases_between(library, last, first) != [last, first]:
        sys.exit(f"{library} has a release between {last} and {first}. Correct the versions in this script.")
    old, *later = (modules_of(library, version) for version in (last, first, newest))
    general = {name: module for name, module in old.items() if not _OF_THE_FRAMEWORKS.search(name)}
    # Such a name as `WarmUp` tells its framework only by its module.
    shared = {word for module in general.values() for word in module.defined if not _OF_THE_FRAMEWORKS.search(word)}
    special = {word for module in old.values() for word in module.defined if word[0] != "_"} - shared
    names: dict[str, list[str]] = {}
    for name in sorted(general):
        submodules = {other.rpartition(".")[2] for other in old.keys() - general if other.rpartition(".")[0] == name}
        words = sorted((_offered(name, old) & special) | submodules)
        if gone := [word for word in words if not any(_may_have(name, word, modules) for modules in later)]:
            names[name] = gone
    above = {name.rsplit(".", up)[0] for name in names for up in range(name.count("."))}
    # A lazy package may serve a module that has no file, under a name that it holds as a string.
    lost = [name for name in above if not any(_may_have(*name.rpartition(".")[::2], modules) for modules in later)]
    print(f"{library}: {sum(map(len, names.values()))} names in {len(names)} modules")
    return Library(last, first, newest, names, sorted(lost))


def main() -> None:
    text = msgspec.json.encode({library: recorded(library) for library in LIBRARIES})
    if "--check" not in sys.argv:
        write_atomically({TABLE: lzma.compress(text, preset=9)})
    elif text != lzma.decompress(TABLE.read_bytes()):
        sys.exit(f"{TABLE.name} is not what the wheels say. Run scripts/record_libraries.py.")


if __name__ == "__main__":
    main()
