"""Cuts articles into passages."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator

from drkqg.dialogue import Passage
from drkqg.retrieval.paragraphs import is_heading, join_lists
from drkqg.text import sentence_spans, without_controls

PASSAGE_CHARACTERS = 420
LONGEST_SENTENCE = 2 * PASSAGE_CHARACTERS  # Anything longer is a list or a table, and is cut between words.

_BACK_MATTER = {"References", "External links", "Further reading", "See also"}


class Excerpt(Passage):
    """A passage that knows its place in its article. The first, at 0, says what the subject is."""

    position: int


def split_article(title: str, text: str, *, url: str = "", licence: str = "") -> list[Excerpt]:
    """Runs of whole sentences. Each line is a paragraph, or a `== heading ==` that becomes the passages' location."""
    passages: list[Excerpt] = []
    location = ""
    title = unicodedata.normalize("NFC", title).strip()
    for line in unicodedata.normalize("NFC", text).splitlines():
        paragraph = " ".join((line if line.isprintable() else without_controls(line)).split())
        if is_heading(paragraph):
            location = paragraph.strip("= ") or location
        elif paragraph:
            for piece in _pack(paragraph):
                passages.append(
                    Excerpt(
                        title=title, text=piece, url=url, location=location, licence=licence, position=len(passages)
                    )
                )
    return passages


def split_wiki_article(title: str, text: str, url: str, licence: str) -> list[Excerpt]:
    """As `split_article`, without the lists of links and books that end a wiki's articles."""
    passages = split_article(title, join_lists(text.splitlines()), url=url, licence=licence)
    return [passage for passage in passages if passage.location not in _BACK_MATTER]


def commons_licence(text: str) -> str:
    """The name of the last Creative Commons licence that the text links to, such as "CC BY-SA 4.0"; or ""."""
    links = re.findall(r"creativecommons\.org/licenses/([a-z-]+)/(\d\.\d)", text)
    return "CC {} {}".format(*links[-1]).upper() if links else ""


def _pack(paragraph: str) -> Iterator[str]:
    if len(paragraph) <= PASSAGE_CHARACTERS:
        yield paragraph
        return
    first = last = 0
    for start, end in sentence_spans(paragraph):
        if end - first > PASSAGE_CHARACTERS and last > first:
            yield from _wrap(paragraph[first:last])
            first = start
        last = end
    yield from _wrap(paragraph[first:last])


def _wrap(text: str) -> list[str]:
    if len(text) <= LONGEST_SENTENCE:
        return [text]
    return textwrap.wrap(text, PASSAGE_CHARACTERS, break_on_hyphens=False)
