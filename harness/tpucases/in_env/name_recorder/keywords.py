"""The keywords that a function or a class may accept.

A list is given only for one that was seen to refuse a made-up keyword. Code cannot treat a keyword specially without
naming it, so the list holds every word that the code on the way names. It may be too long, but never too short.
"""

import dis
import inspect
import types
from typing import Any, Dict, Iterable, Iterator, List, Optional, Set

from .messages import ANY_KEYWORD, CALLABLE, STUB

_MADE_UP = "tpucases_made_up_keyword"


def of_function(function: Any, is_method: bool = False) -> str:
    layers = _layers(function)
    if not layers or _takes_any(layers[-1]):
        return ANY_KEYWORD
    if not is_method and _only_raises(layers[-1]):
        return STUB
    # Python itself refuses for a plain function. A wrapper may never call what it claims to wrap.
    if (len(layers) > 1 or layers[0] is not function) and not _refuses(function, {}):
        return ANY_KEYWORD
    return _listed(_words(layers))


def of_class(cls: type) -> str:
    if type(cls).__call__ is not type.__call__:  # tf.Variable makes an instance of another class
        return ANY_KEYWORD
    initializers = [_layers(vars(base)["__init__"]) for base in cls.__mro__[:-1] if "__init__" in vars(base)]
    if not initializers or not initializers[0]:
        return ANY_KEYWORD
    own = initializers[0][-1]
    makers = [layer for base in cls.__mro__[:-1] if "__new__" in vars(base) for layer in _layers(base.__new__)]
    if _only_raises(own) and not makers:
        return STUB
    if not _takes_any(own):
        return _listed(_words(initializers[0])) if _refuses(cls, {}) else ANY_KEYWORD
    # Keras hands keywords up to a base class, which refuses those that are left. Only its classes are safe to make.
    of_keras = any("keras" in base.__module__ for base in cls.__mro__)
    if not of_keras or own.__code__.co_flags & inspect.CO_VARARGS or not _refuses(cls, _required(own)):
        return ANY_KEYWORD
    layers = [*makers, *(layer for one in initializers for layer in one)]
    return _listed(_words([*layers, *(helper for layer in layers for helper in _helpers(layer, cls))]))


def named_in(function: types.FunctionType) -> Set[str]:
    """The words in its code, and in the collections that it reads."""
    code = function.__code__
    read = [function.__globals__.get(name) for name in code.co_names]
    return set(_strings([code, *read, *map(_contents, function.__closure__ or ())]))


def _layers(function: Any) -> List[types.FunctionType]:
    """The Python functions that a keyword passes, from the outermost to the first that does not take any."""
    layers = []
    for _ in range(20):
        if isinstance(function, types.FunctionType):
            layers.append(function)
            if not _takes_any(function):
                break
        if not hasattr(function, "__wrapped__"):
            return layers if isinstance(function, types.FunctionType) else []
        function = function.__wrapped__
    return layers


def _takes_any(function: types.FunctionType) -> bool:
    return bool(function.__code__.co_flags & inspect.CO_VARKEYWORDS)


def _only_raises(function: types.FunctionType) -> bool:
    """Whether it comes to a `raise` before any branch, `try` or `return`."""
    if getattr(function.__code__, "co_exceptiontable", b""):
        return False
    ends = ("RAISE", "RETURN", "YIELD", "JUMP", "FOR_", "SETUP_")
    steps = (step.opname for step in dis.get_instructions(function))
    return next((name for name in steps if any(end in name for end in ends)), "") == "RAISE_VARARGS"


def _required(initializer: types.FunctionType) -> Dict[str, int]:
    code = initializer.__code__
    return dict.fromkeys(code.co_varnames[1 : code.co_argcount - len(initializer.__defaults__ or ())], 1)


def _refuses(function: Any, arguments: Dict[str, int]) -> bool:
    try:
        function(**arguments, **{_MADE_UP: 1})
    except Exception as error:
        return isinstance(error, (TypeError, ValueError)) and _MADE_UP in str(error)
    return False


def _helpers(function: types.FunctionType, cls: type) -> Iterator[types.FunctionType]:
    """The methods and functions to which it may hand its keywords."""
    for name in function.__code__.co_names:
        for found in (getattr(cls, name, None), function.__globals__.get(name)):
            if isinstance(found, types.FunctionType) and "kwargs" in found.__code__.co_varnames:
                yield found


def _words(functions: Iterable[types.FunctionType]) -> Set[str]:
    words: Set[str] = set()
    for function in functions:
        code = function.__code__
        words.update(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
        if _takes_any(function) or "kwargs" in code.co_varnames[: code.co_argcount]:
            named = named_in(function)
            # Keras 2 has a wrapper that accepts each weight's name with `_layout` after it.
            endings = [word for word in named if word[0] == "_" and hasattr(function, "__wrapped__")]
            words.update(named, (word + ending for word in named for ending in endings))
    return words - {"self", "cls"}


def _contents(cell: Any) -> Optional[object]:
    try:
        return cell.cell_contents  # type: ignore[no-any-return]
    except ValueError:
        return None


def _strings(value: object, depth: int = 5) -> Iterator[str]:
    if isinstance(value, str):
        if value.isidentifier():
            yield value
    elif isinstance(value, types.CodeType):
        yield from _strings(value.co_consts, depth)
    elif depth and isinstance(value, (tuple, list, set, frozenset, dict)) and len(value) < 200:
        for part in value:
            yield from _strings(part, depth - 1)


def _listed(words: Set[str]) -> str:
    return CALLABLE + " ".join(sorted(words))
