"""What a call is given that Keras 2 took and Keras 3 refuses, though it has the function and the keyword."""

import ast
import functools
import re

from ..full_names import CALL, KERAS_TENSOR, KERAS_VARIABLE, Meaning, Meanings, instances, is_model, plainly
from .resolving import Resolver
from .tensors import Tensors, takes_no_keras_tensor

_LISTS = ("metrics", "weighted_metrics")
_METRIC = re.compile(r"(keras|tensorflow_addons)\.(metrics|losses)\.\w+(\(\))?")
_RATE = re.compile(r"keras\.optimizers\..*\(\)\.(lr|learning_rate)")


class Arguments:
    def __init__(self, resolver: Resolver, makes_inputs: bool) -> None:
        self._resolver, self._tensors = resolver, Tensors(resolver) if makes_inputs else None

    def refused_in(self, call: ast.Call, meanings: Meanings) -> tuple[str, ...]:
        """Each as a keyword, or as the kind of value."""
        match _may_refuse(meanings):
            case "compile":
                return tuple(one.arg for one in call.keywords if one.arg in _LISTS and self._is_one_metric(one.value))
            case "set_value" if any(
                self._resolver.matches(one, _RATE) for one in [*call.args, *(one.value for one in call.keywords)][:1]
            ):
                return (KERAS_VARIABLE,)
            case "op" if self._tensors and self._tensors.is_given_one(call):
                return (KERAS_TENSOR,)
        return ()

    def _is_one_metric(self, node: ast.expr) -> bool:
        """Not a parameter, nor a name with several values: another may be a list, or None."""
        match value := self._resolver.definitions.value_of(node):
            case ast.Constant(str()) | ast.Lambda():
                return True
            case ast.Name() | ast.Attribute() if instances(self._resolver.of(value)):
                return False
        return self._resolver.matches(value, _METRIC) or isinstance(
            self._resolver.definitions.of(value), ast.FunctionDef
        )


@functools.lru_cache(maxsize=2**14)
def _may_refuse(meanings: Meanings) -> str:
    kinds = set(map(_kind, meanings))
    return kinds.pop() if len(kinds) == 1 else ""


def _kind(meaning: Meaning) -> str:
    if CALL in meaning.parts:  # that of another file's class is judged once it has been followed
        is_kerass = is_model(meaning.parts[:-2]) or meaning.parts[0] not in ("tensorflow", "keras")
        return "compile" if meaning.parts[-1] == "compile" and is_kerass else ""
    name = plainly(".".join(meaning.parts))
    if not name.startswith(("keras.backend.", "tensorflow.")):
        return ""
    return "set_value" if name == "keras.backend.set_value" else "op" if takes_no_keras_tensor(name) else ""
