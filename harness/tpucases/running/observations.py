"""From what a supervisor saw of a check to its record."""

from collections.abc import Callable

import msgspec

from ..in_env.process.messages import Compared, Evidence, Loading, Note, Watched
from ..records import Observation, Value


def observation_of(watched: Watched, seconds: float, scrub: Callable[[str], str]) -> Observation:
    ended, told = watched.ended, watched.told
    return msgspec.structs.replace(
        msgspec.convert(vars(ended), Observation),
        reason=scrub(ended.reason),
        message=scrub(ended.message),
        traceback=scrub(ended.traceback),
        output=scrub(watched.output),
        evidence=next((one.where for one in reversed(told) if isinstance(one, Evidence)), "none"),
        while_loading=next((one.active for one in reversed(told) if isinstance(one, Loading)), False),
        values=[
            Value(scrub(one.actual)[:200], scrub(one.expected)[:200], one.agrees)
            for one in told
            if isinstance(one, Compared)
        ],
        notes=list(dict.fromkeys(scrub(one.text) for one in told if isinstance(one, Note))),
        seconds=round(seconds, 3),
    )
