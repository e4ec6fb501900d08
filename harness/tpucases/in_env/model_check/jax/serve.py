"""Answer the harness's requests about one model file, with its steps as programs for the TPU compiler."""

import base64
import functools
import os
import sys
from typing import Any, Dict

import jax

from ...process.channel import Channel, RefusalError
from ...process.messages import VirtualSlice
from ...virtual_tpu.jax.backend import VirtualTpu
from ...virtual_tpu.jax.disguise import borrow_libtpu
from ...virtual_tpu.jax.launch import Compilation, JaxProgram
from ...virtual_tpu.jax.private_names import require
from ...virtual_tpu.launch import Listener
from ..serving import serve
from .steps import Steps, load


class _Exported(BaseException):
    """It carries a program out of JAX, before anything compiles it."""


class _ExportingTpu(Listener):
    exporting = False  # until then the model is being built, which is not judged

    def __init__(self) -> None:
        def prepare(program: Any, compilation: Compilation) -> Any:
            program.compilation = compilation
            if self.exporting:
                raise _Exported(program)
            return compilation.load(program.lowering)

        setattr(JaxProgram, "prepare", prepare)  # noqa: B010

    def follows(self, program: Any) -> bool:
        return False

    def export(self, name: str, traced: Any, folder: str, for_compiler: bool) -> Dict[str, Any]:
        self.exporting = True
        try:
            traced.lower().compile()
        except _Exported as exported:
            (program,) = exported.args
        except Exception as error:
            return {"name": name, "error": f"{type(error).__name__}: {error}", "ops": []}
        finally:
            self.exporting = False
        if not for_compiler:
            return {"name": name, "plan": vars(program._make_plan())}
        path = os.path.join(folder, f"{name}.mlir")
        with open(path, "w", encoding="utf-8") as file:
            file.write(program.compilation.module.operation.get_asm(enable_debug_info=False))
        options = base64.b64encode(program.compilation.options.SerializeAsString()).decode()
        return {
            "name": name,
            "path": path,
            "replicas": len(program.compilation.cores),
            "form": "mlir",
            "options": options,
        }


def main(channel: Channel, options: Dict[str, Any]) -> None:
    require()
    if "libtpu" in options:
        borrow_libtpu(options["libtpu"], options["libtpu_variables"])
    topology, topology_options = options["topology"]
    tpu = _ExportingTpu()
    VirtualTpu(VirtualSlice(options["cores"], topology, topology_options, ""), tpu, "libtpu" in options).install()
    jax.config.update("jax_platforms", "tpu,cpu")
    steps = functools.lru_cache(maxsize=None)(lambda: load(options))

    def answer(**request: Any) -> Dict[str, Any]:
        if "replicas" in request:
            raise RefusalError("--replicas is for TensorFlow's strategies. On JAX, use `tpucases rehearse`.")
        return _answer(tpu, steps(), options["compiler"], **request)

    serve(channel, answer)


def _answer(
    tpu: _ExportingTpu, steps: Steps, for_compiler: bool, batch: int, folder: str, bfloat16: bool, validation: bool
) -> Dict[str, Any]:
    if bfloat16:
        return {"unknown": "On JAX, set the mixed_bfloat16 policy in a factory, and check that."}
    traced = list(steps.traced(batch).items())
    return {
        "jax": jax.__version__,
        "keras": getattr(sys.modules.get("keras"), "__version__", None),
        "assumed": steps.assumed,
        "layers": {},
        "inputs": steps.inputs,
        "programs": [tpu.export(name, one, folder, for_compiler) for name, one in traced[: None if validation else 1]],
    }
