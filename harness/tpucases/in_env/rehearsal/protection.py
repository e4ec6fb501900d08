"""Keep a script's writes and connections in, and the user's credentials out."""

import contextlib
import os
from typing import List, Optional, Tuple

from ..process.channel import Channel, this_environment
from ..process.messages import Message, Refused
from ..process.network import enter_private_network
from .firewall import refuse_cloud_addresses
from .messages import Orders, Unprotected
from .scratch_layer import enter_scratch_layer, hide, in_scratch_layer, open_the_root, show_at


def main(channel: Channel) -> None:
    """A trial with no script, so that a host or an environment is refused before the compiler is downloaded."""
    channel.tell(protect(channel.hear())[1] or this_environment({}))


def protect(request: Orders) -> Tuple[List[str], Optional[Message]]:
    """What could not be done, and the answer to give if the script must therefore not run."""
    gaps = []
    try:
        enter_scratch_layer([os.path.dirname(request.path), os.getcwd()], os.environ["TMPDIR"], request.shared)
    except OSError as error:
        gaps.append(f"its writes cannot be sent to a scratch layer ({error})")
    refusal = _arrange_files(request, os.environ["TMPDIR"])
    if request.network or not enter_private_network():
        try:
            refuse_cloud_addresses(allow_others=request.network)
        except OSError as error:
            gaps.append(f"its connections cannot be restricted ({error})")
    if gaps and request.protected:
        return gaps, Unprotected("; ".join(gaps))
    return gaps, Refused(refusal) if refusal else None


def _arrange_files(request: Orders, scratch: str) -> str:
    """Why it cannot be done, if it cannot."""
    folders = {prefix: source for prefix, source in request.maps.items() if os.path.isabs(prefix)}
    if request.hidden and not in_scratch_layer():
        return (
            f"This host cannot hide {request.hidden[0]} from the script. Leave out --network, "
            "or add --credentials to let the script use your credentials."
        )
    if folders and not in_scratch_layer():
        return "This host allows no scratch layer, so --map can serve only buckets. Copy the files to their place."
    if in_scratch_layer() and (folders or request.stand_in):
        with contextlib.suppress(OSError):  # `/` then stays read-only, and whatever needs it says so
            open_the_root(scratch)
    try:
        for prefix in sorted(folders):
            show_at(prefix, folders[prefix])
        for path in request.hidden:
            hide(path, scratch)
    except OSError as error:
        return f"The script's files could not be arranged: {error}. Check --map, or leave out --network."
    return ""
