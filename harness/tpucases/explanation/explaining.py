"""The ways into `explain`: a text, an exception or an open file."""

import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..base.errors import TpucasesError
from ..base.masking import masked_answer
from .diagnosing import diagnose
from .documents import printed
from .explanation import Explanation
from .matching.frameworks import FRAMEWORKS
from .reading import files
from .reading.cleaning import readable
from .reading.excerpt import excerpt
from .reading.repeats import without_repeats


def explain(
    text_or_exception: str | bytes | BaseException,
    *,
    cases: str | os.PathLike[str] | None = None,
    tensorflow: str | None = None,
    framework: str | None = None,
    version: str | None = None,
) -> Explanation:
    """Find the error that ended a job, the stage at which it did, and the known failure that it shows.

    The result prints as `tpucases explain` does, and shows as HTML in a notebook. Its `matches` are empty, and it is
    false, if no case can be named. An exception is read with its traceback and the exceptions that led to it.

    Args:
        text_or_exception: a log, any part of one, or an exception such as `sys.last_value`.
        cases: a folder of your own case files, to use instead of the catalogue.
        tensorflow: the TensorFlow version that printed it; short for `framework="tensorflow", version=...`.
        framework: `tensorflow`, `jax` or `pytorch`. By default, the one whose signs are nearest to the error.
        version: that framework's. By default the log's own word counts or, for an exception, the version that is
            already imported.

    Raises:
        TpucasesError: the text is larger than 512 MB, the framework is unknown, or a case file is faulty.
    """
    imported: dict[str, str] = {}
    if isinstance(text_or_exception, BaseException):
        import traceback

        modules = {name: sys.modules.get(producer.module) for name, producer in FRAMEWORKS.items()}
        imported = {name: found for name in modules if (found := getattr(modules[name], "__version__", None))}
        pieces = files.sliced("".join(traceback.format_exception(text_or_exception)))
    elif isinstance(text_or_exception, bytes):
        files.require_within_limit(len(text_or_exception), "The text")
        pieces = files.decoded(io.BytesIO(text_or_exception), "The text")
    elif isinstance(text_or_exception, str):
        files.require_within_limit(len(text_or_exception), "The text")
        pieces = files.sliced(text_or_exception)
    else:
        raise TypeError(f"explain takes text or an exception, not {type(text_or_exception).__name__}.")
    framework, version = _stated(tensorflow, framework, version)
    return diagnose(_text(pieces), None if cases is None else Path(cases), framework, version, imported)


def explain_stream(
    stream: BinaryIO,
    name: str,
    *,
    cases: Path | None = None,
    tensorflow: str | None = None,
    framework: str | None = None,
    version: str | None = None,
) -> Explanation:
    """Explain an open file without holding it in memory. An empty or binary one is refused, under its `name`."""
    framework, version = _stated(tensorflow, framework, version)
    text = _text(files.require_text(files.decoded(stream, name), name))
    if not text:
        raise TpucasesError(
            f"{name} is empty, or a notebook with no saved output. "
            "Errors are printed on standard error: capture them with 2>&1."
        )
    return diagnose(text, cases, framework, version, {})


def _stated(tensorflow: str | None, framework: str | None, version: str | None) -> tuple[str | None, str | None]:
    if framework is not None and framework not in FRAMEWORKS:
        raise TpucasesError(f"There is no framework {framework!r}. Name one of {', '.join(FRAMEWORKS)}.")
    if tensorflow and framework not in (None, "tensorflow"):
        raise TpucasesError(f"A TensorFlow version was given for a log from {framework}. Leave one of them out.")
    return ("tensorflow", tensorflow) if tensorflow else (framework, version)


def _text(pieces: Iterator[str]) -> str:
    return masked_answer(excerpt(without_repeats(readable(printed(pieces)))))  # before any line is cut
