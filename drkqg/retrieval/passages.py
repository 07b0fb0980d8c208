"""Cuts articles into passages."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator

from drkqg.dialogue import Passage
from drkqg.retrieval.paragraphs import is_heading, join_lists
from drkqg.text import is_chinese, sentence_spans, without_controls

PASSAGE_CHARACTERS = 420
CHINESE_PASSAGE_CHARACTERS = 120  # They say about as much, and each is a token.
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
    size = CHINESE_PASSAGE_CHARACTERS if is_chinese(paragraph) else PASSAGE_CHARACTERS
    if len(paragraph) <= size:
        yield paragraph
        return
    first = last = 0
    for start, end in sentence_spans(paragraph):
        if end - first > size and last > first:
            yield from _wrap(paragraph[first:last], size)
            first = start
        last = end
    yield from _wrap(paragraph[first:last], size)


def _wrap(text: str, size: int) -> list[str]:
    if len(text) <= LONGEST_SENTENCE * size // PASSAGE_CHARACTERS:
        return [text]
    return textwrap.wrap(text, size, break_on_hyphens=False)
