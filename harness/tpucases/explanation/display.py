"""An explanation as a terminal or a notebook shows it, without Rich, whose import would slow every answer."""

import html
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from ..base.terminal import printable, wrapped
from ..records import EVIDENCE
from .matching.frameworks import FRAMEWORKS
from .parsing.lines import kind_of
from .result import Explanation, Host, Hosts, Match
from .steps import STAGE_TITLES

_Kind = Literal["title", "heading", "prose", "quote", "diff", "code"]
_OTHERS = {
    "alternative": "The same message has other causes",
    "consequence": "Probably consequences of that",
    "also": "Also in this log",
}
_MOST_HOSTS = 8  # the JSON has them all
_OUTCOMES = {"reproduced": "reproduced", "not-reproduced": "did not fail", "different-failure": "failed in another way"}
_STYLES: dict[str, Any] = {"bold": {"bold": True}, "-": {"fg": "red"}, "+": {"fg": "green"}, " ": {"dim": True}}
_CSS = {"-": "background:rgba(248,81,73,.18)", "+": "background:rgba(46,160,67,.18)", " ": "opacity:.75"}


class _Block(NamedTuple):
    kind: _Kind
    text: str
    label: str = ""


def as_text(explanation: Explanation, width: int = 100, colour: bool = False) -> str:
    def styled(text: str, style: str) -> str:
        if not colour:
            return text
        import typer  # only the command asks for colour, and it has imported this

        return typer.style(text, **_STYLES[style])

    lines: list[str] = []
    for kind, text, label in _printable_blocks(explanation):
        if kind == "quote":
            lines.append(f"  {text}")  # not wrapped, so that it can be copied
        elif kind == "code":
            lines += ["", text]  # not indented, so that it can be pasted
        elif kind == "diff":
            lines += ["", *(styled(f"  {line}", line[:1] or " ") for line in text.split("\n"))]
        else:
            opening = f"{label}: " if label else ""
            filled = wrapped(opening + text, width)
            bold = len(label) + bool(label) if kind == "prose" else len(filled)
            lines += ["", (styled(filled[:bold], "bold") if bold else "") + filled[bold:]]
    return "\n".join(lines).lstrip("\n")


def as_html(explanation: Explanation) -> str:
    parts = []
    for kind, text, label in _printable_blocks(explanation):
        text = html.escape(text)
        if kind == "diff":
            text = "".join(f'<div style="{_CSS[line[:1] or " "]}">{line or " "}</div>' for line in text.split("\n"))
        if kind in ("diff", "quote", "code"):
            parts.append(f'<pre style="white-space:pre-wrap;overflow-wrap:anywhere;margin:.4em 1em">{text}</pre>')
        else:
            tag = {"title": "h3", "heading": "h4", "prose": "p"}[kind]
            text = re.sub("`([^`]+)`", r"<code>\1</code>", text)
            parts.append(f"<{tag}>{f'<b>{html.escape(label)}:</b> ' if label else ''}{text}</{tag}>")
    # A notebook would typeset what lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:60em">{"".join(parts)}</div>'


def _printable_blocks(explanation: Explanation) -> Iterator[_Block]:
    return (_Block(kind, printable(text), printable(label)) for kind, text, label in _blocks(explanation))


def _blocks(explanation: Explanation) -> Iterator[_Block]:
    if explanation.hosts:
        yield from _hosts(explanation.hosts)
    if explanation.matches:
        yield from _in_full(explanation.matches[0], explanation)
        yield from _other_matches(explanation)
    else:
        yield from _unnamed(explanation)
    shown = {match.case for match in explanation.matches}
    if earlier := [one for one in explanation.earlier if one.case not in shown]:
        yield _Block("heading", "Earlier errors, which did not end the job")
        yield from (_Block("quote", f"{one.case}: {one.line}" if one.case else one.line) for one in earlier)
    if len(explanation.matches) > 1 or explanation.guesses or any(one.case for one in earlier):
        yield _Block("prose", "`tpucases show ID` gives the cause and the fix of any of these.")
    if not explanation.matches and explanation.search_for:
        ended = "The error that ended the job, and the" if explanation.chain and not explanation.elsewhere else "The"
        yield _Block("prose", f"{ended} line most worth searching for:")
        yield _Block("quote", explanation.search_for)


def _hosts(hosts: Hosts) -> Iterator[_Block]:
    if hosts.first:
        yield _Block("title", _names(hosts.first), "Failed first")
    else:
        yield _Block("title", "This log does not show which host failed first.")
    yield _Block("prose", hosts.why, "Why")
    if hosts.first and hosts.first[0].line:
        yield _Block("quote", hosts.first[0].line)
    if hosts.followed:
        yield _Block("prose", _names(hosts.followed), "Only followed")
    alike: dict[str, list[Host]] = {}
    for host in hosts.others:
        alike.setdefault(kind_of(host.line or ""), []).append(host)
    for group in list(alike.values())[:_MOST_HOSTS]:
        yield _Block("prose", _names(group), "May have failed first" if group[0].line else "No error in the log of")
        if group[0].line:
            yield _Block("quote", group[0].line)
    if hosts.explained and [hosts.explained] != [host.name for host in hosts.first]:
        yield _Block("prose", hosts.explained, "What follows is from the log of")


def _names(hosts: list[Host]) -> str:
    more = f" and {len(hosts) - _MOST_HOSTS} more" if len(hosts) > _MOST_HOSTS else ""
    return ", ".join(host.name for host in hosts[:_MOST_HOSTS]) + more


