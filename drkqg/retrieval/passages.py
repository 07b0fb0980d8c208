"""Cuts articles into passages."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator

from drkqg.dialogue import Passage
from drkqg.text import sentence_spans

PASSAGE_CHARACTERS = 420
LONGEST_SENTENCE = 2 * PASSAGE_CHARACTERS  # Anything longer is a list or a table, and is cut between words.

_HEADING = re.compile(r"==+([^=].*?)==+")


class Opening(Passage):
    """An article's first passage: the answer when a query asks only what its subject is."""


def split_article(title: str, text: str, *, url: str = "", location: str = "", licence: str = "") -> list[Passage]:
    """Runs of whole sentences. Each line is a paragraph, or a `== heading ==` that becomes the passages' location."""
    passages: list[Passage] = []
    title = unicodedata.normalize("NFC", title).strip()
    for line in unicodedata.normalize("NFC", text).splitlines():
        paragraph = " ".join(line.split())
        if paragraph.startswith("==") and (heading := _HEADING.fullmatch(paragraph)):
            location = heading[1].strip()
        elif paragraph:
            for piece in _pack(paragraph):
                kind = Passage if passages else Opening
                passages.append(kind(title=title, text=piece, url=url, location=location, licence=licence))
    return passages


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
