"""`tpucases envs`."""

from typing import Annotated

import typer

from .. import options


def envs(
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Remove this environment, and those that add pins to it. May be repeated."),
    ] = None,
    remove_all: Annotated[bool, typer.Option("--remove-all", help="Remove every environment.")] = False,
    framework: Annotated[
        str | None, typer.Option(metavar="NAME", help="List or remove only this framework's: tensorflow or jax.")
    ] = None,
    jax: Annotated[str | None, typer.Option(metavar="VERSION", help="List or remove only this JAX's.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the cached environments with their sizes, or remove them."""
    from rich.filesize import decimal

    from ...base.terminal import notice, printable
    from ...environments import cache
    from ...environments.building import store_folder
    from ...frameworks import choose_framework
    from ...records import to_json

    release = ""
    if framework or jax:
        chosen, version = choose_framework(framework, {"jax": jax})
        release = chosen.releases.recipe(version).name if version else chosen.releases.flag
    if remove or remove_all:
        for name in cache.remove(None if remove_all else remove, release):
            notice(f"Removed {name}")
        notice("uv keeps its own copy of each download. `uv cache clean` frees that too.")
        if not as_json:
            return
    entries = cache.entries(release)
    if as_json:
        print(to_json(entries), end="")
        return
    for entry in entries:
        state = f"  (damaged: {entry.damage})" if entry.damage else "" if entry.complete else "  (unfinished)"
        print(printable(f"{decimal(entry.bytes):>10}  {entry.name}{state}"))
    total = decimal(sum(entry.bytes for entry in entries))
    print(printable(f"{total:>10}  in {len(entries)} environments, under {store_folder()}"))


COMMANDS = {"envs": envs}
