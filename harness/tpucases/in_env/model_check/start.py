"""The process that loads a model for `check`. A factory is the user's code, so it is protected as a script is."""

import importlib
import sys

from ..process.channel import Channel
from ..process.messages import Failed, Ready
from ..rehearsal.protection import protect
from ..virtual_tpu.self_test import PrivateNameError, does_not_work


def main(channel: Channel) -> None:
    refusal = protect(channel.hear())[1]  # before the framework starts a thread
    channel.tell(refusal or Ready())
    if refusal:
        return
    options = channel.hear().options
    name = options["framework"]
    try:
        importlib.import_module(f".{name}.serve", __package__).main(channel, options)
    except (AttributeError, ImportError, PrivateNameError) as error:
        if name not in sys.modules:  # the framework itself does not import
            raise
        channel.tell(Failed(does_not_work({name: sys.modules[name].__version__}, error)))
