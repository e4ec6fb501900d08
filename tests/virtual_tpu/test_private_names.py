"""A framework's private names are imported in one module, and its self-test covers each that is used."""

import ast
import re
from pathlib import Path

import pytest

import tpucases
from tpucases.in_env.virtual_tpu.self_test import PrivateNameError, PrivateNames

IN_ENV = Path(tpucases.__file__).parent / "in_env"
# The compiler's processes run on a locked JAX, and never on the release under test.
FILES = [
    path
    for folder in ("virtual_tpu", "rehearsal")
    for path in sorted((IN_ENV / folder).rglob("*.py"))
    if path.parent.name != "compiler" and path.name != "private_names.py"
]
PRIVATE = re.compile(r"(tensorflow\.(python|core|compiler|_\w+)|jax\._\w+|jaxlib|(tf_)?keras\.src)(\.\w+)*")


def private_modules(source):
    """Those that it imports, or names in a string."""
    names = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import():
                names += [one.name for one in node.names]
            case ast.ImportFrom(level=0):
                names += [f"{node.module}.{one.name}" for one in node.names]
            case ast.Constant(value=str()):
                names.append(node.value)
    return [name for name in names if PRIVATE.fullmatch(name)]


@pytest.mark.parametrize(
    "line", ["import jaxlib", "from jax._src import core", "from tensorflow import python", "load('jax._src.core')"]
)
def test_each_way_to_import_one_is_seen(line):
    assert private_modules(line)


def test_no_other_module_imports_a_private_one():
    assert {path: found for path in FILES if (found := private_modules(path.read_text()))} == {}


@pytest.mark.parametrize("framework", ["tensorflow", "jax"])
def test_what_is_used_of_a_private_module_is_declared(framework):
    declared = {}
    for node in ast.parse((IN_ENV / "virtual_tpu" / framework / "private_names.py").read_text()).body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("_module"), [_, ast.Constant(attributes)])):
                declared[name] = {one.partition(".")[0] for one in attributes.split()}
    used = set()
    for path in (path for path in FILES if framework in path.relative_to(IN_ENV).parts):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        imports = [one for one in nodes if isinstance(one, ast.ImportFrom) and "private_names" in str(one.module)]
        modules = {one.name for node in imports for one in node.names} & set(declared)
        for node in nodes:
            match node:
                case ast.Attribute(ast.Name(name), attribute) if name in modules:
                    used.add((name, attribute))
    assert used
    assert [(name, attribute) for name, attribute in used if attribute not in declared[name]] == []


def test_a_module_that_is_gone_fails_the_self_test_and_not_the_import():
    names = PrivateNames()
    assert names.module("json.renamed", "JSONDecoder.decode", formerly="json.decoder").__name__ == "json.decoder"
    names.require()
    names.module("json.gone", "loads")
    with pytest.raises(PrivateNameError, match=r"there is no json\.gone\.loads"):
        names.require()
