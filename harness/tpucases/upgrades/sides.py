"""Each side of a comparison must run the version that it is named for, or "no changes" would mean nothing."""

from collections.abc import Sequence

from packaging.utils import canonicalize_name

from ..base.errors import TpucasesError
from ..environments.pins import parse_pin, shown
from ..environments.releases import parse_version


def refuse_overriding_pins(package: str, versions: Sequence[str], pins: Sequence[str]) -> None:
    """Before anything is built."""
    for pin in map(parse_pin, pins):
        if canonicalize_name(pin.name) == canonicalize_name(package) and pin.marker is None:
            for version in filter(None, map(parse_version, versions)):
                if pin.url or not pin.specifier.contains(version, prereleases=True):
                    raise TpucasesError(
                        f"--with {shown(str(pin))} would replace {package} {version}, which is to be tested. Leave it "
                        "out. To compare a build of your own, use `run` with it and without, and then `compare`."
                    )


def require_version(package: str, asked: str, found: str | None) -> None:
    """`found` is the version that was imported. A post-release reports that of the release before it."""
    one, other = (parse_version(text or "") for text in (asked, found))
    if not (one and other and one.pre == other.pre and one.dev == other.dev) or (
        parse_version(one.base_version) != parse_version(other.base_version)
    ):
        raise TpucasesError(
            f"{package} {asked} was asked for, but its environment runs {found or 'none'}, so no result would be "
            "that version's. Check that no --with brings another build of it, and that PYTHONPATH holds none."
        )
