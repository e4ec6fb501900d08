"""The TPU generations, and the slices in which they come. A core here is one device, as a framework counts them."""

from ..base.errors import TpucasesError
from ..in_env.virtual_tpu.jax.cores import TWO_DEVICES_A_CHIP

# The memory that one core's program may use, in GiB, as the compiler states it when a program is too large.
MEMORY_GIB = {"v2": 7.48, "v3": 15.48, "v4": 30.75, "v5e": 15.75, "v5p": 95.74, "v6e": 31.25}
# No compiler has been asked about these, so this is all of a core's memory, as JAX's tpu_info.py gives it.
MEMORY_GIB |= {"7x": 95.93, "8i": 143.89, "8t": 215.14}
CHIPS = tuple(MEMORY_GIB)
DEFAULT_CHIP = "v5e"
CORES = (1, 2, 4, 8, 16, 32, 64)
DEFAULT_CORES = 8

# By number of chips. A slice of fewer than four is compiled as a part of the smallest.
_FLAT = {4: "2x2", 8: "2x4", 16: "4x4", 32: "4x8", 64: "8x8"}
_CUBIC = {4: "2x2x1", 8: "2x2x2", 16: "2x2x4", 32: "2x4x4", 64: "4x4x4"}
# As JAX's test_multiprocess.py lays them out. It has no larger slice, and a guess could fail a sound mesh.
_FROM_JAX = {"8i": {4: "4x1x1"}, "8t": {4: "2x2x1", 8: "4x2x1"}}


def choose_chip(chip: str | None) -> str:
    name = DEFAULT_CHIP if chip is None else chip.strip().lower().removeprefix("tpu")
    if name not in CHIPS:
        raise TpucasesError(f"There is no chip {chip!r}. Give --chip one of {', '.join(CHIPS)}.")
    return name


def choose_cores(cores: int | None, chip: str = DEFAULT_CHIP) -> int:
    if cores is not None and cores not in CORES:
        raise TpucasesError(f"The virtual TPU cannot have {cores} cores. Give --cores one of {str(CORES)[1:-1]}.")
    if cores and chip in _FROM_JAX and _chips_for(chip, cores) not in _FROM_JAX[chip]:
        raise TpucasesError(f"The layout of {cores} cores of a TPU {chip} is not known here. Give --cores 8 or fewer.")
    return cores or DEFAULT_CORES


def require_compilable(chip: str) -> None:
    if chip in _FROM_JAX:
        raise TpucasesError(
            f"The TPU compiler's name for a TPU {chip} is not known here, so tpucases can only trace for one. "
            "Use the virtual TPU with --no-compiler."
        )


def topology(chip: str, cores: int) -> tuple[str, dict[str, str]]:
    """libtpu's name and options for the smallest slice with that many cores."""
    joined = chip in ("v4", "v5p")  # these join a chip's two cores into one device, with all of the chip's memory
    shapes = _FROM_JAX.get(chip, _CUBIC if joined or chip == "7x" else _FLAT)
    name = chip if chip.startswith("v") else f"tpu{chip}"
    return f"{name}:{shapes[_chips_for(chip, cores)]}", {"chip_config_name": "megacore"} if joined else {}


def _chips_for(chip: str, cores: int) -> int:
    return max(cores // 2 if chip in TWO_DEVICES_A_CHIP else cores, 4)
