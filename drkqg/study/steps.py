"""What a rater is shown. A `Step` is all that leaves the study for the page, so blinding is done here, once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from drkqg.dialogue import Turn

SIDES = ("A", "B")


@dataclass(frozen=True)
class Step:
    kind: Literal["consent", "write", "rate", "check", "done", "full"]
    conversation: int = 0  # How many the rater has finished.
    position: int = 0  # How many turns of this one they have rated.
    turns: int = 0
    topic: str = ""
    second_pass: bool = False
    sides: list[list[Turn]] = field(default_factory=list)  # The conversation so far with each system.
    queries: list[str] = field(default_factory=list)  # Behind the latest turn.
    evidence: Turn | None = None  # Holds the latest turn's passages.
    completion_code: str = ""


def blinded(sides: Sequence[Sequence[Turn]]) -> tuple[list[list[Turn]], list[str], Turn | None]:
    """The sides, queries and evidence of a step.

    One system is shown with all its evidence. Of two, only the words are tied to a side: their queries and passages
    are pooled and sorted, since a link, a citation or a lack of passages would tell which system is which.
    """
    if not sides[0]:
        return [[] for _ in sides], [], None
    latest = [turns[-1] for turns in sides]
    queries = sorted({turn.query for turn in latest if turn.query})
    if len(sides) == 1:
        return [list(sides[0])], queries, latest[0]
    words = [[Turn(user=turn.user, response=turn.response, status="chat") for turn in turns] for turns in sides]
    passages = {passage.model_copy(update={"source": ""}) for turn in latest for passage in turn.knowledge}
    pooled = sorted(passages, key=lambda passage: passage.model_dump_json())
    return words, queries, Turn(user=latest[0].user, query=" ".join(queries), knowledge=pooled, status="answered")
