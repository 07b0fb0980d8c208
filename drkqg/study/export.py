"""Every rating with what lies behind it, as CSV or JSON Lines, and the raters' corrections as training dialogues."""

import csv
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TextIO

from sqlalchemy import ColumnElement, or_, select

from drkqg.dialogue import Dialogue, Turn
from drkqg.study.records import STAMPS_PER_SECOND, Rating, Reply
from drkqg.study.scales import SCALES
from drkqg.study.store import Store

OF_REPLY = ("study", "topic", "conversation", "position", "system", "model_version", "source")
OF_TURN = ("user", "query", "knowledge", "response", "status", "failures", "notice")
OF_RATING = ("reply", "rater", *SCALES, "comment", "right_query", "right_response", "side", "opponent", "won")
COLUMNS = (*OF_REPLY, *OF_TURN, *OF_RATING, "rated_at")
FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def write_csv(store: Store, out: TextIO) -> None:
    writer = csv.writer(out)
    writer.writerow(COLUMNS)
    for row in _rows(store):
        writer.writerow(_cell(row[column]) for column in COLUMNS)


def write_jsonl(store: Store, out: TextIO) -> None:
    for row in _rows(store):
        out.write(json.dumps(row, ensure_ascii=False) + "\n")


def write_dialogues(store: Store, out: TextIO) -> None:
    """One dialogue for each correction. The earlier turns keep their status, which marks them as history only."""
    for rating, reply in _ratings(store, or_(Rating.right_query.is_not(None), Rating.right_response.is_not(None))):
        turn = reply.turn
        corrected = Turn(user=turn.user, query=turn.query if rating.right_query is None else rating.right_query)
        if rating.right_response is not None:
            corrected.response = rating.right_response
            corrected.knowledge = turn.knowledge if corrected.query else []
        dialogue = Dialogue(id=rating.id, turns=[*reply.history, corrected])
        out.write(dialogue.model_dump_json(exclude_defaults=True) + "\n")


@dataclass(frozen=True)
class Format:
    write: Callable[[Store, TextIO], None]
    file_name: str
    file_start: str = ""

    def save(self, store: Store, file: TextIO) -> None:
        file.write(self.file_start)
        self.write(store, file)


FORMATS = {
    "csv": Format(write_csv, "ratings.csv", "\ufeff"),  # Excel reads a file as UTF-8 only after a byte-order mark.
    "jsonl": Format(write_jsonl, "ratings.jsonl"),
    "dialogues": Format(write_dialogues, "corrections.jsonl"),
}


def _ratings(store: Store, *conditions: ColumnElement[bool]) -> Iterator[tuple[Rating, Reply]]:
    query = select(Rating, Reply).join(Reply, Reply.id == Rating.reply).where(*conditions)
    with store.reading() as session:
        yield from session.execute(query.order_by(Rating.stamp, Rating.id).execution_options(yield_per=1000))


def _rows(store: Store) -> Iterator[dict[str, Any]]:
    for rating, reply in _ratings(store):
        yield {
            **{name: getattr(reply, name) for name in OF_REPLY},
            **reply.turn.model_dump(mode="json", include=set(OF_TURN)),
            **{name: getattr(rating, name) for name in OF_RATING},
            "rated_at": datetime.fromtimestamp(rating.stamp / STAMPS_PER_SECOND, UTC).isoformat(timespec="seconds"),
        }


def _cell(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and (value.startswith(("\t", "\r")) or value.lstrip().startswith(FORMULA_STARTS)):
        return "'" + value
    return value
