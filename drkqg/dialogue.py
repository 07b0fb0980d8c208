"""The records that every part of the product reads: passages, turns and dialogues."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from drkqg.errors import DrkqgError

MAX_MESSAGE_CHARACTERS = 2000

Status = Literal["answered", "not_found", "chat", "source_error"]


def check_message(message: object) -> None:
    if not isinstance(message, str):
        raise DrkqgError(f"A message must be text, not {type(message).__name__}.")
    if not message.strip():
        raise DrkqgError("The message is empty: type a question or a remark.")
    if len(message) > MAX_MESSAGE_CHARACTERS:
        raise DrkqgError(f"The message has {len(message):,} characters, and the limit is {MAX_MESSAGE_CHARACTERS:,}.")
    if any("\ud800" <= character <= "\udfff" for character in message):
        raise DrkqgError("The message is not valid Unicode: it holds half of a surrogate pair.")


class Passage(BaseModel):
    """A few sentences from one article or document."""

    model_config = ConfigDict(frozen=True)

    title: str = ""
    text: str
    url: str = ""
    location: str = ""  # A heading or a page, such as "Early life" or "page 12".
    licence: str = ""
    source: str = ""  # The name of the source that it came from.


class Citation(BaseModel):
    """`response[start:end]` rests on `knowledge[passage]`."""

    start: int
    end: int
    passage: int
    copied: list[tuple[int, int]] = []  # The spans of the passage's text that the sentence copied.


class Turn(BaseModel):
    """A message and all that happened in answer to it. In a dialogue file, None means unlabelled."""

    user: str
    query: str | None = None  # "" when no search is needed.
    knowledge: list[Passage] = []
    response: str | None = None
    status: Status | None = None
    citations: list[Citation] = []
    attention: list[float] = []  # The query module's share for each of the latest turns; this message is last.
    failures: dict[str, str] = {}  # The cause, by the name of each source that failed.
    notice: str = ""  # Why a stand-in source answered, if one did.
    seconds: dict[str, float] = {}

    # Labels, which only dialogue files have.
    answers: list[str] = []
    answerable: bool | None = None

    def record(self, dialogue_id: str, index: int) -> dict[str, Any]:
        """The turn as `drkqg predict` and the API give it."""
        fields = self.model_dump(mode="json", exclude={"user", "answers", "answerable"}, exclude_none=True)
        return {"id": dialogue_id, "turn": index, **fields}


class Dialogue(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = ""
    turns: list[Turn]
    passages: list[Passage] = []  # All that its writer saw: distractors for training.

    def cases(self) -> list["Case"]:
        """The turns to answer. One with no message is history only."""
        return [Case(self, turn, self.turns[:index]) for index, turn in enumerate(self.turns) if turn.user.strip()]


class Case(NamedTuple):
    dialogue: Dialogue
    turn: Turn
    history: list[Turn]
