"""Tell whether code runs in a function of a `tf.data` pipeline, and hand over each such function once it is traced."""

import functools
from typing import Any, Callable, List, Optional

import tensorflow as tf

from ....virtual_tpu.tensorflow.private_names import structured_function, tf_stack
from ...messages import Place
from ...patching import replace
from ...session import Session


class Pipelines:
    def __init__(self) -> None:
        self._depth = 0
        self.on_traced: List[Callable[[Any], None]] = []  # each is given the function's graph
        replace(structured_function.StructuredFunctionWrapper, "__init__", self._trace)

    @property
    def reads_input(self) -> bool:
        """In any other graph, our ops would be taken for the script's, and might be refused by the TPU."""
        return self._depth > 0 or bool(tf.executing_eagerly())

    def _trace(self, real: Any, wrapper: Any, *arguments: Any, **options: Any) -> None:
        self._depth += 1
        try:
            real(wrapper, *arguments, **options)
        finally:
            self._depth -= 1
        for hook in self.on_traced if hasattr(wrapper.function, "graph") else ():
            hook(wrapper.function.graph)


def traced_place(session: Session) -> Optional[Place]:
    """The user's line. Python's own stack shows the copy of their function that AutoGraph made."""
    return session.place([(frame.filename, frame.lineno) for frame in tf_stack.extract_stack()]) or session.place()


@functools.lru_cache(maxsize=None)
def pipelines() -> Pipelines:
    return Pipelines()
