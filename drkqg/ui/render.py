"""Turns as HTML. The templates escape every value, so text from a visitor or a source stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from drkqg.dialogue import Turn


def highlighted(text: str, spans: Iterable[tuple[int, int]]) -> Iterator[tuple[str, bool]]:
    """Cut text into pieces, each with whether a span covers it. Spans may overlap and come in any order."""
    done = 0
    for start, end in sorted(spans):
        start = max(start, done)
        if start < end:
            yield text[done:start], False
            yield text[start:end], True
            done = end
    yield text[done:], False


def _copied_from(turn: Turn, passage: int) -> Iterator[tuple[str, bool]]:
    spans = [span for citation in turn.citations if citation.passage == passage for span in citation.copied]
    return highlighted(turn.knowledge[passage].text, spans)


def _cited(turn: Turn) -> Iterator[tuple[str, int | None]]:
    """Cut the reply into pieces, each with the passage whose mark follows it."""
    response, done = turn.response or "", 0
    for citation in sorted(turn.citations, key=lambda citation: citation.end):
        if 0 <= citation.passage < len(turn.knowledge):
            yield response[done : citation.end], citation.passage
            done = citation.end
    yield response[done:], None


def _attention(turn: Turn, history: Sequence[Turn]) -> list[tuple[str, float]]:
    messages = [earlier.user or earlier.response or "" for earlier in (*history, turn)]
    return list(zip(reversed(messages), reversed(turn.attention), strict=False))[::-1]


def licence_url(licence: str) -> str:
    """Creative Commons asks that its licences be linked as well as named."""
    terms = re.fullmatch(r"CC (BY[A-Z-]*) (\d\.\d)", licence)
    return f"https://creativecommons.org/licenses/{terms[1].lower()}/{terms[2]}/" if terms else ""


_templates = Environment(
    loader=PackageLoader("drkqg.ui"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.globals.update(copied_from=_copied_from, cited=_cited, attention=_attention, licence_url=licence_url)
_templates.tests["web_address"] = re.compile(r"https?://", re.IGNORECASE).match


def macro(template: str, name: str, *arguments: Any) -> str:
    return str(getattr(_templates.get_template(template).module, name)(*arguments))


def link(url: str, text: str) -> str:
    """A link if the URL is http(s), else only the text."""
    return macro("turn.html", "link", url, text)


def reply(turn: Turn) -> str:
    return macro("turn.html", "reply", turn)


def exchange(turn: Turn) -> str:
    return macro("turn.html", "exchange", turn)


def query_panel(turn: Turn, history: Sequence[Turn] = ()) -> str:
    return macro("turn.html", "query_panel", turn, history)


def knowledge_panel(turn: Turn, show_source: bool = False) -> str:
    return macro("turn.html", "knowledge_panel", turn, show_source)
