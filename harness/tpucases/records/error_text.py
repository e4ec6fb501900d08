"""TensorFlow's error messages: finding the part that matters, and telling whether two say the same."""

import functools
import math
import re

_GIST_LENGTH = 400
# From 2.7 on, an op's error opens with the Python stack that made the op. The failure comes after it.
_PREAMBLE = re.compile(
    r"Graph execution error:|Detected at node .*|<stack traces unavailable>|Node: '.*|in user code:"
    r"|\d+ root error\(s\) found\.|Exception encountered when calling .*"
)
_FRAME = re.compile(r'File ".*", line \d+.*|\S+\.py:\d+ \S+( +\*+)?')
_STACK_NOISE = re.compile(
    r"Traceback \(most|(Current t|T)hread 0x|Extension modules:|(PC: )?@ +0x|Stack \(most|<no Python frame>"
    r"|During handling of the above|The above exception was"
)
_LAST_LINES = 20
_TRAILER = re.compile(
    r"\[\[|Additional GRPC error information|(Call a|A)rguments received by|Original stack trace|Errors may have orig"
    r"|The op is created at|Stack trace for op definition|Function call stack|Mismatched elements|\(1\) "
)
# A fatal line keeps its source file, which says what aborted.
_LOG_PREFIX = re.compile(r"^(\d{4}-\d\d-\d\d [\d:.]+: [IWEF]|[IWEF]\d{4} [\d:. ]+) (\S+:\d+\] (?!Check failed))?")
# What XLA prints of the compiled function itself would fill the line before the failure is reached.
_FUNCTION_DUMP = re.compile(
    r"\{\{function_node [^}]*\}\} ?|\[_XlaMustCompile=[^\]]{0,300}\]|(?<=is not compilable:).{0,2000}?(?= Uncompilable)"
)

_INCIDENTAL = [
    (re.compile(pattern), label)
    for pattern, label in [
        (r"\{\{function_node [^}]*\}\}|\[Op:[^\]]*\]( name: ?\S*)?", ""),
        (r"(?<=with these attrs: )\[[^\]]*\]?", "<attrs>"),  # a map, printed in any order
        (r"\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-]\d\d:\d\d)?", "<time>"),
        (r"(?<=\b[IWEF])\d{4} \d\d:\d\d:[\d.]+ +\d+", "<time>"),  # a log line's day, time and thread
        (r"(?<=_)[0-9a-f]{16,}\b", "<id>"),  # a function that is named by its content
        (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-fA-F]+\b|-?\b[0-9a-f]{16,}\b", "<id>"),
        (r"(\b\d{1,3}(\.\d{1,3}){3}|\blocalhost|\[[0-9a-f:]*:[0-9a-f:]*\])(:\d+)?", "<address>"),
        (r"\b[a-zA-Z][\w-]{0,62}(\.[\w-]{1,63}){0,8}:\d{4,5}\b", "<address>"),
        (r"(?<![\w/])(<[\w-]+>|[a-z]+:/|~|\.\.?)?(/(?!job:|device:)[\w.+@%=-]+)+/?(:\d+)*|\b[A-Z]:\\\S+", "<path>"),
        (r"\b\d+(\.\d+)? ?(ms|us|ns|s|secs?|seconds?|MB)\b", "<amount>"),
        (r"-?\b\d{9,}(\.\d+)?\b", "<id>"),
        (r"(?<=[A-Za-z_]_)\d+|(?<=_AnonymousVar)\d+|(?<=\bpid[ =])\d+|(?<=\bline )\d+|(?<=\.cc:)\d+", "<id>"),
    ]
]


def gist(message: str) -> str:
    """The message on one line, without the stacks and node lists that surround it."""
    kept: list[str] = []
    frame_indent = None
    for line in message.splitlines():
        text, indent = line.strip(), len(line) - len(line.lstrip())
        if _FRAME.fullmatch(text):
            frame_indent = indent
        elif frame_indent is not None and text and indent > frame_indent:
            continue  # the source line of that frame
        elif kept and _TRAILER.match(text):
            break
        else:
            frame_indent = None
            if text and not _PREAMBLE.fullmatch(text):
                kept.append(text)
    return _shortened(_FUNCTION_DUMP.sub("", " ".join(kept) or message))


def last_words(output: str) -> str:
    """The end of what a process printed, less its stacks. Indented text stays: TensorFlow indents the real error."""
    kept, frame_indent = [], math.inf
    for line in output.splitlines():
        text, indent = line.strip(), len(line) - len(line.lstrip())
        if _FRAME.fullmatch(text):
            frame_indent = indent
        elif text and indent <= frame_indent:
            frame_indent = math.inf
            if not _STACK_NOISE.match(text):
                kept.append(line.rstrip()[:1000])
    return "\n".join(kept[-_LAST_LINES:]) or "(nothing)"


def line_matching(pattern: str, output: str) -> str:
    """The line of output on which a pattern's match begins."""
    found = re.search(pattern, output, re.DOTALL)
    start = output.rfind("\n", 0, found.start()) + 1 if found else 0
    line = _LOG_PREFIX.sub("", output[start:].partition("\n")[0].rpartition("\r")[2])
    return _shortened(re.sub(r"^WARNING:\w+:|^\S+\.py:\d+: ", "", line))


@functools.lru_cache(maxsize=1024)
def essence(seen: str) -> str:
    """A message without its ids, addresses, paths and timings, which differ from run to run."""
    for pattern, label in _INCIDENTAL:
        seen = pattern.sub(label, seen)
    return " ".join(seen.split())


def same_message(old: str, new: str) -> bool:
    old, new = essence(old), essence(new)
    if old.endswith("...") and new.endswith("..."):
        # Both were cut at one length, and ids of other widths move the cut.
        shared = max(min(len(old), len(new)) - 40, 40)
        return old[:shared] == new[:shared]
    return old == new


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _GIST_LENGTH else text[: _GIST_LENGTH - 3] + "..."
