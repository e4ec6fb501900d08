"""Results get shared and committed, so what they quote names no folder, host or user of this machine."""

import re
import socket
from collections.abc import Callable, Mapping
from pathlib import Path


def scrubber(folders: Mapping[str, str]) -> Callable[[str], str]:
    """A function that replaces each folder, the home folder and the host name with a label."""
    labels = {path: label for path, label in {str(Path.home()): "~", **folders}.items() if len(path) > 1}
    paths = re.compile("(?:" + "|".join(map(re.escape, sorted(labels, key=len, reverse=True))) + r")(?![\w-])")
    # Only as an address or in a resource name: a short host name may also be an ordinary word.
    host = re.compile(rf"(?<![\w.-]){re.escape(socket.gethostname())}(?=:\d|[-_][0-9a-f]{{6}})")
    check_folder = re.compile(r"<scratch>/check-\w+(/tmp)?")

    def scrub(text: str) -> str:
        text = paths.sub(lambda found: labels[found[0]], text)
        return host.sub("localhost", check_folder.sub("<scratch>", text))

    return scrub
