"""What a rater may say about a reply, and how a rating made in the chat is saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from drkqg.dialogue import MAX_MESSAGE_CHARACTERS, Turn
from drkqg.errors import DrkqgError
from drkqg.study.records import CASUAL, Rating, Reply, id_from, pack
from drkqg.study.scales import SCALES, SCORES
from drkqg.study.store import Store

MAX_RATER_CHARACTERS = 100
STORED_HISTORY = 20  # Earlier turns that are kept with a reply.


@dataclass(frozen=True)
class Verdict:
    """A rater's word on one reply. It can only be built from valid scores and text."""

    scores: Mapping[str, float]
    comment: str = ""
    right_query: str | None = None  # "" when no search was needed.
    right_response: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.scores, Mapping) or self.scores.keys() != SCALES.keys():
            raise DrkqgError(f"A rating needs one score for each of {', '.join(SCALES)}.")
        for name, score in self.scores.items():
            if isinstance(score, bool) or score not in SCORES:
                raise DrkqgError(f"The score for {name} must be 0, 0.5 or 1.")
        check_text("comment", self.comment)
        for what, correction in (("query", self.right_query), ("reply", self.right_response)):
            if correction is not None:
                check_text(f"corrected {what}", correction)

    def rating(self, reply_id: str, rater: str, **comparison: Any) -> Rating:
        scores: dict[str, Any] = {name: float(score) for name, score in self.scores.items()}
        return Rating(
            id=id_from(reply_id, rater),
            reply=reply_id,
            rater=rater,
            **scores,
            comment=self.comment,
            right_query=self.right_query,
            right_response=self.right_response,
            **comparison,
        )


def check_text(what: str, text: object, limit: int = MAX_MESSAGE_CHARACTERS) -> None:
    if not isinstance(text, str) or len(text) > limit:
        raise DrkqgError(f"The {what} must be text of at most {limit:,} characters.")
    if any(character == "\0" or "\ud800" <= character <= "\udfff" for character in text):
        raise DrkqgError(f"The {what} holds a character that cannot be stored.")


def check_rater(name: str) -> None:
    check_text("rater's id", name, MAX_RATER_CHARACTERS)
    if not name.strip() or not name.isprintable():
        raise DrkqgError("The rater's id must be one line, and not empty.")


def with_history(turns: Sequence[Turn]) -> list[dict[str, Any]]:
    """The last turn in full, after the words of those before it."""
    earlier = turns[:-1][-STORED_HISTORY:]
    return [turn.model_dump(include={"user", "query", "response", "status"}) for turn in earlier] + pack(turns[-1:])


def casual_reply(turn_id: str, conversation: str, turns: Sequence[Turn], model_version: str, source: str) -> Reply:
    """The last of a visitor's turns, ready to be stored with its first rating."""
    return Reply(
        id=id_from(turn_id),
        study=CASUAL,
        conversation=conversation,
        position=len(turns) - 1,
        system=model_version,
        model_version=model_version,
        source=source,
        turns=with_history(turns),
    )


def rated_reply(store: Store, turn_id: str) -> Reply | None:
    """A turn of a casual chat, if it has been rated before. Its id is the only way to it."""
    with store.reading() as session:
        return session.get(Reply, id_from(turn_id))


def earlier_rating(store: Store, turn_id: str, rater: str) -> Rating | None:
    with store.reading() as session:
        return session.get(Rating, id_from(id_from(turn_id), rater))


def rate(store: Store, reply: Reply, rater: str, verdict: Verdict) -> None:
    """Save a rating, in place of this rater's earlier one. It is durable when this returns."""
    check_rater(rater)
    with store.writing() as transaction:
        if transaction.get(Reply, reply.id) is None:
            transaction.save(reply)
        transaction.save(verdict.rating(reply.id, rater))
