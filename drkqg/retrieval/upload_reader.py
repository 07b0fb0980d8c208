"""Reads a stranger's file, within limits. `upload.py` runs it as a process, which bounds its time and its memory."""

import json
import sys
import zipfile
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from drkqg.errors import DrkqgError
from drkqg.retrieval.documents import read_document
from drkqg.retrieval.passages import Excerpt

MAX_UPLOAD_BYTES = 10_000_000
MAX_UPLOAD_PAGES = 300
MAX_UPLOAD_CHARACTERS = MAX_UPLOAD_PAGES * 5000  # For files that have no pages.
MAX_UNPACKED_BYTES = 3 * MAX_UPLOAD_BYTES  # Word and PDF files are compressed.
MAX_EXPANSION = 100  # Past its first 2 MB. Real documents expand up to about 30 times.
MAX_MEMORY_BYTES = 1_500_000_000
UPLOAD_LIMITS = f"up to {MAX_UPLOAD_BYTES // 10**6} MB and {MAX_UPLOAD_PAGES} pages"


def too_large(path: Path) -> DrkqgError:
    return DrkqgError(f"{path.name} is too large, as it is or unpacked: an upload can be {UPLOAD_LIMITS}.")


def read_upload(path: Path) -> list[Excerpt]:
    if _plainly_too_large(path):
        raise too_large(path)
    passages, characters = [], 0
    for passage in read_document(path, path.name):
        characters += len(passage.title) + len(passage.location) + len(passage.text)
        if characters > MAX_UPLOAD_CHARACTERS:
            raise too_large(path)
        passages.append(passage)
    return passages


def _plainly_too_large(path: Path) -> bool:
    """What can be told without parsing the text."""
    with suppress(Exception):  # The reader will say what is wrong with a damaged file.
        size = path.stat().st_size
        most_unpacked = min(MAX_UNPACKED_BYTES, 2_000_000 + MAX_EXPANSION * size)
        if size > MAX_UPLOAD_BYTES:
            return True
        if path.suffix.lower() == ".pdf":
            return _pdf_too_large(path, most_unpacked)
        if path.suffix.lower() in (".txt", ".md", ".markdown"):
            return len(path.read_text(encoding="utf-8")) > MAX_UPLOAD_CHARACTERS
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist()) > most_unpacked
    return False


def _pdf_too_large(path: Path, most_unpacked: int) -> bool:
    import pypdf

    try:
        pages = pypdf.PdfReader(path).pages
        sizes = (len(content.get_data()) for page in pages if (content := page.get_contents()) is not None)
        return len(pages) > MAX_UPLOAD_PAGES or any(total > most_unpacked for total in accumulate(sizes))
    except pypdf.errors.LimitReachedError:
        return True


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # Windows and macOS have no such limit.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        print(json.dumps({"passages": [passage.model_dump() for passage in read_upload(Path(sys.argv[1]))]}))
    except DrkqgError as error:
        print(json.dumps({"refusal": str(error)}))
