"""What a standalone reproducer has in place of the harness. `tpucases show --script` copies it, with the rig."""

import faulthandler
import os
import shutil
import sys
import tempfile
import traceback
from typing import Any, Callable, Dict, List, NoReturn

from ..process.linux import give_back_large_blocks, memory_growth_mb, memory_now
from ..process.messages import CheckRequest, Compared, Deadline, Message, Note
from ..process.network import enter_private_network


def run_alone(rig_class: Any, checks: Dict[str, Callable[[Any], None]], memory_limit_mb: float) -> NoReturn:
    problems: List[str] = []

    def tell(event: Message) -> None:
        if isinstance(event, Deadline):  # a hang ends with every thread's stack
            faulthandler.dump_traceback_later(event.seconds, exit=True)
        elif isinstance(event, Compared) and not event.agrees:
            problems.append(f"Wrong value: expected {event.expected}, got {event.actual}")
        elif isinstance(event, Note):
            print(event.text, file=sys.stderr)

    check = checks[sys.argv[1] if len(sys.argv) > 1 else "broken"]
    if memory_limit_mb:
        give_back_large_blocks()
    folder, before = tempfile.mkdtemp(), memory_now()
    os.chdir(folder)
    try:
        check(rig_class(CheckRequest(tmp=folder, private_network=enter_private_network()), tell))
    except BaseException:
        problems.append(traceback.format_exc())
    if 0 < memory_limit_mb < memory_growth_mb(before):
        problems.append(f"Memory grew by {memory_growth_mb(before)} MB, past the limit of {memory_limit_mb} MB")
    shutil.rmtree(folder, ignore_errors=True)
    sys.stdout.flush()
    print("\n".join(problems) or "Finished.", file=sys.stderr, flush=True)
    os._exit(1 if problems else 0)  # the interpreter's own teardown blocks on a frozen worker
