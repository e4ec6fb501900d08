"""How the CPU's export, which the virtual TPU uses, differs from the TPU's: `python benchmarks/compare_exports.py`.

Both come from tensorflow-tpu's TensorFlow version: the TPU's from that build, and the CPU's from the stock one. Each
program is reduced to a count of its instructions by opcode and shape.
"""

import collections
import json
import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

_HERE = Path(__file__).parent
_MODELS = ("resnet50", "xception", "efficientnet_b0", "mobilenet_v2", "lstm", "transformer")


class _ExportedError(BaseException):
    """Carries the first program that a check compiles out of the check."""


def _instructions(function: Callable[..., Any], arguments: Any, platform: str) -> dict[str, int]:
    import tensorflow as tf
    from tensorflow.compiler.xla.service import hlo_pb2

    flat = [one if isinstance(one, tf.TensorSpec) else tf.convert_to_tensor(one) for one in tf.nest.flatten(arguments)]
    step = tf.function(lambda *values: function(*tf.nest.pack_sequence_as(arguments, values)), jit_compile=True)
    try:
        export = step.experimental_get_compiler_ir(*(tf.TensorSpec(one.shape, one.dtype) for one in flat))
        hlo = export(stage="hlo_serialized", **({"platform_name": "TPU"} if platform == "TPU" else {}))
    except (TypeError, ValueError, tf.errors.OpError):
        return {"refused": 1}
    found = [one for part in hlo_pb2.HloModuleProto.FromString(hlo).computations for one in part.instructions]
    return collections.Counter(f"{one.opcode} {one.shape.element_type} {list(one.shape.dimensions)}" for one in found)


def _of_model(name: str, platform: str) -> dict[str, int]:
    """With no chip the TPU's export takes no variables, so this is the gradient, with the weights as arguments."""
    import keras
    import tensorflow as tf

    model = runpy.run_path(str(_HERE / "models.py"))[name]()

    def gradients(weights: Any, state: Any, x: Any, y: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(weights)
            scores, state = model.stateless_call(weights, state, x, training=True)
            loss = tf.reduce_mean(keras.losses.sparse_categorical_crossentropy(y, scores))
        return [tf.convert_to_tensor(one) for one in tape.gradient(loss, weights)], state

    groups = (model.trainable_variables, model.non_trainable_variables)
    specs = [[tf.TensorSpec(one.shape, one.dtype) for one in group] for group in groups]
    inputs = tf.TensorSpec([128, *model.inputs[0].shape[1:]], model.inputs[0].dtype)
    return _instructions(gradients, [*specs, inputs, tf.TensorSpec([128], tf.int32)], platform)


def _of_check(path: str, check: str, platform: str) -> dict[str, int]:
    class Rig:
        keras2 = __import__("tf_keras")

        def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
            def call(*arguments: Any) -> Any:
                raise _ExportedError(_instructions(function, arguments, platform))

            return call

    try:
        runpy.run_path(path)[check](Rig())
    except _ExportedError as exported:
        return dict(exported.args[0])
    raise RuntimeError(f"{path} compiled nothing")


def _export_all(platform: str, out: str, *paths: str) -> None:
    found = {name: _of_model(name, platform) for name in _MODELS}
    for path in paths:
        found.update({f"{Path(path).stem}::{check}": _of_check(path, check, platform) for check in ("broken", "fixed")})
    Path(out).write_text(json.dumps(found))


def main() -> None:
    from tpucases import catalog
    from tpucases.environments.compilers import TPU_KERNELS, build_compiler, compiler_variables
    from tpucases.frameworks import TENSORFLOW

    own = catalog.of_framework(catalog.load(), "tensorflow")
    cases = [case for case in own if case.with_compiler and "compile" in case.rig_calls]
    paths = [case.path for case in cases if "libtpu-lock" not in case.needs]
    sides = []
    with tempfile.TemporaryDirectory() as name:
        env = {**os.environ, **compiler_variables(Path(name))}
        stock = TENSORFLOW.releases.python(None, "2.19.1")
        for platform, python in [("CPU", stock), ("TPU", build_compiler(TPU_KERNELS).python)]:
            subprocess.run([python, __file__, platform, f"{name}/out", *paths], env=env, check=True)
            sides.append(json.loads(Path(name, "out").read_text()))
    for program in sides[0]:
        cpu, tpu = (collections.Counter(side[program]) for side in sides)
        differing = sorted({key.split()[0] for key in (cpu - tpu) + (tpu - cpu)})
        outcome = "both refuse it" if cpu == tpu == {"refused": 1} else ", ".join(differing) or "the same"
        print(
            f"{program:<34}{cpu.total():>7}{tpu.total():>7}{(cpu - tpu).total():>6}{(tpu - cpu).total():>6}  {outcome}"
        )


if __name__ == "__main__":
    _export_all(*sys.argv[1:]) if sys.argv[1:] else main()
