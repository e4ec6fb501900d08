"""The cases nearest to an error that matches none: those with a title or a wording that shares its rarest words."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

_NOT_WORDS = re.compile(r"\(\?#[^)]*\)|\\[a-zA-Z]|\[\^?[^\]]{0,20}\][*+{?]")
_WORD = re.compile(r"[A-Z]{3,}(?![a-z])|[A-Z]?[a-z]{3,}")
_EMPTY = frozenset(
    re.findall(r"\w+", "the and for not with was has that this but from are can cannot only must error type value")
)
_MOST = 3
_NEAR = 0.3  # the least cosine between the two sets of words, each weighted by its rarity


def telling_words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(_NOT_WORDS.sub(" ", text))} - _EMPTY


def nearest(line: str, phrases: Mapping[str, Sequence[str]]) -> list[str]:
    """Ids, the nearest first. `phrases` holds, for each case, the telling words of its title and wordings."""
    cases_with = Counter(word for texts in phrases.values() for word in set(" ".join(texts).split()))

    def weight(words: set[str]) -> float:
        return sum(math.log(1 + len(phrases) / (cases_with[word] or len(phrases) / 4)) ** 2 for word in words)

    asked = telling_words(line)

    def nearness(phrase: str) -> float:
        words = set(phrase.split())
        return weight(words & asked) / math.sqrt(weight(words) * weight(asked)) if len(words & asked) > 1 else 0

    scores = {name: max(map(nearness, texts)) for name, texts in phrases.items()}
    return sorted((name for name in scores if scores[name] >= _NEAR), key=lambda name: -scores[name])[:_MOST]
