"""Makes paragraphs of lines that were laid out for a reader."""

import re
from collections.abc import Iterable

from drkqg.text import is_chinese, joined

SHORT_LINE = 50  # A shorter line was ended on purpose, not by the margin.

_ENDS_CLAUSE = re.compile(r"""[.!?:;。！？]["'”’)]*$""")


def unwrap(lines: Iterable[str]) -> list[str]:
    """Join lines that the margin broke in the middle of a sentence."""
    paragraphs: list[list[str]] = []
    last = "."
    for line in filter(None, map(str.strip, lines)):
        if _ENDS_CLAUSE.search(last) or not (_width(last) >= SHORT_LINE or line[0].islower()) or is_heading(line):
            paragraphs.append([])
        paragraphs[-1].append(line)
        last = "." if is_heading(line) else line
    return [joined(paragraph) for paragraph in paragraphs]


def _width(line: str) -> int:
    return len(line) * (2 if is_chinese(line) else 1)


def join_lists(lines: Iterable[str]) -> str:
    """Run each short line on into the next, since an item means little without its list."""
    pieces = []
    last = ""
    for line in filter(None, map(str.strip, lines)):
        if len(last) >= SHORT_LINE or not last or is_heading(last) or is_heading(line):
            pieces.append("\n")
        else:
            pieces.append(" " if _ENDS_CLAUSE.search(last) else "; ")
        pieces.append(last := line)
    return "".join(pieces)


def is_heading(line: str) -> bool:
    return line.startswith("==") and line.endswith("==")
