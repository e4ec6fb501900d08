"""Ask an environment for its names."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path

import msgspec

from ..base.errors import TpucasesError
from ..base.files import PACKAGE, cache_folder, write_atomically
from ..base.progress import working
from ..catalog.case import FRAMEWORK_TITLES
from ..environments.fingerprint import of_environment
from ..in_env.name_recorder.messages import RecordNames
from ..processes import Child, SilenceError
from ..processes.child import broken_environment, import_timeout
from ..processes.variables import CPU_ONLY, check_variables
from .releases.table import ROOTS, Names, Release, Space, packed, unpacked

_SECONDS = 300  # besides the import


def names_in(python: Path, framework: str, legacy_keras: bool, say: Callable[[str], None]) -> Names:
    """The answer is kept until a package of that environment changes."""
    recorder = [path.read_bytes() for path in sorted((PACKAGE / "in_env/name_recorder").glob("*.py"))]
    key = hashlib.sha256(repr([of_environment(python), framework, legacy_keras, recorder]).encode()).hexdigest()
    path = cache_folder() / "names" / f"{key[:32]}.json"
    with contextlib.suppress(OSError, ValueError):
        return unpacked(path.read_bytes())[0]
    with working(say, f"Asking {python} for the names of its {FRAMEWORK_TITLES[framework]} (once)"):
        text = packed([record(python, framework, legacy_keras)])
    with contextlib.suppress(TpucasesError):  # without a cache the answer is the same, only later
        write_atomically({path: text.decode()})
    return unpacked(text)[0]


def record(python: Path, framework: str, legacy_keras: bool) -> tuple[Release, dict[str, Space]]:
    variables = check_variables(on_hardware=False) | CPU_ONLY | {"KERAS_BACKEND": framework, "JAX_PLATFORMS": "cpu"}
    variables |= {"TF_USE_LEGACY_KERAS": str(int(legacy_keras)), "PYTHONHASHSEED": "0"}
    title = FRAMEWORK_TITLES[framework]
    with Child(python, "name_recorder.recorder", variables) as child:
        try:
            found = child.ask(RecordNames(list(ROOTS[framework])), import_timeout() + _SECONDS)
        except SilenceError as silence:
            raise broken_environment(python, silence.output, title, hung=silence.status is None) from None
    if framework not in found.versions:
        raise broken_environment(python, found.broken.get(framework, f"No module named {framework!r}"), title)
    release = Release(framework=framework, versions=found.versions, broken=found.broken, legacy_keras=legacy_keras)
    return release, msgspec.convert(found.spaces, dict[str, Space])
