"""Find code in a model file before anything loads it."""

import json
import os
from typing import Any, Iterator

_CLASSES_WITH_CODE = ("Lambda", "__lambda__", "TFSMLayer", "TorchModuleWrapper")
_KERAS_MODULES = ("keras", "tf_keras", "builtins")
_OPS_THAT_REACH_OUT = {
    *("ReadFile", "WriteFile", "MatchingFiles", "Save", "SaveSlices", "SaveV2", "MergeV2Checkpoints", "Abort"),
    *("PyFunc", "PyFuncStateless", "EagerPyFunc", "RemoteCall", "RpcCall", "RpcServer", "DebugIdentityV2"),
    *("SaveDataset", "SaveDatasetV2", "DatasetToTFRecord", "CreateSummaryFileWriter", "ImmutableConst"),
}


def in_config(config: Any) -> Iterator[str]:
    """What in a Keras configuration would run when it is loaded."""
    pending = [config]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += item
        elif isinstance(item, dict):
            pending += item.values()
            kind, inner = item.get("class_name"), item.get("config")
            inner = inner if isinstance(inner, dict) else item
            if kind in _CLASSES_WITH_CODE:
                yield f"the {kind} layer {inner['name']!r}" if "name" in inner else "a Python lambda"
            elif kind == "TFOpLambda" and str(inner.get("function")).startswith(("io.", "raw_ops.", "compat.")):
                yield f"a call of tf.{inner['function']}"
            elif kind == "function" and (item.get("module") or "keras").split(".")[0] not in _KERAS_MODULES:
                yield f"a function from the module {item['module']!r}"


def in_saved_model(folder: str, keras2: Any) -> Iterator[str]:
    from tensorflow.python.saved_model import loader_impl

    for meta_graph in loader_impl.parse_saved_model(folder).meta_graphs:
        graph = meta_graph.graph_def
        # Every SavedModel has one function that writes its checkpoint, and loading does not call it.
        functions = [f for f in graph.library.function if not f.signature.name.startswith("__inference__traced_save")]
        for node in [*graph.node, *(node for function in functions for node in function.node_def)]:
            to_file = node.op == "PrintV2" and node.attr["output_stream"].s.startswith(b"file:")
            if node.op in _OPS_THAT_REACH_OUT or to_file:
                yield f"the op {node.op}"
    if keras2 is not None:
        with open(os.path.join(folder, "keras_metadata.pb"), "rb") as file:
            records = _metadata_class(keras2).FromString(file.read())
        yield from in_config([json.loads(node.metadata) for node in records.nodes])


def _metadata_class(keras2: Any) -> Any:
    import importlib

    package = keras2.Model.__module__.split(".engine.")[0].replace(".src", "")
    return importlib.import_module(package + ".protobuf.saved_metadata_pb2").SavedMetadata
