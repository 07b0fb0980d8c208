"""The floor that any model should beat: the query is the message, and the reply is the start of the knowledge."""

from collections.abc import Sequence

from drkqg.dialogue import Passage, Turn
from drkqg.model.interface import Query, Reply
from drkqg.text import sentences


class Echo:
    version = "echo"
    languages: Sequence[str] = ()

    def write_query(self, message: str, history: Sequence[Turn], *, force_search: bool = False) -> Query:
        return Query(message)

    def write_reply(self, message: str, history: Sequence[Turn], query: str, knowledge: Sequence[Passage]) -> Reply:
        return Reply(sentences(knowledge[0].text)[:2] if knowledge else [])
