"""Run a program that is not Python. As a child's descendant it cannot outlive the harness, even after `kill -9`."""

import os
import subprocess
import threading

from .channel import Channel
from .messages import Command, Finished


def main(channel: Channel) -> None:
    command: Command = channel.hear()
    reading, writing = os.pipe()
    with open(writing, "w", encoding="utf-8") as file:
        file.write(command.piped)
    arguments = [one.replace("{piped}", f"/dev/fd/{reading}") for one in command.arguments]
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        arguments, pass_fds=[reading], stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8", errors="surrogateescape"
    )

    def end_with_the_harness() -> None:  # off Linux the reaper finds no grandchild
        channel.inbox.read()
        process.kill()

    threading.Thread(target=end_with_the_harness, daemon=True).start()
    stdout, stderr = process.communicate(command.stdin)
    channel.tell(Finished(process.returncode, stdout, stderr))
