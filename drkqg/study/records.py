"""The stored records. A change here needs a migration, and a new backup version if old files no longer fit.

Of two records with one id, the later `stamp` wins. That one rule replaces a rating, revokes a link, and lets a backup
be restored in any order. There are no foreign keys, for the same reason.
"""

import hashlib
import json
import secrets
import time
from collections.abc import Iterable
from typing import Any

from sqlalchemy import JSON, BigInteger
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedAsDataclass, mapped_column

from drkqg.dialogue import Turn

STAMPS_PER_SECOND = 1_000_000
CASUAL = ""  # The study that ratings made in the chat belong to.


def stamp_now() -> int:
    return int(time.time() * STAMPS_PER_SECOND)


def random_id() -> str:
    return secrets.token_hex(16)


def id_from(*parts: str | int) -> str:
    """The same id for the same parts, safe as a file name, and no clue to them."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def pack(turns: Iterable[Turn]) -> list[dict[str, Any]]:
    return [turn.model_dump(mode="json", exclude_defaults=True) for turn in turns]


def unpack(turns: Iterable[dict[str, Any]]) -> list[Turn]:
    return [Turn.model_validate(turn) for turn in turns]


class Record(MappedAsDataclass, DeclarativeBase, kw_only=True):
    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)
    stamp: Mapped[int] = mapped_column(BigInteger, default=0, sort_order=-1)  # When it was saved; the store sets it.


class Reply(Record, kw_only=True):
    """A turn that is up for rating, and what produced it."""

    __tablename__ = "replies"

    study: Mapped[str]
    conversation: Mapped[str] = mapped_column(index=True)
    topic: Mapped[str] = mapped_column(default="")
    position: Mapped[int]
    system: Mapped[str]
    model_version: Mapped[str]
    source: Mapped[str]
    turns: Mapped[list[dict[str, Any]]] = mapped_column(JSON)  # The words of the latest turns, then this one in full.

    @property
    def turn(self) -> Turn:
        return Turn.model_validate(self.turns[-1])

    @property
    def history(self) -> list[Turn]:
        return unpack(self.turns[:-1])


class Rating(Record, kw_only=True):
    """One rater's scores for one reply."""

    __tablename__ = "ratings"

    reply: Mapped[str] = mapped_column(index=True)
    rater: Mapped[str]
    knowledgeable: Mapped[float]
    factually_correct: Mapped[float]
    consistent: Mapped[float]
    engaging: Mapped[float]
    comment: Mapped[str] = mapped_column(default="")
    right_query: Mapped[str | None] = mapped_column(default=None)  # "" when no search was needed.
    right_response: Mapped[str | None] = mapped_column(default=None)

    # Only in a comparison.
    side: Mapped[str | None] = mapped_column(default=None)
    opponent: Mapped[str | None] = mapped_column(default=None)
    won: Mapped[float | None] = mapped_column(default=None)  # A tie is 0.5.


class Rater(Record, kw_only=True):
    """Someone who has consented to take part in a study."""

    __tablename__ = "raters"

    study: Mapped[str]
    name: Mapped[str]
    consented: Mapped[int] = mapped_column(BigInteger)
    completion_code: Mapped[str] = mapped_column(default="")  # Set once earned.


class Task(Record, kw_only=True):
    """One rater's work on one conversation: holding it, or scoring it in the second pass."""

    __tablename__ = "tasks"

    study: Mapped[str] = mapped_column(index=True)
    rater: Mapped[str]
    number: Mapped[int]  # How many tasks the rater had before this one.
    conversation: Mapped[str]
    topic: Mapped[str]
    systems: Mapped[list[str]] = mapped_column(JSON)  # From left to right.
    turns: Mapped[int]
    second_pass: Mapped[bool]
    finished: Mapped[bool] = mapped_column(default=False)
    check_passed: Mapped[bool | None] = mapped_column(default=None)


class Share(Record, kw_only=True):
    """A snapshot of a conversation. Its id is the token in the link. Revoking it leaves no turns."""

    __tablename__ = "shares"

    turns: Mapped[list[dict[str, Any]]] = mapped_column(JSON)
