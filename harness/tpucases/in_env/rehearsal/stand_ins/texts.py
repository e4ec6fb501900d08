"""A `.txt` file that the script downloads with `wget`, `curl` or Keras's `get_file`: paragraphs of random words."""

import os
import random
import re
import string
import tempfile
from typing import Any

from ..patching import bound, replace_in_keras
from ..scratch_layer import in_scratch_layer
from ..session import Session

_PARAGRAPHS, _WORDS = 5000, 40
_END_OF_TEXT = "<|endoftext|>"  # by which corpora for GPT's tokenizer part their documents


def install(session: Session) -> None:
    def get_file(real: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return real(*arguments, **options)
        except Exception:  # Keras gives a failed download no class of its own
            if not str(bound(real, arguments, options).arguments["origin"]).endswith(".txt"):
                raise
        path = os.path.join(tempfile.mkdtemp(), "text.txt")
        _write(session, path)
        return path

    def skipped(command: str) -> None:
        named = re.search(r"""\s-[a-zA-Z]*[oO] *["']?([^\s"':]+\.txt)\b(?!:)""", command)
        target = named or re.search(r"""/([^\s"'/]+\.txt)\b""", command)
        path = target[1] if target else ""
        if path and in_scratch_layer() and os.path.isdir(os.path.dirname(path) or ".") and not os.path.exists(path):
            _write(session, path)

    session.on_skipped_download.append(skipped)
    session.with_each_keras(lambda keras: replace_in_keras(keras, keras.utils.get_file, get_file))


def _write(session: Session, path: str) -> None:
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(1, 8))) for _ in range(1000)]
    parted = session.mention_of(re.escape(_END_OF_TEXT))
    with open(path, "w") as file:
        for _ in range(_PARAGRAPHS):
            file.write(f"{' '.join(chance.choices(words, k=_WORDS)).capitalize()}.\n{_END_OF_TEXT if parted else ''}\n")
    unchecked = "It is 1 MB of random words, so the real one's layout, length and vocabulary are not checked."
    session.stand_in("a downloaded text", unchecked, "values", "count", "shape")
