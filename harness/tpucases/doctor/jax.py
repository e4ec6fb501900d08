"""What would stop a JAX job, or leave it on the CPU."""

from collections.abc import Iterator

from packaging.specifiers import SpecifierSet

from ..catalog import explaining
from ..explanation import explain
from ..frameworks import JAX
from .facts import Facts
from .problems import Problem, holders, library_paths, pip


def _too_old(facts: Facts) -> str:
    return JAX.chip_refusal(facts.chips[0], facts.packages.get("jax")) if facts.chips else ""


def _reinstall(facts: Facts) -> str:
    """The command that brings this JAX's own jaxlib and, where one is wanted, its own libtpu."""
    if _too_old(facts):
        return pip(facts, "install", f"jax[tpu]>={JAX.first_with_chip[facts.chips[0]]}")
    name = "jax[tpu]" if facts.chips or "libtpu" in facts.packages else "jax"
    return pip(facts, "install", f"{name}=={facts.packages['jax']}" if "jax" in facts.packages else name)


def _out_of_step(facts: Facts, package: str) -> bool:
    installed, required = facts.packages.get(package), SpecifierSet(facts.required.get(package, ""))
    return installed is not None and not required.contains(installed, prereleases=True)


def _versions(facts: Facts) -> Iterator[Problem]:
    """Beside a chip libtpu is not loaded, so its version has to tell."""
    if refusal := _too_old(facts):
        yield Problem(None, refusal, _reinstall(facts))
    cases = {"jaxlib": explaining("out-of-step", "jax"), "libtpu": explaining("wrong-libtpu", "jax")}
    for package, case in cases.items():
        if _out_of_step(facts, package):
            problem = (
                f"jax {facts.packages['jax']} needs {package}{facts.required[package]}, "
                f"and {facts.packages[package]} is installed."
            )
            yield Problem(case.id, problem, _reinstall(facts))


def _imports(facts: Facts) -> Iterator[Problem]:
    for module, found in facts.imports.items():
        if not found.error or (module == "jax" and _out_of_step(facts, "jaxlib")):
            continue
        case = next((match.case for match in explain(found.error).matches), None)
        if found.error == "ModuleNotFoundError: No module named 'jax'":
            yield Problem(None, "JAX is not installed for this Python.", _reinstall(facts))
        elif module == "jax":
            yield Problem(case, f"JAX does not import. {found.error}", f"{_reinstall(facts)} --force-reinstall")
        else:
            missing = found.error.partition("ModuleNotFoundError: No module named ")[2].strip("'")
            wanted = missing if missing.isidentifier() else module
            command = pip(facts, "install", "--upgrade", wanted, f"jax=={facts.imports['jax'].version}")
            yield Problem(case, f"{module} does not import with this JAX. {found.error}", command)


def _fallback(facts: Facts) -> Iterator[Problem]:
    """Asking JAX for its devices would take the chip from a running job, so this looks at what JAX would look at."""
    case, variables = explaining("fell-back", "jax").id, facts.variables
    for name in ("JAX_PLATFORMS", "JAX_PLATFORM_NAME"):
        platforms = variables.get(name, "").lower().split(",")
        if facts.chips and platforms[0] not in ("", "tpu"):
            yield Problem(case, f"This machine has a TPU, and {name} keeps JAX on the {platforms[0]}.", f"unset {name}")
        elif not facts.chips and "tpu" in platforms:
            yield Problem(case, f"{name} asks for a TPU, and this machine has none.", f"unset {name}")
    if not facts.chips or "jax" not in facts.packages:
        return
    if not ({"libtpu", "libtpu-nightly"} & set(facts.packages) or "TPU_LIBRARY_PATH" in variables):
        problem = "This machine has a TPU, and JAX has no libtpu, so it falls back to the CPU."
        yield Problem(case, problem, _reinstall(facts))
    if variables.get("TPU_LOAD_LIBRARY") == "0":
        yield Problem(case, "TPU_LOAD_LIBRARY=0 hides this machine's TPU.", "unset TPU_LOAD_LIBRARY")


RULES = (_versions, _imports, _fallback, library_paths, holders)
