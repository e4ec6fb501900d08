"""What the user asked `check` for, refused early if it cannot be done."""

import os
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from ..base.errors import TpucasesError

LARGEST_BATCH = 2**20
_FORMATS = "Give a .keras file, an .h5 file, a SavedModel's folder, or file.py:function."
_SHAPE = re.compile(r"[(\[]?([\d,x ]*)[)\]]?(?::(float(?:16|32|64)|bfloat16|u?int(?:8|16|32|64)|bool|string))?")

Shape = str | Sequence[int]


class Request(msgspec.Struct, frozen=True):
    model: str  # empty for a model in this process
    chip: str
    step: str
    batch_size: int
    input_shapes: list[tuple[list[int], str | None]]
    loss: str | None
    optimizer: str | None
    trust: bool
    max_batch: bool
    bfloat16: bool
    replicas: int | None
    data: Any = None  # as in_env/model_check/examples.py describes it
    framework: str = "tensorflow"
    compiler: bool = True  # False for the open stages alone

    def __post_init__(self) -> None:
        if self.step not in ("train", "predict"):
            raise TpucasesError(f"There is no step {self.step!r}. Give --step train or --step predict.")
        if not 1 <= self.batch_size <= LARGEST_BATCH:
            raise TpucasesError(f"--batch-size is for one core, and must be from 1 to {LARGEST_BATCH}.")
        if self.replicas is not None and not 2 <= self.replicas <= 64:
            raise TpucasesError("--replicas must be from 2 to 64. A TPU board has 8.")
        if self.replicas and (self.step != "train" or self.max_batch or self.bfloat16):
            raise TpucasesError("--replicas trains, and compiles nothing. Run --step, --max-batch or --bfloat16 apart.")

    @property
    def is_factory(self) -> bool:
        return self.model.rpartition(":")[0].endswith(".py")

    @property
    def path(self) -> str:
        return self.model.rpartition(":")[0] if self.is_factory else self.model


def parse_shapes(given: Shape | Sequence[Shape] | None) -> list[tuple[list[int], str | None]]:
    if given is None:
        return []
    one = isinstance(given, str) or all(isinstance(size, int) for size in given)
    return [_shape(shape) for shape in ([given] if one and len(given) else given)]


def _shape(given: object) -> tuple[list[int], str | None]:
    found = _SHAPE.fullmatch(str(given).strip())
    sizes = [int(size) for size in re.findall(r"\d{1,10}", found[1])] if found else [0]
    if not found or not all(0 < size < 2**31 for size in sizes):
        raise TpucasesError(
            f"--input-shape {given} is not the shape of one example. Leave out the batch, and write it like "
            "224,224,3 or 128:int32."
        )
    return sizes, found[2]


def model_source(given: str | os.PathLike[str]) -> str:
    """The model's absolute path, if it looks like a model at all."""
    text = os.path.abspath(os.path.expanduser(given))
    script, _, factory = text.rpartition(":")
    path = Path(script if script.endswith(".py") else text)
    if path.suffix == ".index" or (not path.exists() and os.path.exists(f"{path}.index")):
        raise TpucasesError(f"{given} is a checkpoint, which holds weights only. {_FORMATS}")
    if not path.exists():
        raise TpucasesError(f"There is no {path}. {_FORMATS}")
    if path.suffix == ".py":
        if not (script.endswith(".py") and factory.isidentifier()):
            raise TpucasesError(f"Name the function that returns the model, as in {path.name}:build_model.")
        return text
    path = path.parent if path.name in ("saved_model.pb", "saved_model.pbtxt") else path
    if path.is_dir():
        if not any(path.glob("saved_model.pb*")):
            raise TpucasesError(f"{given} is a folder with no saved_model.pb. {_FORMATS}")
    elif path.suffix not in (".keras", ".h5", ".hdf5"):
        raise TpucasesError(f"{given} is not a kind of file that check reads. {_FORMATS}")
    elif not (_is_hdf5(path) or zipfile.is_zipfile(path)):
        raise TpucasesError(f"{given} is corrupt or cut short: it is neither a zip nor an HDF5 file. Copy it again.")
    return str(path)


def _is_hdf5(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) == b"\x89HDF"
    except OSError as error:
        raise TpucasesError(f"Cannot read {path}: {error.strerror}.") from error