def _unnamed(explanation: Explanation) -> Iterator[_Block]:
    is_open = any(guess.line for guess in explanation.guesses)
    yield _Block("title", "This log does not show its cause." if is_open else "No known failure matches this log.")
    yield from _origin(explanation)
    yield from _of_the_name(explanation)
    if explanation.elsewhere:
        yield _Block("prose", explanation.elsewhere, "The cause is elsewhere")
    if explanation.guesses:
        yield _Block("heading", "Guesses, which " + ("fit the error" if is_open else "only share words with the error"))
    for guess in explanation.guesses:
        yield _Block("prose", guess.title, guess.case)
        if is_open:
            yield _Block("prose", guess.tell_apart, "Tell apart")
    yield from _first_steps(explanation)


def _first_steps(explanation: Explanation) -> Iterator[_Block]:
    if explanation.steps:
        yield _Block("heading", "First steps")
        yield from (_Block("prose", f"{number}. {step}") for number, step in enumerate(explanation.steps, 1))


def _other_matches(explanation: Explanation) -> Iterator[_Block]:
    for role, heading in _OTHERS.items():
        matches = [match for match in explanation.matches[1:] if match.role == role]
        counted = role == "consequence" and explanation.counts_roots
        if matches or counted:
            yield _Block("heading", heading)
        for match in matches:
            yield _Block("prose", match.title, match.case)
            if role == "alternative":
                yield _Block("prose", match.tell_apart or match.cause, "Tell apart" if match.tell_apart else "Cause")
            else:
                yield _Block("quote", match.line)
        if counted:
            yield _Block("prose", "`N root error(s) found` only wraps the errors of the replicas that stopped.")


def _origin(explanation: Explanation) -> Iterator[_Block]:
    if explanation.framework:
        version = f" {explanation.version}" if explanation.version else ""
        yield _Block("prose", f"{_title(explanation.framework)}{version}.", "The log is from")
    if explanation.stage:
        yield _Block("prose", f"{explanation.stage} ({STAGE_TITLES[explanation.stage]}).", "Stage")


def _of_the_name(explanation: Explanation) -> Iterator[_Block]:
    if missing := explanation.missing:
        yield _Block("prose", f"{missing.sentence()} `tpucases scan` lists all such names in your code.", "The name")
        if missing.replacement:
            yield _Block("prose", missing.replacement, "Instead")
        if missing.code:
            yield _Block("code", missing.code)


def _in_full(match: Match, explanation: Explanation) -> Iterator[_Block]:
    yield _Block("title", match.title, match.case)
    yield from _origin(explanation)
    yield _Block("prose", "", "The line that matched")
    yield _Block("quote", match.line)
    yield from _of_the_name(explanation)
    if match.role == "also":
        yield _Block("prose", "The job got over this error, and nothing in this log ended it.")
    if explanation.elsewhere:
        yield _Block("prose", explanation.elsewhere, "A consequence. The cause is elsewhere")
    if explanation.search_for:
        yield _Block("prose", "The real error may be this line, which matches no known failure:")
        yield _Block("quote", explanation.search_for)
    yield _Block("prose", match.cause, "Cause")
    yield _Block("prose", match.fix, "Fix")
    if explanation.other_advice:
        flags = " or ".join(f"`--framework {name}`" for name in explanation.other_advice)
        whose = f", and this fix is for {_title(match.framework)}" if match.framework in FRAMEWORKS else ""
        yield _Block("prose", f"The log does not show its framework{whose}. For another's fix, give {flags}.")
    same_framework = explanation.framework in (None, match.framework)
    if match.code and same_framework:
        if match.change:
            yield _Block("diff", "\n".join(match.change))
        yield _Block("prose", "", "The fixed example, to paste")
        yield _Block("code", match.code)
    elif match.code:
        yield _Block("prose", f"`tpucases show {match.case}` has an example, written in {_title(match.framework)}.")
    for label, text in [("Tell apart", match.tell_apart), ("Unconfirmed", match.unconfirmed)]:
        if text:
            yield _Block("prose", text, label)
    yield from _evidence(match, explanation.version if same_framework else None)
    if match.role == "consequence":
        yield from _first_steps(explanation)


def _evidence(match: Match, version: str | None) -> Iterator[_Block]:
    for seen in match.seen:
        fix = "the fix works" if seen.fixed == "works" else f"the fix's verdict is `{seen.fixed}`"
        outcome = f"{_OUTCOMES[seen.broken]}, and {fix}. Evidence: {EVIDENCE.get(seen.evidence, seen.evidence)}."
        keras = f" with Keras {seen.keras}" if seen.keras else ""
        yield _Block("prose", outcome, f"On {_title(match.framework)} {seen.version}{keras}")
        if seen.error:
            yield _Block("quote", seen.error)
    if match.reproduced_on and not match.seen:
        unknown = f" No run is recorded on {version}, which the log names." if version else ""
        versions = ", ".join(match.reproduced_on)
        yield _Block("prose", f"{_title(match.framework)} {versions}.{unknown}", "Reproduced on")
    if match.reproduce:
        yield _Block("prose", "", "Reproduce it")
        yield _Block("quote", match.reproduce)
    elif match.documented_only:
        yield _Block("prose", "no code here provokes this failure, so its fix is not proven.", "Documented only")
        yield from (_Block("quote", source) for source in match.sources)
    else:
        yield _Block("prose", "the case's own code tests another form of this failure, and not this fix.", "Not proven")


def _title(framework: str) -> str:
    return FRAMEWORKS[framework].title
