"""What would stop a TensorFlow job."""

import shlex
from collections.abc import Iterator

from packaging.specifiers import SpecifierSet

from ..catalog import affecting, explaining
from ..catalog.case import Sign
from ..explanation import explain
from ..frameworks import TENSORFLOW
from ..in_env.versions import release
from .facts import Facts, Import
from .problems import Problem, holders, library_paths, pip

# The pair with a public record of running on a chip, which docs/hardware.md cites.
_TPU_BUILD, _ITS_LIBTPU = "tensorflow-tpu==2.19.1", "libtpu==0.0.10"
_NEWER_THAN_ANY_THAT_IMPORTS = SpecifierSet(">0.0.23")


def _replace(facts: Facts, *requirements: str) -> str:
    """The builds share their files, so all of them go first."""
    builds = [name for name in facts.packages if name.startswith(("tensorflow", "tf-nightly")) and "addons" not in name]
    install = pip(facts, "install", *requirements)
    return f"{pip(facts, 'uninstall', '-y', *builds)} && {install}" if builds else install


def _tpu_stack(facts: Facts) -> str:
    if release(facts.python) < (3, 13):  # later Pythons have no wheel of it
        return _replace(facts, _TPU_BUILD, _ITS_LIBTPU)
    uv = "python -m uv" if facts.built_as else shlex.join([facts.interpreter, "-m", "uv"])
    make = f"{pip(facts, 'install', 'uv')} && {uv} venv --seed --python 3.11 tpu-env"
    return f"{make} && tpu-env/bin/python -m pip install {_TPU_BUILD} {_ITS_LIBTPU}"


def _known(sign: Sign, problem: str, command: str) -> Problem:
    """With the case that has this among its `SIGNS`."""
    return Problem(explaining(sign).id, problem, command)


def _tensorflow(facts: Facts) -> Iterator[Problem]:
    found = facts.imports["tensorflow"]
    right_build = _tpu_stack(facts) if facts.chips else _replace(facts, "tensorflow")
    if found.error:
        case = next((match.case for match in explain(found.error).matches), None)
        if case == explaining("not-installed").id:
            other = " For its JAX, add --framework jax." if "jax" in facts.packages else ""
            yield Problem(case, f"TensorFlow is not installed for this Python.{other}", right_build)
        elif case == explaining("wrong-libtpu").id:
            yield Problem(case, f"TensorFlow does not import. {found.error}", _right_libtpu(facts))
        else:
            same = [
                f"{name}=={facts.packages[name]}" for name in ("tensorflow-tpu", "tensorflow") if name in facts.packages
            ]
            command = pip(facts, "install", "--force-reinstall", *(same[:1] or ["tensorflow"]))
            yield Problem(case, f"TensorFlow does not import. {found.error}", command)
    elif facts.chips and not found.libtpu and not _lacks_libtpu(facts):
        yield _known("no-tpu-kernels", "This machine has a TPU, and this TensorFlow has no TPU kernels.", right_build)
    elif found.libtpu and not facts.chips and "tensorflow-tpu" in facts.packages and not facts.made_by_tpucases:
        problem = "This is the TPU build, which has no XLA for the CPU, and this machine has no TPU."
        yield _known("tpu-build-with-no-chip", problem, _replace(facts, f"tensorflow=={found.version}"))


def _lacks_libtpu(facts: Facts) -> bool:
    return "tensorflow-tpu" in facts.packages and not {"libtpu", "libtpu-nightly"} & set(facts.packages)


def _right_libtpu(facts: Facts) -> str:
    if "TPU_LIBRARY_PATH" in facts.variables:
        return "unset TPU_LIBRARY_PATH"
    is_advised = release(facts.packages.get("tensorflow-tpu", "")) == (2, 19)
    return pip(facts, "install", _ITS_LIBTPU) if is_advised else _tpu_stack(facts)


def _libtpu(facts: Facts) -> Iterator[Problem]:
    """Beside a chip libtpu is not loaded, so its version has to tell."""
    build, libtpu = facts.packages.get("tensorflow-tpu"), facts.packages.get("libtpu")
    if not build or not facts.chips or facts.imports["tensorflow"].error or "TPU_LIBRARY_PATH" in facts.variables:
        return
    if _lacks_libtpu(facts):
        yield _known("wrong-libtpu", "tensorflow-tpu needs libtpu, which is not installed.", _right_libtpu(facts))
    elif libtpu and _NEWER_THAN_ANY_THAT_IMPORTS.contains(libtpu, prereleases=True):
        problem = f"libtpu {libtpu} is newer than any that tensorflow-tpu {build} is known to import with."
        yield _known("wrong-libtpu", problem, _right_libtpu(facts))
    elif release(build) == (2, 20):
        problem = f"tensorflow-tpu {build} is known only to import. Kaggle dropped it, as it found no TPU there."
        yield _known("wrong-libtpu", problem, _tpu_stack(facts))


def _keras(facts: Facts) -> Iterator[Problem]:
    keras = facts.imports.get("keras", Import())
    if keras.error and "TF_USE_LEGACY_KERAS" in facts.variables:
        minor = ".".join(map(str, release(facts.imports["tensorflow"].version or "")))
        keras2 = pip(facts, "install", "--no-deps", f"tf-keras=={minor}.*")
        yield _known("no-keras2", f"TF_USE_LEGACY_KERAS is set, and Keras 2 does not import. {keras.error}", keras2)
    elif keras.error:
        yield Problem(
            None, f"Keras does not import. {keras.error}", pip(facts, "install", "--force-reinstall", "keras")
        )
    elif keras.version and (facts.chips or facts.gpus > 1):
        for case in affecting("keras", keras.version):
            problem = f"Keras {keras.version} gives wrong numbers on several replicas."
            yield Problem(case.id, problem, pip(facts, "install", "--upgrade", "keras"))


def _addons(facts: Facts) -> Iterator[Problem]:
    addons = facts.imports.get("tensorflow_addons", Import())
    # Our own environments hold it on purpose, for the case that shows this very failure.
    if addons.error and not facts.made_by_tpucases:
        problem = f"tensorflow-addons does not import with this TensorFlow, and has no further releases. {addons.error}"
        yield _known("broken-addons", problem, pip(facts, "uninstall", "-y", "tensorflow-addons"))


def _variables(facts: Facts) -> Iterator[Problem]:
    variables = facts.variables
    if facts.chips and variables.get("TPU_LOAD_LIBRARY") == "0" and variables.get("TPU_NAME", "local") == "local":
        problem = "TPU_LOAD_LIBRARY=0 hides this machine's TPU. It is meant for the coordinator of a pod."
        yield _known("no-tpu-kernels", problem, "unset TPU_LOAD_LIBRARY")
    if variables.get("TPU_NAME") == "local" and not facts.chips:
        yield _known("no-tpu-kernels", "TPU_NAME is `local`, and this machine has no TPU.", "unset TPU_NAME")


def _build(facts: Facts) -> Iterator[Problem]:
    """Where no build serves the chip, advice to install one would be false."""
    if refusal := facts.chips and TENSORFLOW.chip_refusal(facts.chips[0]):
        yield Problem(None, f"{refusal} Use JAX here.", "tpucases doctor --framework jax")
    else:
        yield from _tensorflow(facts)
        yield from _libtpu(facts)


RULES = (_build, _keras, _addons, library_paths, _variables, holders)
