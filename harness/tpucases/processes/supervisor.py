"""The harness's end of in_env/rigs/supervisor.py."""

import contextlib
import dataclasses
import os
import secrets
import shutil
import threading
from collections.abc import Mapping
from pathlib import Path

from ..in_env.process.messages import CheckRequest, Message, Watched
from .child import Child


class Supervisor(Child):
    """Several threads may each run a check at once."""

    def __init__(self, python: Path, env: Mapping[str, str]) -> None:
        self._answers: dict[str, Watched] = {}
        self._news, self._gone = threading.Condition(), False
        super().__init__(python, "rigs.supervisor", env)

    def run(self, request: CheckRequest) -> Watched | None:
        """None if the supervisor itself ended meanwhile."""
        folder = self.scratch / f"check-{secrets.token_hex(4)}"
        request = dataclasses.replace(request, tmp=str(folder / "tmp"), stacks=str(folder / "stacks"))
        with contextlib.suppress(FileNotFoundError):  # another thread has closed it
            folder.mkdir()
            os.mkdir(request.tmp)
        self.tell(request)
        with self._news:
            self._news.wait_for(lambda: request.tmp in self._answers or self._gone)
        shutil.rmtree(folder, ignore_errors=True)
        return self._answers.pop(request.tmp, None)

    def _deliver(self, message: Message | None) -> None:
        with self._news:
            if isinstance(message, Watched):
                self._answers[message.tmp] = message
            else:
                super()._deliver(message)
            self._gone = message is None
            self._news.notify_all()
