"""The stage at which a job died, from its error's words and from the frames of its traceback."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence

from ..catalog.case import Stage
from .matching.frameworks import OTHER_HARDWARE
from .parsing.ending import Ending, best_line
from .parsing.errors import Error
from .parsing.lines import kind_of
from .stage_signs import OF_A_FRAME, OF_A_MESSAGE, OF_ACTIVITY, OF_CODE

_FRAME = re.compile(
    r"(?<![\w./\\<-])([\w./\\<>~-]{1,300}\.py|<[\w .-]{1,60}>)(?:\]\([^)\s]{1,300}\))?\"?(?:, line \d+,|:\d+,?)? "
    r"(?:in )?(?:[\w.]{1,80}\.)?([\w<>]{1,80})"
)
_CODE = re.compile(r'^(?:-{1,4}> \d+ |File "[^\n]{1,400}\n(?!File ))(.+)', re.MULTILINE)
_OF_PYTHON = re.compile(
    r"(?:Value|Type|Attribute|Key|Index|Name|Assertion|NotImplemented|UnboundLocal|ZeroDivision|Runtime)Error\b"
)
_OF_XLA = re.compile(r"(?:Xla|Jax)RuntimeError|Bad StatusOr|\[\[")
_OF_A_MODEL = re.compile(
    r"(?i)tensor|shapes|layer|model|gradient|dtype|variable|optimi[sz]er|dimension|has no attribute"
    r"|\bop\b|tpu|shard|mesh"
)
_NEAR_A_TPU = re.compile(
    r"(?i)tensor|keras|jax|flax|orbax|optax|torch|xla|xpk|vllm|hlo|shard|/job:|\[\[|pjrt|epoch|\bloss|s/step"
)
_OTHER_PRODUCT = re.compile(
    r"XLA_GPU_JIT|bfc_allocator|onnx|grpc\._channel|io\.grpc|Rendezvous of|rpc error: code|\bjava\.|terraform"
)
_IN_A_LOOP = re.compile(r" (?:fit|_?train\w{0,12})$")
_READ, _LATELY = 30_000, 2000
_FRAGMENT = 5  # kinds of line; a text this short need not show what printed it


def stage_of(
    ending: Ending, named: Sequence[Stage], guessed: Sequence[Stage], text: str, is_a_tpu_job: bool
) -> Stage | None:
    """`named` holds the stages of the case that was named, and `guessed` the usual one of each case that fits."""
    if len(named) == 1:  # which spares a short log the compilation of every sign
        return named[0]
    if named:
        return next((stage for stage in itertools.islice(_shown(ending, ()), 2) if stage in named), named[0])
    return next(_shown(ending, guessed), None) if is_a_tpu_job or _may_be_a_tpu_job(text) else None


def _shown(ending: Ending, guessed: Sequence[Stage]) -> Iterator[Stage]:
    """The stages that the text points to, the surest first."""
    error, *outer = ending.chain
    frames = error.before + (error.message if error.kind != "raised" or "\nFile " in error.message else "")
    opening = error.message.partition("\nFile ")[0][:2000]
    by_frames = _by_frames(frames)
    # Python's own errors may mention anything. Where they were raised says more.
    is_pythons = bool(_OF_PYTHON.search(error.line[:150])) and not error.status and not _OF_XLA.search(opening)
    texts = [best_line(error.message)] if error.kind == "plain" else []
    texts += [f"{error.line}\n{opening}", error.message[-_LATELY:].replace("\n", "")]
    by_words = next(filter(None, map(_by_words, texts)), None)
    frames_first = is_pythons and by_words != "install" and error.type != "RuntimeError"
    yield from filter(None, [by_frames, by_words] if frames_first else [by_words, by_frames])
    for link in outer:
        yield from filter(None, [_by_frames(link.before), _by_words(link.line)])
    if len(set(guessed)) == 1:
        yield guessed[0]
    if (code := _CODE.findall(frames)) and (stage := _by_words(code[-1], OF_CODE)):
        yield stage
    if ending.around and (stage := _by_words(ending.around.message[-_LATELY:])):
        yield stage
    doing = _last_activity(error)
    if is_pythons and doing != "run" and (_FRAME.search(frames) or _OF_A_MODEL.search(error.line)):
        yield "trace"
    if doing:
        yield doing
    if _OF_XLA.search(opening) or any(_IN_A_LOOP.search(frame) for frame in _frames(frames)):
        yield "run"


def _last_activity(error: Error) -> Stage | None:
    """What the log last said that the job was doing. A traceback's code is left out, as it may hold `step = 1`."""
    before = error.before.rpartition("(most recent call last)")[0] or error.before
    text = (error.message if error.kind == "plain" else before)[-_LATELY:]
    places = {found.start(): stage for stage, pattern in OF_ACTIVITY for found in _compiled(pattern).finditer(text)}
    return places[max(places)] if places else None


def _by_words(text: str, signs: list[tuple[Stage, str]] = OF_A_MESSAGE) -> Stage | None:
    return next((stage for stage, pattern in signs if _compiled(pattern).search(text)), None)


def _frames(text: str) -> list[str]:
    """Those of the last traceback, the innermost first."""
    found = _FRAME.findall(text, max(text.rfind("(most recent call last)"), 0))
    return [f"{path} {function}".replace("\\", "/") for path, function in reversed(found)]


def _by_frames(text: str) -> Stage | None:
    stages = [stage for frame in _frames(text) for stage, pattern in OF_A_FRAME if _compiled(pattern).search(frame)]
    # A map function is traced, and a checkpoint's ops are run, but the stage is that of what they are part of.
    within = (stage for stage in stages if stage in ("start", "save", "input", "install"))
    return next(within, stages[0]) if stages else None


def _may_be_a_tpu_job(text: str) -> bool:
    text = text[-_READ:]
    if OTHER_HARDWARE.search(text) or _OTHER_PRODUCT.search(text):
        return False
    is_a_fragment = len(set(map(kind_of, text.split("\n")))) <= _FRAGMENT
    return bool(_NEAR_A_TPU.search(text)) or (is_a_fragment and not _FRAME.search(text))


_compiled = functools.cache(functools.partial(re.compile, flags=re.MULTILINE))
