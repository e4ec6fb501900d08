"""tiktoken's encodings: a vocabulary of the real size, in which each byte is a token."""

from typing import Any, Dict

from ..patching import replace
from ..session import Session

# By a word in its file's address, the number of ordinary tokens. tiktoken itself adds the special ones.
_SIZES = {"gpt-2": 50_256, "r50k": 50_256, "p50k": 50_280, "cl100k": 100_256, "o200k": 199_998}


def install(session: Session) -> None:
    def ranks(real: Any, *arguments: Any, **options: Any) -> Dict[bytes, int]:
        try:
            return dict(real(*arguments, **options))
        except OSError:
            size = next((size for word, size in _SIZES.items() if word in f"{arguments}{options}"), 0)
            if not size:
                raise
        unchecked = "Each byte is a token, so a text gives other tokens than it will, and more."
        session.stand_in("tiktoken's vocabulary", unchecked, "values", "count", "shape")
        numbers = [*range(50_256), *range(50_257, size + 1)] if size == _SIZES["p50k"] else range(size)  # it has a gap
        return {bytes([number]) if number < 256 else b"\0%d" % number: number for number in numbers}

    def hook(load: Any) -> None:
        for name in ("data_gym_to_mergeable_bpe_ranks", "load_tiktoken_bpe"):
            replace(load, name, ranks)

    session.after_import("tiktoken.load", hook)
