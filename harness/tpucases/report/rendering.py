"""Templates. Every value is escaped for the template's language unless it is marked as markup."""

import functools
import re
from collections.abc import Container, Iterator, Mapping
from typing import Any

import jinja2
from markupsafe import Markup, escape

from ..base.terminal import printable
from ..catalog import pasteable
from ..records import EVIDENCE
from .links import CASE_NAME
from .summary import STATES, VERDICTS, state_of

_CODE_SPAN = re.compile(r"`([^`\n]+)`")
# An underscore between letters opens no emphasis, so ids stay readable. "@" and "#" would notify and link on GitHub.
_MARKDOWN_SPECIAL = re.compile(
    r"[\\`*\[\]<>|&#~$!@]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|^[-+=]|(?<=^\d)[.)](?!\d)|:(?=//)"
)


class _Markdown(str):
    """Text that is already Markdown."""


def markdown_text(value: object) -> str:
    return value if isinstance(value, _Markdown) else _escaped(str(value))


@functools.lru_cache(maxsize=256)
def _escaped(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(lambda found: "\\" + found[0], " ".join(printable(text).split()))


def _markdown_prose(text: str, links: Mapping[str, str] | None = None, own: str = "") -> _Markdown:
    """A docstring's paragraph: text in which only `code spans`, and the ids of other cases, have a meaning."""

    def plain(part: str) -> str:
        parts = _CODE_SPAN.split(part)
        parts[::2] = [_MARKDOWN_SPECIAL.sub(lambda found: "\\" + found[0], part) for part in parts[::2]]
        parts[1::2] = [f"`{part}`" for part in parts[1::2]]
        return "".join(parts)

    pieces = _linked(" ".join(printable(text).split()), links or {}, own)
    return _Markdown("".join(f"[{plain(part)}]({links[to]})" if links and to else plain(part) for part, to in pieces))


def _linked(text: str, ids: Container[str], own: str) -> Iterator[tuple[str, str]]:
    """The text in pieces, each with the id of the case that it names, if it does."""
    done = 0
    for found in CASE_NAME.finditer(text):
        if (name := found[1] or found[2]) in ids and name != own:
            yield text[done : found.start()], ""
            yield found[0], name
            done = found.end()
    yield text[done:], ""


def _fenced(text: str, language: str = "text") -> _Markdown:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return _Markdown(f"{fence}{language}\n{printable(text).rstrip()}\n{fence}")


def _markdown_link(source: str) -> str:
    return _Markdown(f"<{source}>") if _is_web_address(source) else source


def _html_prose(text: str, cases: Container[str] = (), own: str = "") -> Markup:
    pieces = []
    for part, to in _linked(printable(text), cases, own):
        html = Markup(_CODE_SPAN.sub(r"<code>\1</code>", str(escape(part))))
        pieces.append(Markup('<a href="#{}">{}</a>').format(to, html) if to else html)
    return Markup("").join(pieces)


def _html_text(value: object) -> object:
    return value if isinstance(value, Markup) else printable(str(value))


def _is_web_address(source: str) -> bool:
    return re.fullmatch(r"https?://[!#-;=?-~]+", source) is not None


@functools.cache
def _templates(html: bool) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=html,
        finalize=_html_text if html else markdown_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(
        prose=_html_prose if html else _markdown_prose, fenced=_fenced, link=_markdown_link, state=state_of
    )
    templates.tests["web_address"] = _is_web_address
    templates.globals.update(EVIDENCE=EVIDENCE, STATES=STATES, VERDICTS=VERDICTS, pasteable=pasteable)
    return templates


def render(template: str, **context: Any) -> str:
    return _templates(template.endswith(".html")).get_template(template).render(context)
