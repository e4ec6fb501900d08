"""The least that `rehearse` must do: import, and trace a script's steps. Nothing is guarded or executed.

`bare_rehearsal.py SCRIPT [ADDRESS]`: with the address of a warm TPU compiler, the steps are compiled too.
"""

import os
import runpy
import sys

from tpucases.in_env.process.messages import VirtualSlice
from tpucases.in_env.virtual_tpu.launch import Listener, Program
from tpucases.in_env.virtual_tpu.tensorflow.launch import VirtualTpu
from tpucases.machine import topology


class _ExecutesNothing(Listener):
    def may_execute(self, program: Program) -> bool:
        return False


def main(script: str, compiler: str = "") -> None:
    VirtualTpu(VirtualSlice(8, *topology("v5e", 8), compiler), _ExecutesNothing()).install()
    runpy.run_path(script, run_name="__main__")
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
