"""A scan's answer as text. Each line about a place begins with `file:line:column:`, as editors expect."""

import textwrap
from collections.abc import Iterator, Sequence

from ..base.terminal import printable, wrapped
from ..catalog.case import FRAMEWORK_TITLES
from .result import Guarded, Missing, Scan, Unread

_SHOWN = 5  # of the guarded names
_NO_PROOF = "That a name exists does not prove that the code runs, or computes the same: a rehearsal runs it."


def as_text(answer: Scan, width: int = 100) -> str:
    parts = [
        "\n".join(_listed(answer.missing, width)),
        "\n".join(f"{_place_of(one)}: Not scanned. {one.reason}" for one in answer.unread),
        "\n".join(_how_to_run(answer, width)),
        "\n".join(wrapped(note, width) for note in answer.notes),
        "\n".join(f"No finding, under a guard: {one.name} at {_place_of(one)}" for one in answer.guarded[:_SHOWN]),
        wrapped(_totals(answer), width),
    ]
    return printable("\n\n".join(filter(None, parts)))


def _listed(missing: Sequence[Missing], width: int) -> Iterator[str]:
    """Advice and code are given once, under the first name that needs them."""
    given = set()
    for one in missing:
        yield f"{_place_of(one)}: {one.sentence()}" + (f" [{one.case}]" if one.case else "")
        if one.replacement and (one.name, one.replacement) not in given:
            yield wrapped(f"Instead: {one.replacement}", width, "    ")
        if one.code and one.code not in given:
            yield f"\n{textwrap.indent(one.code.strip(), ' ' * 8)}\n"
        given |= {(one.name, one.replacement), one.code}


def _place_of(one: Missing | Guarded | Unread) -> str:
    file = one.file.replace("\n", "\\n")
    return ":".join(map(str, filter(None, [file, one.cell and f"cell {one.cell}", one.line, one.column])))


def _how_to_run(answer: Scan, width: int) -> Iterator[str]:
    scanned = " that were scanned" if answer.unread else ""
    for name, versions in answer.all_names_exist_on.items():
        title, versions = FRAMEWORK_TITLES[name], [*answer.also_on_earlier[name], *versions]
        if not versions:
            yield f"No recorded version of {title} has all the names{scanned}."
        elif answer.names_checked:
            yield wrapped(f"All the names{scanned} exist on {title} {', '.join(versions)}.", width)
    if answer.tf_keras_serves:
        yield wrapped(
            f"tf-keras would serve on TensorFlow {answer.checked_against['tensorflow']}: install it, set "
            "TF_USE_LEGACY_KERAS=1, and import `tf_keras` wherever the code imports `keras` itself.",
            width,
        )
    elif answer.tf_keras_serves is not None:
        yield "tf-keras would not serve: names are missing with it too."
    if answer.names_checked:
        yield wrapped(_NO_PROOF, width)
        yield from (f"    {command}" for command in answer.rehearse)
        if not answer.rehearse and any([*answer.all_names_exist_on.values(), *answer.also_on_earlier.values()]):
            yield "The virtual TPU cannot rehearse on so old a version."


def _totals(answer: Scan) -> str:
    files = _counted(answer.files, "file")
    against = " and ".join(f"{FRAMEWORK_TITLES[name]} {version}" for name, version in answer.checked_against.items())
    checked = f"Checked {_counted(answer.names_checked, 'name')} in {files}."
    if answer.missing:
        names = _counted(len({one.name for one in answer.missing}), "name")
        total = f"Missing on {against}: {names}, in {_counted(len(answer.missing), 'place')}. {checked}"
    elif answer.names_checked:
        total = f"Nothing is missing on {against}. {checked}"
    else:
        total = f"Nothing was checked: no name to ask {against or 'TensorFlow, Keras or JAX'} for, in {files}."
    guarded = f" Missing under a guard, and so no finding: {len(answer.guarded)}." if answer.guarded else ""
    unread = len({one.file for one in answer.unread})
    return total + guarded + (f" Not scanned, or only in part: {_counted(unread, 'file')}." if unread else "")


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"
