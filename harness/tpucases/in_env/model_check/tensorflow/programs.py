"""A model's steps as programs for the TPU compiler, made by the virtual TPU's own tracing and export."""

import contextlib
from typing import Any, Callable, Dict, List, Optional, Tuple

import tensorflow as tf

from ...process.channel import RefusalError
from ...versions import TENSORFLOW_FOR_EXPORT
from .layers import Marks, in_bfloat16, layers_of
from .loading import is_keras, versions
from .steps import Step


class Programs:
    """`strategy` is the TPUStrategy in whose scope the model was made. With none, the steps are one core's."""

    def __init__(self, model: Any, options: Dict[str, Any], strategy: Any = None) -> None:
        too_old = TENSORFLOW_FOR_EXPORT.refusal(tf.__version__)
        if too_old:
            raise RefusalError(too_old)
        self._strategy = strategy
        self._harmless_bytes: Optional[int] = options.get("harmless_bytes")  # given if a plan is wanted, and no program
        self._scope = (strategy or tf.distribute.get_strategy()).scope
        with self._scope():
            self._step = Step(model, options)

    def export(self, batch: int, folder: str, bfloat16: bool, validation: bool) -> Dict[str, Any]:
        """Write each step's program in the folder. One that TensorFlow refuses has an `error` instead."""
        step, marks = self._step, Marks()
        if bfloat16 and not is_keras(step.model):
            return {"unknown": "A SavedModel's types are fixed."}
        if bfloat16 and any(layer.compute_dtype == "bfloat16" for layer in layers_of(step.model)):
            return {"unknown": "The model computes in bfloat16 already."}
        with contextlib.ExitStack() as stack:
            with self._scope():
                model = stack.enter_context(in_bfloat16(step.model)) if bfloat16 else step.model
                stack.enter_context(marks.on(model))
                (name, first), *others = step.functions(model).items()
            data, traced = step.data.fitting(batch, lambda specs: self._traced(first, specs))
            steps = [(name, traced), *((name, self._traced(other, data)) for name, other in others if validation)]
        examples = tf.nest.flatten(data[0] if isinstance(data, tuple) else data)
        return {
            **versions(step.keras),
            "assumed": step.assumed,
            "layers": marks.layers,
            "inputs": [[one.shape.as_list()[1:], one.dtype.name] for one in examples],
            "programs": [
                _export(name, traced, f"{folder}/{name}.hlo", marks, self._harmless_bytes) for name, traced in steps
            ],
        }

    def _traced(self, function: Callable[[Any], Any], data: Any) -> Tuple[Any, List[Any]]:
        from ...virtual_tpu.tensorflow.tracing import only_traced

        def on_a_core(data: Any) -> Any:
            return tf.nest.map_structure(tf.convert_to_tensor, function(data))

        def step(data: Any) -> None:
            if self._strategy:
                self._strategy.run(function, args=(data,))
            else:
                tf.compat.v1.tpu.rewrite(on_a_core, [data])

        return only_traced(tf.function(step), data)


def _export(
    name: str, traced: Tuple[Any, List[Any]], path: str, marks: Marks, harmless_bytes: Optional[int]
) -> Dict[str, Any]:
    from ...virtual_tpu.tensorflow.export import Exporter
    from ...virtual_tpu.tensorflow.library import Library
    from ...virtual_tpu.tensorflow.planning import plan_of

    step, values = traced
    exporter = Exporter(step, Library(step))
    try:
        hlo = exporter.hlo(values)
    except tf.errors.OpError as error:
        ops = [(one.op, _layer(one.origins, marks), one.dtype) for one in exporter.unsupported]
        found = [{"op": op, "layer": layer, "dtype": dtype} for op, layer, dtype in dict.fromkeys(ops)]
        return {"name": name, "error": error.message, "ops": found}
    if harmless_bytes is not None:
        return {"name": name, "plan": vars(plan_of(hlo, lambda: exporter.compiled_for_cpu(values), harmless_bytes))}
    with open(path, "wb") as file:
        file.write(hlo.SerializeToString(deterministic=True))
    return {"name": name, "path": path, "replicas": step.replicas}


def _layer(origins: List[Any], marks: Marks) -> Any:
    return next(filter(None, (marks.layer_in(op.name) for op in origins)), None)
