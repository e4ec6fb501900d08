"""Which layer made an op, and which line of the user's own stands for it."""

import functools
import posixpath
import re
import weakref
from typing import Any, Iterator, List, Optional, Sequence, Tuple
from unittest import mock

import tensorflow as tf

from ...virtual_tpu.tensorflow.private_names import functions_of
from ..messages import Place
from ..session import Session
from ..user_files import is_users

_NODE = re.compile(r'op_name="([^"]+)"|\{\{node ([^}\s]+)\}\}|\bnode `?([\w./-]+)')


class Origins:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._made_at: Any = weakref.WeakKeyDictionary()
        # By graph: each call of a layer, with the positions of the ops that it made. An inner call comes first.
        self._calls: Any = weakref.WeakKeyDictionary()
        self._names: Any = weakref.WeakKeyDictionary()  # by graph, its ops': the rounding check asks of each product

    def following_layers(self, keras: Any) -> Any:
        """A patch of `Layer`, to start or to enter."""
        layer = keras.layers.Layer
        new, call = layer.__new__, layer.__call__

        @functools.wraps(new)  # with Keras's own module name, AutoGraph leaves these alone
        def new_here(*arguments: Any, **options: Any) -> Any:
            made = new(*arguments, **options)
            self._made_at[made] = self._session.place()
            return made

        @functools.wraps(call)
        def call_and_record(called: Any, *arguments: Any, **options: Any) -> Any:
            if not tf.inside_function() or isinstance(called, keras.Model):
                return call(called, *arguments, **options)
            graph = tf.compat.v1.get_default_graph()
            first = graph.version  # its count of ops
            outputs = call(called, *arguments, **options)
            self._calls.setdefault(graph, []).append((range(first, graph.version), called))
            return outputs

        return mock.patch.multiple(layer, __new__=staticmethod(new_here), __call__=call_and_record)

    def made_at(self, layer: Any) -> Optional[Place]:
        place: Optional[Place] = self._made_at.get(layer)
        return place

    def of(self, chain: Sequence[Any]) -> Tuple[Optional[str], Optional[Place]]:
        """`chain` is an op, then the ops that call the functions which hold it."""
        layer = next(filter(None, map(self._layer_of, chain)), None)
        stacks = ([(frame.filename, frame.lineno) for frame in op.traceback or ()] for op in chain)
        line = next(filter(None, map(self._session.place, stacks)), None)
        if layer is None:
            return None, line
        # In a layer of Keras's own, the user's innermost line is only the call of `fit`.
        code = getattr(getattr(layer, "function", None) or type(layer).call, "__code__", None)
        own_code = code is not None and is_users(code.co_filename)
        return layer.name, line if own_code else self._made_at.get(layer) or line

    def named_in(self, error: str, graph: Any) -> Tuple[Optional[str], Optional[Place]]:
        """For the op that a message of TensorFlow's or the compiler's names."""
        names = ["".join(found) for found in _NODE.findall(error)]
        candidates = [op for op in _all_ops(graph) for name in names if f"/{name}".endswith(f"/{op.name}")]
        return self.of([max(candidates, key=lambda op: len(op.name))] if candidates else [])

    def _layer_of(self, op: Any) -> Any:
        calls: List[Any] = self._calls.get(op.graph, [])
        if not calls:
            return None
        names = self._names.get(op.graph, [])
        if len(names) != op.graph.version:
            names = self._names[op.graph] = [one.name for one in op.graph.get_operations()]
        positions = [names.index(op.name), *_forward_op(op.name, names)]
        return next((layer for position in positions for made, layer in calls if position in made), None)


def _forward_op(name: str, names: List[str]) -> List[int]:
    """A gradient's op is made later, under the whole name scope of the op that it is for. Layers' names may repeat."""
    gradient = re.search(r"\bgradient(?:s|_tape)(?:_\d+)?/(.*)", name)
    scope = posixpath.dirname(gradient[1].replace("_grad/", "/")) if gradient else ""
    while scope:
        for position, other in enumerate(names):
            if scope in (other, posixpath.dirname(other)):
                return [position]
        scope = posixpath.dirname(scope)
    return []


def _all_ops(graph: Any) -> Iterator[Any]:
    for one in [graph, *(getattr(function, "graph", None) for function in functions_of(graph).values())]:
        yield from one.get_operations() if one is not None else ()
