"""Record the names of each release that has a baseline, for `tpucases scan`. `--check` only compares."""

import lzma
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec
from packaging.version import Version

from tpucases.base.files import write_atomically
from tpucases.environments.building import build
from tpucases.environments.recipes import bare_jax_recipe
from tpucases.frameworks import JAX, TENSORFLOW
from tpucases.scanning.releases.table import TABLE, Release, Space, packed
from tpucases.scanning.releases.targets import record

# Names such as jax.tree_map went before JAX's oldest baseline. These tell when, and which release still had it.
_EARLIER_JAX = ("0.4.18", "0.4.30", "0.5.3")


def releases() -> Iterator[tuple[Release, dict[str, Space]]]:
    for version in TENSORFLOW.releases.locked():
        python = TENSORFLOW.releases.python(None, version)
        yield (plain := _recorded(python, "tensorflow", False, True))
        if "tf_keras" in plain[0].versions:
            yield _recorded(python, "tensorflow", True, True)
    for version in sorted([*_EARLIER_JAX, *JAX.releases.locked()], key=Version):
        yield _recorded(build(bare_jax_recipe(version)).python, "jax", False, version not in _EARLIER_JAX)


def _recorded(python: Path, framework: str, legacy_keras: bool, has_baseline: bool) -> tuple[Release, dict[str, Space]]:
    release, spaces = record(python, framework, legacy_keras)
    print(f"{release.versions}{' with tf-keras' if legacy_keras else ''}: {len(spaces)} modules and classes")
    return msgspec.structs.replace(release, has_baseline=has_baseline), spaces


def main() -> None:
    text = packed(list(releases()))
    if "--check" not in sys.argv:
        write_atomically({TABLE: lzma.compress(text, preset=9)})
    elif text != lzma.decompress(TABLE.read_bytes()):
        sys.exit(f"{TABLE.name} is not what the environments say. Run scripts/record_names.py.")


if __name__ == "__main__":
    main()
