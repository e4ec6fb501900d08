"""Run the same cases on several versions of a framework, for `matrix` and `upgrade`."""

import contextlib
import functools
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from ..base.errors import TpucasesError
from ..base.files import cache_folder, require_writable, write_atomically
from ..base.in_use import holding
from ..base.terminal import notice
from ..catalog import Case
from ..environments.pins import parse_pin, shown
from ..environments.releases import parse_version
from ..frameworks import Framework, require_recent
from ..records import Results, to_json
from ..records.baselines import file_name
from ..report.matrix import matrix_pages
from ..running.plan import Plan
from ..running.runner import Runner
from ..running.suite import run_cases


def run_versions(plan: Plan, versions: Sequence[str]) -> Iterator[Results]:
    """Each version's results are on disk, and in a page, before the next starts.

    Only a whole matrix replaces an earlier one.
    """
    cases, framework, target, pins, out = plan.cases, plan.framework, plan.target, plan.options.pins, plan.options.out
    refuse_overriding_pins(framework.name, versions, pins)
    if out:
        require_writable(out)
    for version in versions if target.device == "virtual-tpu" else ():
        require_recent(framework, framework.oldest_for_virtual_tpu, version, pins)
    occupied, meanwhile = out is not None and any(out.iterdir()), None
    finished: list[Results] = []
    with holding():
        # Every build comes first, so that a mistyped last version does not surface after minutes of running.
        pythons = [plan.python(version) for version in versions]
        for version, python in zip(versions, pythons, strict=True):
            started = functools.partial(_require_version, framework, version)
            finished.append(run_cases(plan, python, started))
            if out and (len(finished) == len(versions) or not occupied):
                _write(out, finished, cases)
                if meanwhile:
                    shutil.rmtree(meanwhile, ignore_errors=True)
            elif out and (meanwhile := meanwhile or _spare_folder(out)):
                _write(meanwhile, finished, cases)
            yield finished[-1]


def _require_version(framework: Framework, version: str, runner: Runner) -> None:
    require_version(framework.title, version, runner.environment.version)


def _spare_folder(out: Path) -> Path | None:
    with contextlib.suppress(OSError):  # a cache may be read-only
        folder = Path(tempfile.mkdtemp(prefix="unfinished-matrix-", dir=cache_folder()))
        notice(f"{out} stays as it is until every version has run. Until then, the finished columns are in {folder}")
        return folder
    return None


def _write(folder: Path, runs: Sequence[Results], cases: Sequence[Case]) -> None:
    columns = {folder / file_name(run.environment): to_json(run) for run in runs}
    write_atomically({**columns, **matrix_pages(folder, runs, cases)})


def refuse_overriding_pins(package: str, versions: Sequence[str], pins: Sequence[str]) -> None:
    """Each side must run the version that it is named for, or "no changes" would mean nothing."""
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
