"""Reads dialogue files: JSON Lines, one dialogue a line."""

import unicodedata
from pathlib import Path

from drkqg.dialogue import Dialogue
from drkqg.errors import DrkqgError
from drkqg.jsonl import read_jsonl


def read_dialogues(path: str | Path) -> list[Dialogue]:
    """The dialogues of a file. One that has no id takes its place among them, from 1."""
    dialogues = []
    for number, (_, saved) in enumerate(read_jsonl(path, Dialogue), start=1):
        # Some editors save an accent apart from its letter, which the model would read as another word.
        dialogue = Dialogue.model_validate_json(unicodedata.normalize("NFC", saved.model_dump_json(exclude_unset=True)))
        dialogue.id = saved.id or str(number)
        dialogues.append(dialogue)
    if not dialogues:
        raise DrkqgError(f"{path} holds no dialogues.")
    return dialogues
