"""What is to blame for an error: a known failure, a stand-in, something that this machine lacks, or none of them."""

import re

from ..catalog import by_id
from ..explanation import explain
from ..in_env.rehearsal.messages import Orders, ScriptEnded
from .answer import StandIn, line_of
from .request import NO_NETWORK

# As tf.data and tfds say it.
_NO_DATA = re.compile(
    r"No files matched pattern|could not find data in|Manual directory .* does not exist|`splits` is empty"
    r"|HTTP response code 40[134]|No such file or directory|File system scheme '\w+' not implemented"
)
# What is missing on this machine may well be there on the TPU's.
_OF_THIS_MACHINE = {"OSError", "NotFoundError", "PermissionDeniedError", "MemoryError", "SystemExit", "SyntaxError"}
_OF_THE_CODE_ALONE = re.compile(r"(Name|Import|Syntax|Indentation)Error|AttributeError: (?!'NoneType')")
USE_MAP = "--map PREFIX=FOLDER serves a few real files in place of a bucket or a folder."
_OF_DATA = frozenset({"values", "count", "shape"})
_SHAPE = frozenset({"shape"})


class StandIns:
    """Those that a script was given, and which failures they may have caused."""

    def __init__(self) -> None:
        self._given: dict[object, tuple[StandIn, set[str]]] = {}
        self.lacking = ""  # the first data that the script looked for in vain

    def add(self, one: StandIn, made_up: list[str]) -> None:
        """One line may be met several times, as for training and for validation."""
        _, earlier = self._given.get((one.what, line_of(one)), (one, set()))
        self._given[one.what, line_of(one)] = one, earlier | set(made_up)

    @property
    def listed(self) -> list[StandIn]:
        return [one for one, _ in self._given.values()]

    def behind_any_error(self) -> str:
        """Those that have made something up, in words. Empty if there are none."""
        return self._named(_OF_DATA) or self._named(frozenset({"weights"}))

    def behind(self, case: str | None) -> str:
        """Those that may have provoked this case. A refusal with no case is taken to be about shapes."""
        return self._named(kinds_that_provoke(case))

    def _named(self, kinds: frozenset[str]) -> str:
        """Each at the first of its lines."""
        first: dict[str, StandIn] = {}
        for one in [one for one, made_up in self._given.values() if made_up & kinds]:
            first.setdefault(one.what, one)
        return "; ".join(f"{what} at {line_of(one)}" if one.line else what for what, one in first.items())


def kinds_that_provoke(case: str | None) -> frozenset[str]:
    return frozenset(kind for kind in _OF_DATA if f"may-follow-{kind}" in by_id(case).signs) if case else _SHAPE


def case_of(ended: ScriptEnded, framework: str | None, stand_ins: StandIns) -> str | None:
    """None unless the TPU's machine would meet it too."""
    if NO_NETWORK.search(ended.traceback) or _NO_DATA.search(ended.message):
        return None
    explained = explain(ended.traceback, framework=framework)
    case = next((match.case for match in explained.matches[:1] if match.role == "cause"), None)  # never a guess
    is_hidden = explained and explained.search_for
    if not case or is_hidden or explained.elsewhere or _OF_THIS_MACHINE & set(ended.error_classes):
        return None
    for_lack_of_data = stand_ins.lacking and kinds_that_provoke(case)
    return None if for_lack_of_data or "not-installed" in by_id(case).signs else case


def why(ended: ScriptEnded, request: Orders, stand_ins: StandIns, shortened: bool) -> str:
    """The rest of a sentence that names an error with no case, and the next step."""
    if NO_NETWORK.search(ended.traceback) and not request.network:
        return f", because a rehearsal has no network. --network allows downloads. {ways_to_data(request)}"
    if "Read-only file system" in ended.traceback:
        return f": a rehearsal refuses writes there. Have it write in its own folder{_or_the_flag(request)}."
    if "ModuleNotFoundError" in ended.error_classes:
        return ". --python names the environment that has its packages, and --with adds one."
    of_the_code = bool(_OF_THE_CODE_ALONE.match(f"{ended.error_classes[0]}: {ended.message}"))
    if stand_ins.lacking and not of_the_code:
        return f", for lack of data: {stand_ins.lacking}. {ways_to_data(request)}"
    suspects = "" if of_the_code else stand_ins.behind_any_error()
    absent = {"FileNotFoundError", "NotFoundError"} & set(ended.error_classes)
    if absent or _NO_DATA.search(ended.traceback) or NO_NETWORK.search(ended.traceback):
        return f", for lack of a file. {ways_to_data(request)}" + (f" Made up so far: {suspects}." if suspects else "")
    cut = " It may rely on a loop or a `fit` that was cut short: --steps runs more." if shortened else ""
    return f", which is no known TPU failure.{may_be_made_up(suspects)}{'' if of_the_code else cut}"


def may_be_made_up(suspects: str) -> str:
    return f" It may come from a value that a stand-in made up: {suspects}. {USE_MAP}" if suspects else ""


def ways_to_data(request: Orders) -> str:
    if request.stand_in:
        return f"--stand-in cannot make this up. {USE_MAP}"
    return f"--stand-in makes up the data and weights that are out of reach, and {USE_MAP}"


def _or_the_flag(request: Orders) -> str:
    return "" if request.stand_in else ", or add --stand-in, with which a new folder such as /kaggle can be made"
