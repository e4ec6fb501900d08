"""Which of a script's paths are out of reach, and what is served in their place."""

import functools
import os
import re
import tempfile
from typing import Any, List, Optional, Set, Tuple

from ..messages import Lacking, Place
from ..session import Session
from .names import is_of_data, is_of_records, names_for

_BUCKET = re.compile(r"(gs|s3|hdfs)://[^/]+")


def is_bucket(path: str) -> bool:
    return bool(_BUCKET.match(path))


class Files:
    def __init__(self, session: Session) -> None:
        self._session, self._request = session, session.request
        self.made_up: Set[str] = set()  # the names that the script was given
        self._in_use = False  # whether it has been given the contents of any
        self._waiting: List[Tuple[Any, ...]] = []
        self._served: Set[str] = set()
        self._scratch = tempfile.mkdtemp()

    def local(self, path: str, place: Optional[Place] = None) -> str:
        """Where a bucket's path lies on this machine. Any other path, or one that is not served, stays as it is."""
        prefix, folder = self._route(path)
        if prefix and prefix not in self._served:
            self._served.add(prefix)
            what = folder if prefix in self._request.maps else "an empty folder"
            unchecked = "The bucket's own files, and the right to them, are not checked."
            self._session.stand_in(f"{what} in place of {prefix}", unchecked, place=place)
        return folder + path[len(prefix) :]

    def as_asked(self, found: str, pattern: str) -> str:
        """The script's own name for a file that matched `local(pattern)`."""
        prefix, folder = self._route(pattern)
        return prefix + found[len(folder) :]

    def _route(self, path: str) -> Tuple[str, str]:
        bucket, maps = _BUCKET.match(path), self._request.maps
        prefix = max((one for one in maps if bucket and f"{path}/".startswith(f"{one}/")), key=len, default="")
        if prefix or not bucket or not self._request.stand_in:
            return prefix, maps.get(prefix, "")
        return bucket[0], os.path.join(self._scratch, bucket[0].replace("://", "-"))

    def for_no_match(self, pattern: str, place: Optional[Place] = None) -> List[str]:
        """What to give for a pattern that has matched nothing."""
        folder = os.path.dirname(re.split(r"[*?\[]", self.local(pattern, place))[0])
        if not is_of_data(pattern) or (os.path.isdir(folder or ".") and not is_of_records(pattern)):
            return []
        if not self._request.stand_in:
            self._session.tell_once(Lacking(pattern, place or self._session.place()))
            return []
        names = names_for(pattern)
        if pattern not in self.made_up:  # a name that it was given, as `list_files` looks each up again
            unchecked = "Whether the real files exist, and how many records they hold, is not checked."
            self._session.stand_in("file names", unchecked, "values", "count", place=place)
        self.made_up.update(names)
        return names

    def stand_in_if_used(self, what: str, unchecked: str, *made_up: str, place: Optional[Place]) -> None:
        """A pipeline is traced before it reads, so whether its files are real shows only later."""
        self._waiting.append((what, unchecked, made_up, place))
        if self._in_use:
            self.used()

    def used(self) -> None:
        """The script reads a file that is made up."""
        self._in_use, waiting, self._waiting = True, self._waiting, []
        for what, unchecked, made_up, place in waiting:
            self._session.stand_in(what, unchecked, *made_up, place=place)


@functools.lru_cache(maxsize=None)
def files_of(session: Session) -> Files:
    return Files(session)
