"""A scan's answer as text. Each line about a place begins with `file:line:column:`, as editors expect."""

import textwrap
from collections.abc import Iterator, Sequence

from ..base.terminal import printable, wrapped
from .result import TITLES, Fixed, Guarded, Missing, Scan, Unread

_SHOWN = 5  # of the guarded names
_NO_PROOF = "That a name exists does not prove that the code runs, or computes the same: a rehearsal runs it."


def as_text(answer: Scan, width: int = 100) -> str:
    is_port = answer.written is not None or answer.patch is not None
    parts = [
        "\n".join(_rewritten(answer.fixed, width)),
        "\n".join(["Left for you:"] * (is_port and bool(answer.missing)) + list(_listed(answer.missing, width))),
        "\n".join(f"{_place_of(one)}: Not scanned. {one.reason}" for one in answer.unread),
        "" if is_port else "\n".join(_how_to_run(answer, width)),
        "\n".join(wrapped(note, width) for note in answer.notes),
        "\n".join(f"No finding, under a guard: {one.name} at {_place_of(one)}" for one in answer.guarded[:_SHOWN]),
        wrapped(_changes(answer) * is_port + _totals(answer), width),
        f"Check the port, which a scan cannot:\n    {answer.check}" if answer.check else "",
    ]
    return printable("\n\n".join(filter(None, parts)))


def _rewritten(fixed: Sequence[Fixed], width: int) -> Iterator[str]:
    """A note is given once for each name, under its first place."""
    given = set()
    for one in fixed:
        yield f"{_place_of(one)}: {one.name} " + (f"is now {one.now}" if one.now else "is deleted")
        if one.note and (one.name, one.note) not in given:
            given.add((one.name, one.note))
            yield wrapped(f"Note: {one.note}", width, "    ")


def _changes(answer: Scan) -> str:
    if not answer.fixed:
        return "Nothing to rewrite. "
    verb, noted = "Would rewrite" if answer.patch else "Rewrote", sum(bool(one.note) for one in answer.fixed)
    places = f"{_counted(len(answer.fixed), 'place')} in {_counted(len({one.file for one in answer.fixed}), 'file')}"
    return f"{verb} {places}{f', {noted} with a note on what behaves differently' * bool(noted)}. "


def _listed(missing: Sequence[Missing], width: int) -> Iterator[str]:
    """Advice and code are given once, under the first name that needs them."""
    given, sentences = set(), {}
    for one in missing:
        if (key := (one.name, one.kind, one.framework)) not in sentences:
            sentences[key] = one.sentence()
        yield f"{_place_of(one)}: {sentences[key]}" + (f" [{one.case}]" if one.case else "")
        if one.replacement and (one.name, one.replacement) not in given:
            yield wrapped(f"Instead: {one.replacement}", width, "    ")
        if one.code and one.code not in given:
            yield f"\n{textwrap.indent(one.code.strip(), ' ' * 8)}\n"
        given |= {(one.name, one.replacement), one.code}


def _place_of(one: Missing | Fixed | Guarded | Unread) -> str:
    file = one.file.replace("\n", "\\n")
    place = f"{file}:cell {one.cell}" if one.cell else file
    return (
        f"{place}:{one.line}:{one.column}" if one.line and one.column else f"{place}:{one.line}" if one.line else place
    )


def _how_to_run(answer: Scan, width: int) -> Iterator[str]:
    if answer.missing:
        yield "--fix rewrites the missing names that have one safe answer, and --diff shows how."
    scanned = " that were scanned" if answer.unread else ""
    for name, versions in answer.all_names_exist_on.items():
        title, versions = TITLES[name], [*answer.also_on_earlier[name], *versions]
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
    versions = answer.checked_against | {one.framework: one.version for one in answer.missing}
    against = " and ".join(f"{TITLES[name]} {version}" for name, version in versions.items())
    checked = f"Checked {_counted(answer.names_checked, 'name')} in {files}."
    if answer.missing:
        names = _counted(len({one.name for one in answer.missing}), "name")
        total = f"Missing on {against}: {names}, in {_counted(len(answer.missing), 'place')}. {checked}"
    elif answer.names_checked or answer.fixed:
        total = f"Nothing is missing{f' on {against}' * bool(against)}. {checked}"
    else:
        total = f"Nothing was checked: no name to ask {against or 'TensorFlow, Keras or JAX'} for, in {files}."
    guarded = f" Missing under a guard, and so no finding: {len(answer.guarded)}." if answer.guarded else ""
    unread = len({one.file for one in answer.unread})
    return total + guarded + (f" Not scanned, or only in part: {_counted(unread, 'file')}." if unread else "")


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"
