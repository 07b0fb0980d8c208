"""The one reader of JSON Lines, for corpora and for dialogues."""

import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TypeVar

from pydantic import BaseModel, ValidationError

from drkqg.errors import DrkqgError

Record = TypeVar("Record", bound=BaseModel)

DECOMPRESSORS: dict[str, Callable[..., IO[str]]] = {".gz": gzip.open, ".xz": lzma.open}


def read_jsonl(path: str | Path, kind: type[Record]) -> Iterator[tuple[int, Record]]:
    """Stream the records of a plain, .gz or .xz file, each with its line number."""
    for number, line in enumerate(read_lines(Path(path)), start=1):
        if line.strip():
            try:
                yield number, kind.model_validate_json(line)
            except ValidationError as error:
                raise DrkqgError(f"{path}, line {number}: {_describe(error)}.") from error


def read_lines(path: Path) -> Iterator[str]:
    """Stream a UTF-8 file's lines, whatever its line ends and with or without a byte-order mark."""
    try:
        with DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as lines:
            for line in lines:
                if "\0" in line:  # UTF-16 without its mark decodes as UTF-8, to nonsense.
                    raise UnicodeError
                yield line
    except UnicodeError as error:
        raise DrkqgError(f"{path} is not UTF-8 text: save it again with the UTF-8 encoding.") from error
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise DrkqgError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def _describe(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        cause = first["ctx"]["error"].replace("line 1 ", "").replace("line 2 column 0", "the end of the line")
        return f"not JSON ({cause}); each line must hold one whole JSON object"
    place = ".".join(map(str, first["loc"]))
    if first["type"] == "missing":
        return f'"{place}" is missing'
    return f'"{place}" is wrong ({first["msg"]})' if place else "each line must hold one JSON object"
