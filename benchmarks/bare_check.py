"""The least that `check` must do: `export MODEL HLO BATCH` in the user's TensorFlow, then `compile HLO` for v5e."""

import importlib.util
import runpy
import sys
from collections.abc import Callable
from pathlib import Path

_STEPS = ("train_step", "test_step")


def export(model_path: str, hlo_path: str, batch: str) -> None:
    import tensorflow as tf

    model = tf.keras.models.load_model(model_path)
    model.optimizer.build(model.trainable_variables)
    specs = tf.TensorSpec([int(batch), *model.inputs[0].shape[1:]]), tf.TensorSpec([int(batch)], tf.int32)

    def hlo_of(method: Callable[[object], object]) -> bytes:
        step = tf.function(lambda x, y: method((x, y)), jit_compile=True)
        return bytes(step.experimental_get_compiler_ir(*specs)(stage="hlo_serialized"))

    for name in _STEPS:
        Path(hlo_path + name).write_bytes(hlo_of(getattr(model, name)))


def compile_for_v5e(hlo_path: str) -> None:
    from jaxlib import xla_client

    package = importlib.util.find_spec("libtpu")
    assert package and package.origin
    pjrt = runpy.run_path(str(Path(__file__).parents[1] / "harness/tpucases/in_env/virtual_tpu/compiler/pjrt.py"))
    libtpu = pjrt["Libtpu"](str(Path(package.origin).with_name("libtpu.so")))
    topology, options = libtpu.topology("v5e:2x2", {}), xla_client.CompileOptions().SerializeAsString()
    for name in _STEPS:
        libtpu.compile(topology, Path(hlo_path + name).read_bytes(), b"hlo", options)


if __name__ == "__main__":
    export(*sys.argv[2:]) if sys.argv[1] == "export" else compile_for_v5e(sys.argv[2])
