"""A conversation as a file to keep: Markdown to read, or JSON in the dialogue format."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from drkqg.dialogue import Dialogue, Passage, Turn


def as_json(turns: Sequence[Turn]) -> str:
    """On one line, so that the file is also a dialogue file."""
    return Dialogue(turns=list(turns)).model_dump_json(exclude_defaults=True) + "\n"


def as_markdown(turns: Sequence[Turn]) -> str:
    blocks = ["# A conversation with DRKQG"]
    for number, turn in enumerate(turns, 1):
        blocks += [
            f"## Turn {number}",
            f"**You:** {_literal(turn.user)}",
            f"**Query:** {_literal(turn.query or 'no search needed')}",
            f"**DRKQG:** {_literal(turn.response or '')}",
            *map(_quotation, turn.knowledge),
        ]
    if any(turn.knowledge for turn in turns):
        blocks.append("Passages are excerpts, and replies adapt them. Each stays under its source's licence.")
    return "\n\n".join(blocks) + "\n"


def _quotation(passage: Passage) -> str:
    title = _literal(passage.title or "Untitled")
    if passage.url.startswith(("http://", "https://")):
        title = f"[{title}]({quote(passage.url, safe=':/?#=&%+,;@')})"
    credit = ", ".join(filter(None, [title, _literal(passage.location), _literal(passage.licence)]))
    return f"> Passage: {_literal(passage.text)}\n>\n> From {credit}"


def _literal(text: str) -> str:
    """On one line that something else starts, only these characters can be read as Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>&~|$]|:(?=//)", r"\\\g<0>", " ".join(text.split()))
