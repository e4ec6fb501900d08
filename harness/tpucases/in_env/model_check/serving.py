"""Answer the harness's requests about one model, whose weights must not exhaust this machine."""

import os
import traceback
from typing import Any, Callable, Dict

from ..process.channel import Channel, RefusalError
from ..process.messages import Failed, ModelAnswer, Ready, Refused
from ..virtual_tpu.limits import guard_memory
from ..virtual_tpu.self_test import PrivateNameError


def serve(channel: Channel, answer: Callable[..., Dict[str, Any]]) -> None:
    """`answer` is called with each request's options."""

    def stop(taken: str) -> None:
        channel.tell(Failed(f"The model took {taken}, and was stopped. Check it on a machine with more."))
        os._exit(0)

    channel.tell(Ready())
    guard_memory(stop)
    for request in channel:
        try:
            channel.tell(ModelAnswer(answer(**request.options)))
        except RefusalError as error:
            channel.tell(Refused(str(error)))
        except PrivateNameError:
            raise
        except Exception:
            channel.tell(Failed(traceback.format_exc()))
