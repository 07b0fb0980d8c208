"""Reads text, Markdown, HTML, PDF, Word and JSON Lines files as passages.

Each parser is imported when its kind of file comes, since a process is started for every upload.
"""

import logging
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from drkqg.errors import DrkqgError
from drkqg.jsonl import DECOMPRESSORS, read_jsonl, read_lines
from drkqg.retrieval.html_text import html_text
from drkqg.retrieval.paragraphs import join_lists, unwrap
from drkqg.retrieval.passages import Excerpt, split_article

_FRONT_MATTER = re.compile(r"\A\s*---\s*\n\w+:.*?\n---\s*\n", re.DOTALL)


class Article(BaseModel):
    """A line of a JSON Lines corpus."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    title: str
    text: str
    url: str | None = None
    licence: str | None = None


def is_document(path: Path) -> bool:
    return _is_corpus(path) or path.suffix.lower() in _READERS


def read_document(path: Path, name: str) -> Iterator[Excerpt]:
    """Stream a file's passages. They, and any DrkqgError, call the file `name`."""
    if not is_document(path):
        raise DrkqgError(f"{name} is not a kind of file that can be read: use {', '.join(SUFFIXES)}.")
    empty = True
    try:
        for passage in _corpus(path) if _is_corpus(path) else split_article(name, _READERS[path.suffix.lower()](path)):
            empty = False
            yield passage
    except DrkqgError as error:
        raise DrkqgError(str(error).replace(str(path), name)) from error
    except OSError as error:
        raise DrkqgError(f"Cannot read {name}: {error.strerror or error}.") from error
    except MemoryError as error:
        raise DrkqgError(f"{name} needs too much memory to read: try a part of it.") from error
    except Exception as error:  # Parsers raise all manner of errors for a damaged file.
        raise DrkqgError(f"{name} is damaged, or is not really a {path.suffix} file.") from error
    if empty:
        raise DrkqgError(f"{name} holds no text.")


def _is_corpus(path: Path) -> bool:
    return path.name.lower().endswith(tuple(f".jsonl{packed}" for packed in ("", *DECOMPRESSORS)))


def _corpus(path: Path) -> Iterator[Excerpt]:
    for _, article in read_jsonl(path, Article):
        yield from split_article(article.title, article.text, url=article.url or "", licence=article.licence or "")


def _text(path: Path) -> str:
    return join_lists(unwrap(read_lines(path)))


def _markdown(path: Path) -> str:
    from markdown_it import MarkdownIt

    source = _FRONT_MATTER.sub("", "".join(read_lines(path)))
    return _markup(MarkdownIt().enable("table").render(source))


def _html(path: Path) -> str:
    """Valid UTF-8 outranks a stale declaration, and ISO 8859-1 means Windows-1252, as it does to a browser."""
    from bs4 import UnicodeDammit

    page = UnicodeDammit(path.read_bytes(), is_html=True, user_encodings=["utf-8"], exclude_encodings=["iso-8859-1"])
    return _markup(page.unicode_markup or "")


def _word(path: Path) -> str:
    import mammoth

    with path.open("rb") as file:
        return _markup(mammoth.convert_to_html(file, convert_image=lambda image: []).value)


def _pdf(path: Path) -> str:
    import pypdf

    try:
        pages = [page.extract_text() for page in pypdf.PdfReader(path).pages]
    except pypdf.errors.FileNotDecryptedError as error:
        raise DrkqgError(f"{path} needs a password: save a copy without one.") from error
    blank = [str(number) for number, text in enumerate(pages, start=1) if not text.strip()]
    if len(blank) == len(pages):
        raise DrkqgError(f"{path} holds no text, so it may be a scan: run OCR on it first.")
    if blank:
        logging.getLogger(__name__).warning(
            "%s has no text on page %s: blank, or scanned?", path.name, ", ".join(blank)
        )
    unhyphenated = (re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", text) for text in pages)
    return "\n".join(
        f"== page {number} ==\n{join_lists(unwrap(text.splitlines()))}" for number, text in enumerate(unhyphenated, 1)
    )


def _markup(html: str) -> str:
    return join_lists(html_text(html).splitlines())


_READERS: dict[str, Callable[[Path], str]] = {
    ".txt": _text,
    ".md": _markdown,
    ".markdown": _markdown,
    ".html": _html,
    ".htm": _html,
    ".pdf": _pdf,
    ".docx": _word,
}
SUFFIXES = (*_READERS, ".jsonl")
