"""Workers that take libtpu's place in the compiler's process, so that the code around it runs where there is none.

`python fake_compilers.py cpu` compiles for real, with jaxlib's CPU client. `python fake_compilers.py scripted ACT`
compiles nothing. What they answer is no TPU's, and neither a baseline nor a cache takes it.
"""

import os
import sys
import time
from pathlib import Path

TOO_LARGE = "RESOURCE_EXHAUSTED: Ran out of memory in memory space hbm. Used 31.50G of 15.75G hbm. (scripted)"
ABORT = "F0000 00:00:00.000000 1 scripted.cc:1] Check failed: scripted"


def fake_compiler(python, *arguments):
    from tpucases.environments.compilers import Compiler

    return Compiler(Path(python), None, (__file__, *arguments))


def doubling(shape):
    kind = f"tensor<{shape}xf32>"
    return f"func.func @main(%x: {kind}) -> {kind} {{ %y = stablehlo.add %x, %x : {kind} return %y : {kind} }}".encode()


class CpuClient:
    def __init__(self):
        from jax._src.interpreters import mlir
        from jaxlib import xla_client

        self.xla, self.mlir, self.client = xla_client, mlir, xla_client.make_cpu_client(num_devices=8)

    def topology(self, name, options):
        return name

    def compile(self, topology, code, form, options):
        from in_env.virtual_tpu.compiler.pjrt import CompilerError

        options = self.xla.CompileOptions.ParseFromString(options)
        devices = self.xla.DeviceList(tuple(self.client.devices()[: options.num_replicas * options.num_partitions]))
        try:
            if form == b"hlo":
                code = self.xla._xla.mlir.xla_computation_to_mlir_module(self.xla.XlaComputation(code))
            with self.mlir.make_ir_context():
                loaded = self.client.compile_and_load(self.mlir.ir.Module.parse(code), devices, options)
        except Exception as error:
            raise CompilerError(3, str(error)) from error
        stats = loaded.get_compiled_memory_stats()
        fields = {"temporary": "temp", "code": "generated_code"}
        parts = ("argument", "output", "alias", "temporary", "code")
        sizes = {part: getattr(stats, f"{fields.get(part, part)}_size_in_bytes") for part in parts}
        return sizes, loaded.cost_analysis().get("flops", 0)


class Scripted:
    """With no act of its own, it does what each program says."""

    def __init__(self, act=None):
        self.act = act
        if act == "not-start":
            sys.exit("scripted not to start")

    def topology(self, name, options):
        return name

    def compile(self, topology, code, form, options):
        from in_env.virtual_tpu.compiler.pjrt import CompilerError

        act = self.act or code.decode()
        if act == "refuse":
            raise CompilerError(8, TOO_LARGE)
        if act == "abort":
            print(ABORT, file=sys.stderr, flush=True)
            os.abort()
        if act == "die":
            os.kill(os.getpid(), 9)
        if act == "hang":
            time.sleep(600)
        return {"argument": os.getpid(), "output": 0, "alias": 0, "temporary": 0, "code": 0}, 0


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1] / "harness/tpucases"))
    from in_env.virtual_tpu.compiler.worker import serve

    serve(lambda: {"cpu": CpuClient, "scripted": Scripted}[sys.argv[1]](*sys.argv[2:]))
