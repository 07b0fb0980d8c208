"""Reads dialogue files: JSON Lines, one dialogue a line, in our format or in DuSinc's."""

import unicodedata
from pathlib import Path
from typing import Any

from pydantic import model_validator

from drkqg.dialogue import Dialogue
from drkqg.dusinc import Conversation
from drkqg.errors import DrkqgError
from drkqg.jsonl import read_jsonl


class _Line(Dialogue):
    @model_validator(mode="before")
    @classmethod
    def _from_dusinc(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and "conversation" in keys and "turns" not in keys:
            return keys | {"turns": Conversation.model_validate(keys).turns()}
        return keys


def read_dialogues(path: str | Path) -> list[Dialogue]:
    """The dialogues of a file. One that has no id takes its place among them, from 1."""
    dialogues = []
    for number, (_, saved) in enumerate(read_jsonl(path, _Line), start=1):
        # Some editors save an accent apart from its letter, which the model would read as another word.
        dialogue = Dialogue.model_validate_json(unicodedata.normalize("NFC", saved.model_dump_json(exclude_unset=True)))
        dialogue.id = saved.id or str(number)
        dialogues.append(dialogue)
    if not dialogues:
        raise DrkqgError(f"{path} holds no dialogues.")
    return dialogues
