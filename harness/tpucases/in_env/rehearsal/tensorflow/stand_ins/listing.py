"""`gfile.glob` and its kin, on a bucket or a folder that is not here. Without `--stand-in`, they note the lack."""

import functools
import os
from typing import Any, List, Optional

import tensorflow as tf

from ....virtual_tpu.tensorflow.private_names import PUBLIC_MODULES, file_io, gen_io_ops
from ...messages import Place
from ...patching import asked_by_user, replace_everywhere
from ...session import Session
from ...stand_ins.files import files_of
from ...stand_ins.names import is_of_records
from .paths import all_paths


def install(session: Session) -> None:
    files, request, real_glob = files_of(session), session.request, file_io.get_matching_files_v2

    def matching(place: Optional[Place], patterns: List[str]) -> List[str]:
        found: List[str] = []
        for pattern in patterns:
            own: List[str] = []
            try:
                own = real_glob(pattern)
            except tf.errors.NotFoundError:  # of the folder, in some releases
                if not request.stand_in:
                    files.for_no_match(pattern, place)
                    raise
            found += own or files.for_no_match(pattern, place)
        return found

    def glob(real: Any, pattern: Any) -> Any:
        """A library's search for a checkpoint must find what is there, and no more."""
        patterns = [os.fsdecode(one) for one in ([pattern] if isinstance(pattern, (str, bytes)) else pattern)]
        return matching(None, patterns) if asked_by_user() or all(map(is_of_records, patterns)) else real(pattern)

    def listdir(real: Any, path: Any) -> Any:
        wanted = asked_by_user() and not os.path.isdir(files.local(os.fsdecode(path)))
        names = files.for_no_match(os.path.join(os.fsdecode(path), "*")) if wanted else []
        return [os.path.basename(name) for name in names] or real(path)

    def matching_files(real: Any, pattern: Any, name: Any = None) -> Any:
        return all_paths(functools.partial(matching, session.place()), pattern)

    def glob_v1(real: Any, filename: Any) -> Any:
        return glob(real, filename)

    # Where they are defined too, since `import tensorflow.io` makes that module anew.
    modules = (PUBLIC_MODULES, real_glob.__module__)
    replace_everywhere(modules, [(real_glob, glob), (file_io.get_matching_files, glob_v1)])
    if request.stand_in or request.maps:
        replace_everywhere(
            ("tensorflow",), [(file_io.list_directory_v2, listdir), (gen_io_ops.matching_files, matching_files)]
        )
