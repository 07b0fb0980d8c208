"""What the pipeline asks of a model."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from drkqg.dialogue import Passage, Turn


class Query(NamedTuple):
    text: str  # "" when no search is needed.
    attention: Sequence[float] = ()  # The share of each turn that was read, oldest first.


class Reply(NamedTuple):
    sentences: Iterable[str]  # Each is written only when it is asked for.
    answer: str = ""  # The few words that answer the question, where it has such an answer.


class Model(Protocol):
    version: str
    languages: Sequence[str]  # The ISO 639-1 codes of those that it speaks. Empty if it is not limited.

    def write_query(self, message: str, history: Sequence[Turn], *, force_search: bool = False) -> Query: ...

    def write_reply(
        self, message: str, history: Sequence[Turn], query: str, knowledge: Sequence[Passage]
    ) -> Reply | None:
        """None if the knowledge does not hold the answer. With no query, the reply is small talk."""
