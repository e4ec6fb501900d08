"""A wording's regular expression, made fit for logs.

Two things are derived from it. One is the words that a text must hold for it to match, which rule out nearly every
wording without running it. The other is a form that allows a line break anywhere, takes any quoting or none for a quote
mark, and whose every repetition is bounded.
"""

import functools
import re
import string
from collections.abc import Iterator

MAX_REPEAT = 1000

_REPEAT = r"(?:[*+?]|\{(?:\d+|\d*,\d*)\})"
_TOKEN = re.compile(
    rf"""(?P<remark>\(\?\#[^)]*\)|\(\?[a-zA-Z]+\))
    |(?P<position>\\[AbBZz]|[$^])
    |(?P<reference>\(\?P=\w+\)|\\[1-9]\d?(?!\d))
    |(?P<open>\((?:\?(?:<?[=!]|>|P<\w+>|[a-zA-Z-]*:|\(\w+\)))?)
    |(?P<bar>\|)
    |(?P<close>\))
    |(?P<repeat>{_REPEAT}[?+]?)
    |(?P<text>(?:[^\\.^$*+?{{\[()|](?!{_REPEAT}))+)
    |(?P<atom>\[\^?\]?(?:\\.|[^\]\\])*\]|\\(?:x..|u.{{4}}|U.{{8}}|N\{{[^}}]*\}}|\d{{1,3}}|.)|.)""",
    re.VERBOSE | re.DOTALL,
)
_VERBOSE = re.compile(r"\(\?[a-zA-Z]*x")
_SPACES = (" ", "\t", "\n", "\\ ", "\\s", "\\t", "\\n")
_QUOTES = ("'", '"', "`", "\\'", '\\"', "\\`")
# Possessive, so that what follows cannot be tried from inside the run.
_ANY_QUOTING = "(?:(?:\n?['\"`]){0,8}(?!['\"`]))"
_LETTERS = (string.ascii_letters + string.digits).encode()
_LOWER = bytes(range(256)).lower()
_NOT_LETTERS = bytes(byte for byte in range(256) if byte not in _LETTERS)

# Each member holds alternatives, of which the squeezed log must contain one.
Required = list[tuple[bytes, ...]]


def squeezed(text: str) -> bytes:
    """Letters and digits alone, in lower case: the same however the text was wrapped."""
    return text.encode("ascii", "ignore").translate(_LOWER, _NOT_LETTERS)


def required(pattern: str) -> Required:
    """What the squeezed text of any match contains, the longest first."""
    return [] if _VERBOSE.search(pattern) else _group(_tokens(pattern))


@functools.cache
def tolerant(pattern: str) -> re.Pattern[str]:
    """The pattern as it is searched in clean text."""
    return re.compile(pattern if _VERBOSE.search(pattern) else "".join(_rewritten(pattern)), re.DOTALL | re.MULTILINE)


def branches(pattern: str) -> list[str]:
    """The pattern's outermost alternatives."""
    parts, depth = [""], 0
    for kind, text in _tokens(pattern):
        depth += (kind == "open") - (kind == "close")
        if kind == "bar" and not depth:
            parts.append("")
        else:
            parts[-1] += text
    return parts


def _tokens(pattern: str) -> Iterator[tuple[str, str]]:
    return ((str(token.lastgroup), token[0]) for token in _TOKEN.finditer(pattern))


def _group(tokens: Iterator[tuple[str, str]]) -> Required:
    choices: list[Required] = [[]]
    run, last = "", ""
    inner: Required = []
    for kind, text in tokens:
        if kind == "text" or (kind == "atom" and text != "." and _is_literal(text)):
            run, last = run + text, text
            continue
        if kind == "repeat":
            run = run.removesuffix(last)
            inner = inner if last or text[0] == "+" else []  # with no `last`, it repeats the group
        choices[-1] += [*inner, (squeezed(run),)]
        run, last, inner = "", "", []
        if kind == "open":
            inner = _group(tokens)
            inner = [] if text.endswith("!") or text.startswith("(?(") else inner
        elif kind == "bar":
            choices.append([])
        elif kind == "close":
            break
    choices[-1] += [*inner, (squeezed(run),)]
    choices = [sorted(filter(all, choice), key=lambda words: -min(map(len, words))) for choice in choices]
    if len(choices) == 1:
        return choices[0]
    return [tuple(word for choice in choices for word in choice[0])] if all(choices) else []


def _is_literal(atom: str) -> bool:
    return len(atom) == 1 or (len(atom) == 2 and not atom[1].isalnum())


def _rewritten(pattern: str) -> Iterator[str]:
    tokens = [
        part
        for kind, text in _tokens(pattern)
        for part in ([("atom", c) for c in text] if kind == "text" else [(kind, text)])
    ]
    begun, after_space = False, False
    opened: list[tuple[bool, str]] = []
    for (kind, text), (next_kind, _) in zip(tokens, [*tokens[1:], ("", "")], strict=False):
        if any(opening.startswith("(?<") for _, opening in opened) and kind not in ("open", "close"):
            yield "\\s" if text in _SPACES else text  # a look-behind must keep its fixed width
        elif text == "\\w" and next_kind == "close" and opened[-1][1] == "(?!":
            yield text  # it asks for the end of a word, and the next line does not continue that
        elif kind == "atom":
            if text in _SPACES:
                text = "(?:\\s|(?<=\\s))" if after_space else "\\s"
                after_space = True
            elif text in _QUOTES:
                if not begun and next_kind == "atom":
                    continue  # it may be absent, and a search that opens with a plain letter is far quicker
                text = _ANY_QUOTING
            else:
                if begun and not re.match(text, "\n", re.DOTALL):
                    text = f"(?:\n?{text})" if next_kind == "repeat" else f"\n?{text}"
                after_space = False
            begun = True
            yield text
        elif kind == "repeat":
            yield _bounded(text)
        elif not text.startswith("(?#"):
            if kind == "open":
                opened.append((begun, text))
            elif kind == "bar":
                begun, after_space = bool(opened) and opened[-1][0], False
            elif kind == "close":
                opened.pop()
            yield text


def _bounded(repeat: str) -> str:
    if repeat[0] in "*+":
        return f"{{{int(repeat[0] == '+')},{MAX_REPEAT}}}{repeat[1:]}"
    return re.sub(r"\{(\d*),\}", lambda found: f"{{{found[1]},{int(found[1] or 0) + MAX_REPEAT}}}", repeat)
