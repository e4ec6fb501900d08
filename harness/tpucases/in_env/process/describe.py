"""Say what this interpreter is, and import nothing of its packages."""

from .channel import Channel, this_environment


def main(channel: Channel) -> None:
    channel.tell(this_environment({}))
