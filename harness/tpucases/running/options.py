"""The options of a run of cases, declared once for the `tpucases` command and for the pytest plugin.

pytest imports this file in every project that has tpucases installed, so it imports nothing of the harness.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple


class Flag(NamedTuple):
    name: str
    metavar: str | None  # None for a switch
    help: str


class Options(NamedTuple):
    device: str | None = "auto"  # None for the framework's default device, which needs no hardware
    tpu: str = "local"
    chip: str | None = None
    cores: int | None = None
    no_compiler: bool = False
    cases: Path | None = None
    python: Path | None = None
    tf: str | None = None
    jax: str | None = None
    of_jax: bool = False  # `--jax` as a switch, in the commands whose arguments are versions
    framework: str | None = None
    pins: Sequence[str] = ()
    out: Path | None = None
    baseline: Path | None = None
    accept: bool = False

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> "Options":
        """From all of a command's parameters. It need not have every option."""
        options = cls(**{name: given[name] for name in cls._fields if name in given})
        return options._replace(pins=options.pins or ())


# By the field of `Options` that each fills.
FLAGS = {
    "device": Flag(
        "device",
        "DEVICE",
        "Where cases run: auto, cpu, gpu, tpu, virtual-tpu or tpu-compiler. auto takes a TPU, else a GPU, else the "
        "CPU, and says which. The last two need no TPU: virtual-tpu traces and compiles for --chip and executes on the "
        "CPU, and tpu-compiler only compiles.",
    ),
    "tpu": Flag("tpu", "TPU", "Which TPU: local, a TPU's name, or an address such as grpc://HOST:8470."),
    "chip": Flag(
        "chip",
        "CHIP",
        "The chip to trace and compile for: v2, v3, v4, v5e (default), v5p or v6e; for JAX also 7x, 8i or 8t.",
    ),
    "cores": Flag("cores", "N", "The virtual TPU's number of cores: a power of two, up to 256. Default: 8."),
    "no_compiler": Flag(
        "no-compiler",
        None,
        "Neither install nor load Google's TPU compiler (libtpu), as with TPUCASES_NO_COMPILER=1. The virtual TPU then "
        "traces and executes, and says what that left unchecked.",
    ),
    "cases": Flag("cases", "DIR", "Use the case files in this folder instead of the catalogue."),
    "python": Flag("python", "PATH", "Use the framework in this existing environment (its bin/python)."),
    "tf": Flag("tf", "VERSION", "Use this TensorFlow version, in an environment that is built once and cached."),
    "jax": Flag("jax", "VERSION", "Use this JAX version, built once and cached. Implies --framework jax."),
    "framework": Flag(
        "framework", "NAME", "Whose cases and versions: tensorflow or jax. A run's default is tensorflow."
    ),
    "pins": Flag("with", "REQUIREMENT", "An extra pin on a built environment, such as keras==3.8.0. May be repeated."),
    "out": Flag("out", "DIR", "Write results.json, index.html, report.md and junit.xml in this folder."),
    "baseline": Flag(
        "baseline",
        "PATH",
        "Fail on any verdict that differs from this results file, or from the matching one in this folder.",
    ),
    "accept": Flag("accept", None, "Record this run's verdicts as the baseline."),
}
