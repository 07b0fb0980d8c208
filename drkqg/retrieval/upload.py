"""A visitor's own document, searched in memory so that nothing of it outlives their visit."""

import zipfile
from contextlib import suppress
from pathlib import Path

import pypdf

from drkqg.errors import DrkqgError
from drkqg.retrieval.bm25 import in_memory
from drkqg.retrieval.documents import SUFFIXES, read_document
from drkqg.retrieval.source import Source

UPLOAD_SUFFIXES = SUFFIXES
MAX_UPLOAD_BYTES = 10_000_000
MAX_UPLOAD_PAGES = 300
MAX_UPLOAD_CHARACTERS = MAX_UPLOAD_PAGES * 5000  # For files that have no pages.
MAX_UNPACKED_BYTES = 3 * MAX_UPLOAD_BYTES  # A Word file is a zip archive.
UPLOAD_LIMITS = f"up to {MAX_UPLOAD_BYTES // 10**6} MB and {MAX_UPLOAD_PAGES} pages"


def open_upload(path: str | Path) -> Source:
    """Read the whole file, which can then be deleted."""
    path = Path(path)
    too_long = DrkqgError(f"{path.name} is too large: an upload can be {UPLOAD_LIMITS}.")
    if path.suffix.lower() not in UPLOAD_SUFFIXES:
        raise DrkqgError(f"{path.name} cannot be uploaded: use {', '.join(UPLOAD_SUFFIXES)}.")
    if _plainly_too_large(path):
        raise too_long
    passages, characters = [], 0
    for passage in read_document(path, path.name):
        characters += len(passage.title) + len(passage.location) + len(passage.text)
        if characters > MAX_UPLOAD_CHARACTERS:
            raise too_long
        passages.append(passage)
    return in_memory(path.name, passages)


def _plainly_too_large(path: Path) -> bool:
    """What can be told without parsing the text."""
    with suppress(Exception):  # The reader will say what is wrong with a damaged file.
        if path.stat().st_size > MAX_UPLOAD_BYTES:
            return True
        if path.suffix.lower() == ".pdf":
            return len(pypdf.PdfReader(path).pages) > MAX_UPLOAD_PAGES
        if path.suffix.lower() in (".txt", ".md", ".markdown"):
            return len(path.read_text(encoding="utf-8")) > MAX_UPLOAD_CHARACTERS
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES
    return False
