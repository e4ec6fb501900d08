"""Answers for model files that have not changed."""

import contextlib
import hashlib
import os
import re
from pathlib import Path

import msgspec

from ..base.errors import TpucasesError
from ..base.files import blocks_of, cache_folder, write_atomically
from ..environments import fingerprint
from ..in_env.model_check.messages import Model
from .answer import ModelCheck
from .request import ModelRequest

_DECIDING_VARIABLES = re.compile(r"(TF|XLA|KERAS|JAX|LIBTPU|PYTHON|LD_)\w*")


def entry_for(asked: Model, request: ModelRequest, framework: str, python: Path, compiled: bool) -> Path:
    """Named by all that decides the answer: the model, the request, the user's packages, and our own code."""
    model = Path(asked.path)
    options = [asked, request.chip, request.batch, request.max_batch, request.bfloat16, framework, compiled]
    variables = {name: value for name, value in sorted(os.environ.items()) if _DECIDING_VARIABLES.fullmatch(name)}
    code = [fingerprint.of_environment(python), fingerprint.of_tpucases()]
    digest = hashlib.sha256(msgspec.json.encode([options, code, variables]))
    for path in sorted(model.glob("*.pb*")) if model.is_dir() else [model]:  # weights decide nothing
        for block in blocks_of(path):
            digest.update(block)
    return cache_folder() / "checks" / f"{digest.hexdigest()[:32]}.json"


def read(entry: Path) -> ModelCheck | None:
    try:
        return msgspec.structs.replace(msgspec.json.decode(entry.read_bytes(), type=ModelCheck), cached=True)
    except (OSError, msgspec.DecodeError):
        return None


def write(entry: Path, answer: ModelCheck) -> None:
    """A time-out may not come again, so an answer with anything unknown is not kept."""
    unsure = answer.bfloat16 and answer.bfloat16.verdict == "unknown"
    if answer.verdict != "unknown" and not unsure and not (answer.max_batch and answer.max_batch.stopped_by):
        with contextlib.suppress(TpucasesError):
            write_atomically({entry: msgspec.json.encode(answer).decode()})
