"""What the package index says has been published."""

import difflib
import functools
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from packaging.version import InvalidVersion, Version

from ..base.errors import TpucasesError

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage


@dataclass(frozen=True)
class Release:
    version: Version
    published: datetime | None
    yanked: bool


@functools.cache
def published(package: str) -> dict[Version, Release]:
    """Every release of a package, oldest first."""
    from .listing import files_of  # requests is slow to import

    files: dict[Version, list[DistributionPackage]] = {}
    for file in files_of(package):
        if version := parse_version(file.version or ""):
            files.setdefault(version, []).append(file)
    if not files:
        raise TpucasesError(f"The package index lists no release of {package} with a version that can be read.")
    return {
        version: Release(
            version,
            published=min((file.upload_time for file in group if file.upload_time), default=None),
            yanked=all(file.is_yanked for file in group),
        )
        for version, group in sorted(files.items())
    }


def parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def find_release(package: str, version: str) -> Release:
    releases = published(package)
    wanted = parse_version(version)
    if wanted is not None and wanted in releases:
        return releases[wanted]
    final = [known for known in releases if not known.is_prerelease] or list(releases)
    if wanted is None:
        near = difflib.get_close_matches(version, map(str, final), cutoff=0.5) or [str(known) for known in final[-3:]]
    else:
        at = sum(known < wanted for known in final)
        near = [str(known) for known in final[max(at - 3, 0) : at + 2]]
    raise TpucasesError(f"There is no {package} {version}. The nearest releases are {', '.join(near)}.")


def releases_between(package: str, first: str, last: str) -> list[str]:
    """Both ends, and between them every release that is neither yanked nor a pre-release."""
    low, high = (find_release(package, end).version for end in (first, last))
    if low >= high:
        raise TpucasesError(f"--from {first} must be an earlier release than --to {last}.")
    inside = [r for r in published(package).values() if low < r.version < high and not r.yanked]
    return [str(version) for version in (low, *(r.version for r in inside if not r.version.is_prerelease), high)]
