"""What is to blame for an error: a known failure, the rehearsal, something that this machine lacks, or the script."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from ..catalog import by_id
from ..explanation import explain
from ..in_env.rehearsal.messages import Orders, ScriptEnded, Suspects
from .answer import Line, StandIn, line_of
from .map_option import map_option, missing_path
from .request import NO_NETWORK

# As tf.data and tfds say it.
_NO_DATA = re.compile(
    r"No files matched pattern|could not find data in|Manual directory .* does not exist|`splits` is empty"
    r"|HTTP response code 40[134]|No such file or directory|File system scheme '\w+' not implemented"
)
# What is missing on this machine may well be there on the TPU's.
_OF_THIS_MACHINE = {"OSError", "NotFoundError", "PermissionDeniedError", "MemoryError", "SystemExit", "SyntaxError"}
_OF_ITS_SETUP = {"ImportError", "EOFError", "CalledProcessError", "BrokenExecutor", "BadZipFile", "UnpicklingError"}
# With no case, these come from the CPU that stands in for the chip as likely as from the script.
_OF_A_RUNTIME = {"JaxRuntimeError", "XlaRuntimeError", "UnimplementedError", "InternalError", "ResourceExhaustedError"}
_OF_A_RUNTIME |= {"UnavailableError", "UnknownError", "DeadlineExceededError", "UnauthenticatedError", "LimitError"}
_NAMES_A_LACK = re.compile(
    r"(?i)(file|directory|folder|path|checkpoint|dataset|package|module|model)\b.{0,200}\b(not found|not exist|missing)"
    r"|(cannot|can't|could not|couldn't|unable to|failed to) (find|locate|open|load|connect|download)|no such file"
    r"|not (be )?installed|pip install|credential|api.?key|access token|\blog ?in\b|not configured|disk space"
    r"|offline|nltk"
)
_NAMES_A_HOOK = re.compile(r"_tpucases_|tpucases_in_env|EagerPyFunc|device:CPU:[1-9]|XLA_CPU|platform.{0,3}cpu")
_NAMES_A_STAND_IN = re.compile(r"\b(PreTrainedTokenizerFast|TokenizersBackend|StopWords)('| has no)")
# No number and no count of records is behind these, unless their message speaks of sizes.
_OF_THE_CODE = {"NameError", "AttributeError", "TypeError", "NotImplementedError", "ImportError", "SyntaxError"}
_OF_SIZES = re.compile(r"(?i)NoneType|shape|dimension|size|empty|dtype|length|0-d|associated with a value")
# Where the names and the types of columns are made up too, these are what is left of the above.
_OF_A_CALL = re.compile(r"keyword argument|positional argument|required argument|multiple values for|not callable")
_OF_A_COLUMN = re.compile(
    r"'(\w*(DataFrame|Series|GroupBy|Dataset|Column)\w*|Pandas|Timestamp|str|int|float|bool|list|dict|numpy\.\w+)' "
    r"object has no attribute '(?!(append|ix|as_matrix|iteritems)')|accessor"
)
# Nor is any data behind a name or an option that the framework refuses.
_OF_A_SETTING = re.compile(
    r"is not a valid (root )?scope name|Unrecognized keyword arguments"
    r"|Could not interpret|Unknown (optimizer|loss|metric|activation|initializer)|must end in `"
    r"|Argument\(s\) not recognized|path should be absolute"
)
_OF_ABSENCE = re.compile(r"(?i)None|empty|zero|at least one|\b0\b|associated with a value|not defined")
_OF_VALUES = re.compile(r"(?i)\bnan\b|\binf\b|assert|not in \[|already exists|outdated checkpoint|Condition x")
_OF_A_VARIABLE = re.compile(r"""(?:<frozen os>|/os\.py)", line \d+, in __getitem__\n(?: .*\n)*KeyError: '(\w+)'\s*$""")
_OF_SHARED_RESULTS = re.compile(r"(?i)\bdeleted\b|\bdonat")  # replayed calls give one array again and again
USE_MAP = "--map PREFIX=FOLDER serves a few real files in place of a bucket or a folder."
MORE_STEPS = "--steps executes more calls of each program."
_ZEROS = "What was too large for this machine gave zeros, and a smaller model or batch would have real values."
_OF_DATA = frozenset({"values", "count", "shape", "types"})
_SHAPE = frozenset({"shape"})


