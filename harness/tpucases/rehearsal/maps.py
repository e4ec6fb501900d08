"""`--map PREFIX=FOLDER`: real files of this machine in place of a bucket or a folder."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..base import TpucasesError
from ..in_env.rehearsal.stand_ins.files import is_bucket

Maps = Mapping[str, str | os.PathLike[str]]


def parse_maps(options: Sequence[str]) -> dict[str, str]:
    maps: dict[str, str] = {}
    for option in options:
        # Either side may hold the sign, as in `year=2024`, so the folder is the longest end that exists.
        splits = [(option[:at], option[at + 1 :]) for at, letter in enumerate(option) if letter == "="]
        splits = [(prefix, folder) for prefix, folder in splits if prefix and folder]
        if not splits:
            raise TpucasesError(f"--map {option} is not PREFIX=FOLDER. An example: --map gs://my-bucket=samples")
        prefix, folder = next((one for one in splits if os.path.exists(os.path.expanduser(one[1]))), splits[0])
        if maps.setdefault(prefix, folder) != folder:
            raise TpucasesError(f"--map names {prefix} twice. Keep one.")
    return maps


def resolved(maps: Maps, working_folder: Path) -> dict[str, str]:
    """A prefix is as the script writes it, so a relative one starts where the script runs."""
    found = {}
    for prefix, folder in maps.items():
        source = os.path.abspath(os.path.expanduser(folder))
        if not os.path.exists(source):
            raise TpucasesError(f"--map {prefix}={folder}: there is no {source}. Name a folder or a file that is here.")
        if is_bucket(prefix):
            found[prefix.rstrip("/")] = source
            continue
        path = os.path.abspath(working_folder / os.path.expanduser(prefix))
        if "://" in prefix or working_folder.is_relative_to(path):
            raise TpucasesError(
                f"--map cannot serve {prefix}. Give a bucket, such as gs://my-bucket, or a folder of the script's data."
            )
        found[path] = source
    return found
