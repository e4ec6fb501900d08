"""Call a function in a user's file, running only those of the file's top-level statements that it needs.

The rest may train for hours, or save a model over a real one.
"""

import ast
import os
import re
import sys
import types
from typing import Any, Callable, List, Set

from ..process.channel import RefusalError

_SETTING = re.compile(r"environ|putenv|sys\.path|\w\.config\.|set_\w*(policy|floatx|data_format|backend)|register")
_WORK = re.compile(
    r"(fit(?!_on_)|train|evaluate|predict|save|export|plot|write|apply|minimize|summary|run|unlink|rm|rename)\w*"
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_BLOCKS = ("body", "orelse", "finalbody", "handlers")


def function_in(path: str, name: str) -> Callable[[], Any]:
    with open(path, "rb") as file:
        tree = ast.parse(file.read(), path)
    needed = {name}
    imported = {(part.asname or part.name).split(".")[0] for part in ast.walk(tree) if isinstance(part, ast.alias)}
    while True:
        used: Set[str] = set()
        kept = _needed_of(tree.body, needed, used, set())
        # Every import stays. Were a module needed, so would be each call of it, such as `os.remove`.
        if used - imported <= needed:
            break
        needed |= used - imported
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    sys.dont_write_bytecode, sys.argv = True, [path]
    module = sys.modules["tpucases_model"] = types.ModuleType("tpucases_model")
    module.__file__, tree.body = path, kept
    exec(compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True), vars(module))
    function: Callable[[], Any] = vars(module).get(name)  # type: ignore[assignment]
    if not callable(function):
        raise RefusalError(f"{path} has no function {name!r}. Name one that returns the model.")
    return function


def _needed_of(block: List[Any], needed: Set[str], used: Set[str], opened: Set[str]) -> List[Any]:
    """The statements that stay. The names that they use are added to `used`. `opened` are those of a kept `with`."""
    kept = []
    for statement in block:
        if hasattr(statement, "body") and not isinstance(statement, _DEFINITIONS):
            statement = _thinned(statement, needed, used, opened)
        elif _matters(statement, needed) or (_used(statement) & opened and not _is_training(statement)):
            used.update(_used(statement))
            statement = _unless_it_trains(statement)
        else:
            statement = None
        kept += [statement] if statement else []
    return kept


def _thinned(statement: Any, needed: Set[str], used: Set[str], opened: Set[str]) -> Any:
    """An `if`, `with`, `try` or loop with only what is needed in it, or None if that is nothing."""
    fields = dict(ast.iter_fields(statement))
    blocks = {name: _needed_of(fields[name], needed, used, opened) for name in _BLOCKS if fields.get(name)}
    if not any(blocks.values()):
        return None
    if isinstance(statement, ast.With):  # a file that is opened for writing must be written too
        opened = opened.union(*(_names(item.optional_vars) for item in statement.items if item.optional_vars))
        blocks["body"] = _needed_of(statement.body, needed, used, opened)
    if isinstance(statement, ast.While):  # what ends it may be any of its statements
        used.update(_used(statement))
        return statement
    if "handlers" in blocks:
        blocks["handlers"] = [
            _thinned(one, needed, used, opened) or ast.ExceptHandler(one.type, one.name, [ast.Pass()])
            for one in statement.handlers
        ]
    thin = type(statement)(**{**fields, **{name: block or [ast.Pass()] for name, block in blocks.items()}})
    used.update(_used(thin))
    return ast.copy_location(thin, statement)


def _is_training(statement: Any) -> bool:
    called = getattr(getattr(statement, "value", None), "func", None)
    return isinstance(called, ast.Attribute) and called.attr in ("fit", "fit_generator")


def _unless_it_trains(statement: Any) -> Any:
    """`model = model.fit(...)` trains, but `scaler = scaler.fit(...)` is set-up. Only the object can tell."""
    if not _is_training(statement):
        return statement
    guard: Any = ast.parse("if not hasattr(_, 'train_step'): pass").body[0]
    guard.test.operand.args[0], guard.body = statement.value.func.value, [statement]
    return guard


def _matters(statement: Any, needed: Set[str]) -> bool:
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return True
    if isinstance(statement, _DEFINITIONS):
        return statement.name in needed or any(map(_is_setting, statement.decorator_list))
    if isinstance(statement, ast.Expr):
        called = getattr(statement.value, "func", None)
        if called is None or _is_setting(called):
            return called is not None
        # A method may change its object, as `compile` and `add` do.
        method = isinstance(called, ast.Attribute) and isinstance(called.value, ast.Name)
        return method and called.value.id in needed and not _WORK.fullmatch(called.attr)
    targets = [*getattr(statement, "targets", ()), *filter(None, [getattr(statement, "target", None)])]
    return any(
        (_is_setting(target) and not isinstance(target, ast.Name)) or _names(target) & needed for target in targets
    )


def _is_setting(node: Any) -> bool:
    """Whether it names something that changes how Python or Keras behaves, such as `os.environ`."""
    words = []
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        words += [node.attr] if isinstance(node, ast.Attribute) else []
        node = node.func if isinstance(node, ast.Call) else node.value
    return bool(_SETTING.search(".".join([getattr(node, "id", ""), *reversed(words)])))


def _names(node: Any) -> Set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _used(node: Any) -> Set[str]:
    """The names of the file that it uses. A function's own variables and parameters are none."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return {name for child in ast.iter_child_nodes(node) for name in _used(child)}
    parts = list(ast.walk(node))
    own = {part.arg for part in parts if isinstance(part, ast.arg)}
    own |= {part.id for part in parts if isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load)}
    own -= {name for part in parts if isinstance(part, ast.Global) for name in part.names}
    heading = [node.args, *node.decorator_list, *filter(None, [node.returns])]
    return {name for part in node.body for name in _used(part) - own} | {name for one in heading for name in _used(one)}