class StandIns:
    """Those that a script was given, and which failures they may have caused."""

    def __init__(self) -> None:
        self._given: dict[object, tuple[StandIn, set[str]]] = {}
        self.lacking = ""  # the first data that the script looked for in vain
        self.lacking_path = ""

    def add(self, one: StandIn, made_up: list[str]) -> None:
        """One line may be met several times, as for training and for validation."""
        _, earlier = self._given.get((one.what, line_of(one)), (one, set()))
        self._given[one.what, line_of(one)] = one, earlier | set(made_up)

    @property
    def listed(self) -> list[StandIn]:
        return [one for one, _ in self._given.values()]

    def at(self, lines: Collection[Line | None]) -> "StandIns":
        """Only those that were given at these lines."""
        some = StandIns()
        some._given = {key: given for key, given in self._given.items() if line_of(given[0]) in lines}
        some.lacking, some.lacking_path = self.lacking, self.lacking_path
        return some

    def behind_any_error(self, weights_too: bool = True) -> str:
        """Those that have made something up, in words. Empty if there are none."""
        return self._named(_OF_DATA) or (self._named(frozenset({"weights"})) if weights_too else "")

    def behind_types(self) -> str:
        """Those that have made up which columns there are, or their types."""
        return self._named(frozenset({"types"}))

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


@dataclass(frozen=True)
class Departures:
    """How the rehearsal has differed from a real run."""

    stand_ins: StandIns = field(default_factory=StandIns)
    cut: str = ""  # the first loop that was, in words
    replayed: bool = False
    zeros: bool = False  # whether it was given those, for a step or an array that is too large
    decided: Line | None = None  # the first branch that replayed values may have decided


def case_of(ended: ScriptEnded, framework: str | None, stand_ins: StandIns) -> tuple[str | None, bool]:
    """The case that `explain` names, never a guess, and whether the TPU's machine would meet it too."""
    if NO_NETWORK.search(ended.traceback) or _NO_DATA.search(ended.message):
        return None, False
    explained = explain(ended.traceback, framework=framework)
    case = next((match.case for match in explained.matches[:1] if match.role == "cause"), None)
    is_hidden = explained and explained.search_for
    # This machine may lack a file, but has no folder in a file's place that the TPU's would not have.
    may_be_of_this_machine = (
        _OF_THIS_MACHINE & set(ended.error_classes) and "IsADirectoryError" not in ended.error_classes
    )
    if not case or is_hidden or explained.elsewhere or may_be_of_this_machine:
        return case, False
    for_lack_of_data = stand_ins.lacking and kinds_that_provoke(case)
    return case, not for_lack_of_data and "not-installed" not in by_id(case).signs


def excuse_for_case(ended: ScriptEnded, case: str, departures: Departures) -> str:
    """As `excuse`, for an error that a case knows. It says itself which kinds of thing can provoke it."""
    kinds = kinds_that_provoke(case)
    if made_up := departures.stand_ins.behind(case):
        return f".{may_be_made_up(made_up)}"
    may_follow_replay = "values" in kinds or _is_of_shared_results(ended, departures)
    return (_of_the_cut(departures) if "count" in kinds else "") or (
        of_replay(ended, departures) if may_follow_replay else ""
    )


def excuse(ended: ScriptEnded, request: Orders, departures: Departures) -> str:
    """The rest of a sentence that names an error with no case: what else can have caused it, and the next step.

    It is empty if the error is the script's own.
    """
    suspects, classes = ended.suspects or Suspects(lacking=True), {*ended.error_classes, *ended.earlier_classes}
    # Random weights have the real ones' shapes and types.
    made_up = "" if _is_of_the_code(ended) else departures.stand_ins.behind_any_error(_may_be_of_values(ended))
    made_up = made_up or (departures.stand_ins.behind_types() if _is_of_types(ended) else "")
    if NO_NETWORK.search(ended.traceback) and not request.network:
        return f", because a rehearsal has no network. --network allows downloads. {ways_to_data(request)}"
    if "Read-only file system" in ended.traceback:
        return f": a rehearsal refuses writes there. Have it write in its own folder{_or_the_flag(request)}."
    if "ModuleNotFoundError" in classes:
        return ". --python names the environment that has its packages, and --with adds one."
    if departures.stand_ins.lacking and suspects.lacking and not _is_of_the_code(ended):
        ways = ways_to_data(request, departures.stand_ins.lacking_path)
        return f", for lack of data: {departures.stand_ins.lacking}. {ways}"
    absent = {"FileNotFoundError", "NotFoundError"} & classes
    if absent or _NO_DATA.search(ended.traceback) or NO_NETWORK.search(ended.traceback):
        so_far = f" Made up so far: {made_up}." if made_up else ""
        return f", for lack of a file.{so_far} {ways_to_data(request, missing_path(ended, request))}"
    if variable := _OF_A_VARIABLE.search(ended.traceback):
        return f", for lack of the variable {variable[1]}. Set it in your shell."
    if made_up:
        return f".{may_be_made_up(made_up)}"
    return _of_the_setting(ended, suspects, classes) or _of_the_cut(departures) or of_replay(ended, departures)


