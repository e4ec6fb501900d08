"""What `tpucases doctor` asks of an environment, one step at a time: any import may be the last thing it does."""

import contextlib
import importlib
import sys
from typing import Any, Dict

from .process.channel import Channel
from .process.messages import Failed, Imported
from .process.network import enter_private_network


def main(channel: Channel) -> None:
    enter_private_network()
    for request in channel:
        try:
            channel.tell(_imported(request.module))
        except BaseException as error:
            channel.tell(Failed(f"{type(error).__name__}: {error}"))


def _imported(name: str) -> Imported:
    if name == "keras" and "tensorflow" in sys.modules:  # the one that `tf.keras` is
        name = sys.modules["tensorflow"].keras.Model.__module__.split(".")[0]
        name = name if "keras" in name else "tensorflow.keras"
    module = importlib.import_module(name)
    return Imported(str(getattr(module, "__version__", "unknown")), **(_build(module) if name == "tensorflow" else {}))


def _build(tf: Any) -> Dict[str, Any]:
    """No device is started. A TPU build maps libtpu at import, even when it is told not to use it."""
    facts = {}
    with contextlib.suppress(Exception):
        facts["cuda"] = bool(tf.test.is_built_with_cuda())
    with contextlib.suppress(OSError), open("/proc/self/maps") as maps:
        facts["libtpu"] = any(line.rstrip().endswith("/libtpu.so") for line in maps)
    return facts
