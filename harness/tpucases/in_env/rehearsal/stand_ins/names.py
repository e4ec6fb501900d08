"""File names that match a pattern. Kaggle's hold their count of records, as `train03-128.tfrec` does."""

import re
from typing import List

_RECORDS = re.compile(r"(?i)\.(tfr\w*|tf_?records?|records?|rec)\b[^/]*$")
_PICTURES = re.compile(r"(?i)\.(jpe?g|png|bmp|gif)$")
# A script looks for these to resume its work, and must find none.
_OUTPUTS = re.compile(r"(?i)ckpt|checkpoint|weights|model|\blogs?\b|events|\.(h5|hdf5|keras|index|pb|pkl|npz|msgpack)$")
_HELD_OUT = re.compile(r"(?i)(?<![a-z])(val|test|dev|eval)")
_WILDCARD = re.compile(r"\*+|\?+|\[[^\]/]+\]")
_COUNT = re.compile(r"(?<!-of)-(\d{2,5})\.[^/]*$")
_IN_A_FILE = 128


def is_of_records(path: str) -> bool:
    return bool(_RECORDS.search(path))


def is_of_data(pattern: str) -> bool:
    return is_of_records(pattern) or not _OUTPUTS.search(_end(pattern))


def count_in(name: str) -> int:
    """Enough for a few large batches, and few enough to be read to the end in seconds."""
    stated = _COUNT.search(name)
    return int(stated[1]) if stated and int(stated[1]) >= 16 else 512 if _HELD_OUT.search(_end(name)) else 2048


def names_for(pattern: str) -> List[str]:
    folder, slash, name = pattern.rpartition("/")
    if _PICTURES.search(name):
        numbers = range(count_in(pattern) // 4)
        return sorted({_filled(folder, number % 2) + slash + _filled(name, number) for number in numbers})
    # A number before the star picks one file of several, as in `train03*.tfrec`.
    before, star, after = name.rpartition("*")
    picks_one = star and re.search(r"\d$", before)
    ending = after or ("" if "." in before else ".tfrec")
    counted = f"-{_IN_A_FILE}" if star and ending.startswith(".") else ""
    template = f"{before}{'' if picks_one else '*'}{counted}{ending}" if star else name
    numbers = range(count_in(pattern) // _IN_A_FILE)
    return sorted({_filled(folder, 0) + slash + _filled(template, number) for number in numbers})


def _filled(pattern: str, number: int) -> str:
    def value(wildcard: "re.Match[str]") -> str:
        text = wildcard[0]
        if text[0] == "[":
            return "_" if text[1] in "!^" else text[1]
        return f"{number:02}" if text[0] == "*" else str(number).zfill(len(text))[-len(text) :]

    return _WILDCARD.sub(value, pattern)


def _end(path: str) -> str:
    """A bucket's name or a project's folder says nothing of the files."""
    return "/".join(path.split("/")[-2:])