def _of_the_setting(ended: ScriptEnded, suspects: Suspects, classes: set[str]) -> str:
    if "SyntaxError" in classes:
        return ". If it is written for a newer Python, --python names one."
    if "SystemExit" in ended.error_classes:
        return ", which it chose itself. If it needs arguments, they go after --."
    is_named = _NAMES_A_HOOK.search(ended.message) or _NAMES_A_STAND_IN.search(ended.message)
    if suspects.by_us or classes & _OF_A_RUNTIME or is_named:
        return ", which may come of the virtual TPU or a stand-in, and not of the script."
    is_absence = classes & {"LookupError", "StopIteration"} or _OF_ABSENCE.search(ended.message)
    asked_in_vain = suspects.asked_the_machine and (suspects.is_explicit or is_absence)
    if asked_in_vain or classes & (_OF_THIS_MACHINE | _OF_ITS_SETUP) or _NAMES_A_LACK.search(ended.message):
        return ", which may come of a file, a package or a variable that this machine lacks."
    for command in suspects.skipped:
        packages = set(re.findall(r"[a-z][a-z0-9_]{2,}", command.lower().replace("-", "_"))) - {"pip", "install"}
        is_its = any(re.search(rf"(packages/|'){name}\b", ended.traceback.lower()) for name in packages)
        if is_its or (command.startswith("%") and "NameError" in classes):
            return ", which may come of a command of the notebook's that was skipped."
    return ""


def _of_the_cut(departures: Departures) -> str:
    return departures.cut and f", which may come of cutting {departures.cut}. --budget allows more steps."


def of_replay(ended: ScriptEnded, departures: Departures) -> str:
    """A replayed result has the right shape and type, and a value that the step once gave."""
    suspects = ended.suspects or Suspects()
    values, way = ("zeros or replayed values", _ZEROS) if departures.zeros else ("replayed values", MORE_STEPS)
    if departures.decided:
        return f", after {values} had decided the branch at {departures.decided}. {way}"
    may_be = (suspects.took_old_values and _may_be_of_values(ended)) or _is_of_shared_results(ended, departures)
    return f", which may come of {values}. {way}" if may_be else ""


def _may_be_of_values(ended: ScriptEnded) -> bool:
    if ended.suspects and ended.suspects.by_framework:
        return bool(_OF_VALUES.search(ended.message))
    return not _is_of_the_code(ended)


def _is_of_shared_results(ended: ScriptEnded, departures: Departures) -> bool:
    return departures.replayed and bool(_OF_SHARED_RESULTS.search(ended.message))


def _is_of_the_code(ended: ScriptEnded) -> bool:
    if ended.suspects and ended.suspects.by_framework and _OF_A_SETTING.search(ended.message):
        return True
    return bool(_OF_THE_CODE & set(ended.error_classes)) and not _OF_SIZES.search(ended.message)


def _is_of_types(ended: ScriptEnded) -> bool:
    if "AttributeError" in ended.error_classes:
        return bool(_OF_A_COLUMN.search(ended.message))
    return bool({"TypeError", "NotImplementedError"} & set(ended.error_classes)) and not _OF_A_CALL.search(
        ended.message
    )


def may_be_made_up(suspects: str) -> str:
    return f" It may come from a value that a stand-in made up: {suspects}. {USE_MAP}" if suspects else ""


def ways_to_data(request: Orders, path: str = "") -> str:
    """`path` is what the script has looked for, where that is known."""
    flag = "cannot make this up" if request.stand_in else "makes up the data and weights that are out of reach"
    return f"--stand-in {flag}. {map_option(path, request) or USE_MAP}"


def _or_the_flag(request: Orders) -> str:
    return "" if request.stand_in else ", or add --stand-in, with which a new folder such as /kaggle can be made"
