"""Compile programs one after another, until one of them aborts the compiler."""

import base64
import functools
import importlib.util
import json
import os
import resource
import sys
from typing import Callable

from ...process.messages import Compiled, CompileRequest, decode, encode
from .pjrt import CompilerError, Libtpu


def main() -> None:
    serve(_libtpu)


def _libtpu() -> Libtpu:
    package = importlib.util.find_spec("libtpu")
    assert package is not None and package.submodule_search_locations, "libtpu is not installed"
    return Libtpu(os.path.join(package.submodule_search_locations[0], "libtpu.so"))


def serve(load: Callable[[], Libtpu]) -> None:
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    libtpu = load()
    topology = functools.lru_cache(maxsize=None)(lambda name, options: libtpu.topology(name, json.loads(options)))
    for heading in iter(sys.stdin.buffer.readline, b""):
        request: CompileRequest = decode(heading)
        code, options = sys.stdin.buffer.read(request.size), _options(request)
        described = topology(request.topology, json.dumps(request.topology_options))
        replies.write(b" ")  # from here on, an abort is the program's doing
        try:
            sizes, flops = libtpu.compile(described, code, request.form.encode(), options)
            answer = Compiled(sizes, flops)
        except CompilerError as error:
            answer = Compiled(error=str(error), code=error.code)
        replies.write(encode(answer))


def _options(request: CompileRequest) -> bytes:
    if request.options:
        return base64.b64decode(request.options)
    import numpy as np
    from jaxlib import xla_client

    options = xla_client.CompileOptions()
    options.num_replicas, options.num_partitions = request.replicas, request.partitions
    options.executable_build_options.use_spmd_partitioning = request.partitions > 1
    cores = np.arange(request.replicas * request.partitions).reshape(request.replicas, request.partitions)
    options.device_assignment = xla_client.DeviceAssignment.create(cores)  # with none, libtpu crashes for v4 and v5p
    return bytes(options.SerializeAsString())
