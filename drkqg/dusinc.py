"""DuSinc, the paper's data, as it is published: utterances with roles, and a space between every two words."""

from typing import Literal

from pydantic import BaseModel

from drkqg.dialogue import Passage, Turn
from drkqg.text import joined

NO_SEARCH = "不检索"


class Utterance(BaseModel):
    role: Literal["user", "bot"]
    utterance: str
    use_kg_label: bool | None = None  # Published as the string "true" or "false".
    use_query: str | None = None
    use_knowledge: str | None = None

    @property
    def query(self) -> str | None:
        query = _unspaced(self.use_query)
        if self.use_kg_label is False or query == NO_SEARCH:
            return ""
        return query or None

    @property
    def knowledge(self) -> list[Passage]:
        text = _unspaced(self.use_knowledge)
        return [Passage(text=text)] if text and self.use_kg_label is not False else []


class Conversation(BaseModel):
    conversation: list[Utterance]

    def turns(self) -> list[Turn]:
        """A last message with no reply, or with an empty one, becomes a turn that lacks that label."""
        turns: list[Turn] = []
        messages: list[str] = []
        for said in self.conversation:
            if said.role == "user":
                messages.append(said.utterance)
                continue
            user, response = _unspaced(" ".join(messages)), _unspaced(said.utterance) or None
            turns.append(Turn(user=user, query=said.query, knowledge=said.knowledge, response=response))
            messages = []
        return [*turns, Turn(user=_unspaced(" ".join(messages)))] if messages else turns


def _unspaced(text: str | None) -> str:
    """Chinese as people type it, which is how the model will meet it."""
    return joined((text or "").split())
