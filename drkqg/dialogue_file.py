"""Reads dialogue files: JSON Lines, one dialogue a line."""

from pathlib import Path

from drkqg.dialogue import Dialogue
from drkqg.errors import DrkqgError
from drkqg.jsonl import read_jsonl


def read_dialogues(path: str | Path) -> list[Dialogue]:
    """The dialogues of a file. One that has no id takes its line number."""
    dialogues = []
    for number, dialogue in read_jsonl(path, Dialogue):
        dialogue.id = dialogue.id or str(number)
        dialogues.append(dialogue)
    if not dialogues:
        raise DrkqgError(f"{path} holds no dialogues.")
    return dialogues
