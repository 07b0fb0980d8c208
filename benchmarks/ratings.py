"""How long saving a rating, the report and a restore take in a large store: python -m benchmarks.ratings"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import typer

from drkqg.dialogue import Passage, Turn
from drkqg.study.ratings import Verdict, casual_reply, rate, with_history
from drkqg.study.records import Rater, Record, Reply, Task, id_from, stamp_now
from drkqg.study.scales import SCALES, SCORES
from drkqg.study.store import Store

TURNS = 7
RATERS_PER_REPLY = 2
CONVERSATIONS_PER_RATER = 4
SAVES = 200
STUDY = "benchmark"

PASSAGE = Passage(title="Moon", text="The Moon orbits the Earth once a month. " * 10, url="https://example.org/Moon")
TURN = Turn(
    user="How long does it take to go round?",
    query="how long does the Moon take to orbit the Earth",
    knowledge=[PASSAGE] * 3,
    response="The Moon orbits the Earth once a month.",
    status="answered",
)


def verdict() -> Verdict:
    return Verdict({scale: random.choice(SCORES) for scale in SCALES})


def conversation(number: int) -> Iterator[Record]:
    """All that a study stores for one conversation."""
    name, system = id_from(number), f"system {number % 2}"
    raters = [f"rater {number // CONVERSATIONS_PER_RATER}-{n}" for n in range(RATERS_PER_REPLY)]
    where = {"study": STUDY, "conversation": name, "topic": "The Moon"}
    for index, rater in enumerate(raters):
        if number % CONVERSATIONS_PER_RATER == 0:
            yield Rater(id=id_from(rater), study=STUDY, name=rater, consented=stamp_now())
        done = {"turns": TURNS, "second_pass": index > 0, "finished": True, "check_passed": True}
        yield Task(id=id_from(name, rater), rater=rater, number=number, systems=[system], **where, **done)
    for position in range(TURNS):
        made = {"system": system, "model_version": "1", "source": "sample"}
        turns = with_history([TURN] * (position + 1))
        yield Reply(id=id_from(name, position), position=position, turns=turns, **where, **made)
        yield from (verdict().rating(id_from(name, position), rater) for rater in raters)


def fill(store: Store, ratings: int) -> None:
    """In bulk, with each record's backup file, and without waiting for the disk after each."""
    conversations = -(-ratings // (TURNS * RATERS_PER_REPLY))
    for first in range(0, conversations, 100):
        with patch("os.fsync", bool), store.writing() as transaction:
            for number in range(first, min(first + 100, conversations)):
                for record in conversation(number):
                    record.stamp = stamp_now()
                    transaction.add(record)
                    transaction.saved.append(record)


def time_saves(store: Store) -> list[float]:
    """Each is the first rating of a reply, which stores the reply too."""
    milliseconds = []
    for number in range(SAVES):
        started = time.perf_counter()
        rate(store, casual_reply(str(number), str(number), [TURN] * TURNS, "1", "sample"), "visitor", verdict())
        milliseconds.append(1000 * (time.perf_counter() - started))
    return milliseconds


def time_command(*arguments: object) -> str:
    """Processor time is given too, since a busy machine stretches only the other."""
    started, before = time.perf_counter(), os.times()
    subprocess.run([sys.executable, "-m", "drkqg", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    return f"{time.perf_counter() - started:.2f} s ({processor:.2f} s of processor time)"


def main(
    ratings: int = 100_000,
    database: Annotated[str | None, typer.Option(help="An empty PostgreSQL database, which this fills.")] = None,
) -> None:
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        data_dir = Path(folder) / "data"
        store = Store(data_dir, database)
        fill(store, ratings)
        os.sync()
        saves = time_saves(store)
        flags = ["--data-dir", data_dir, *(["--database", database] if database else [])]
        print(f"{ratings:,} ratings in {store.engine.dialect.name}")
        print(f"Saving one, median: {statistics.median(saves):.1f} ms")
        print(f"Saving one, 99th percentile: {statistics.quantiles(saves, n=100)[-1]:.1f} ms")
        print(f"drkqg report, start to end: {time_command('report', *flags)}")
        print(f"drkqg export, start to end: {time_command('export', *flags)}")
        started = time.perf_counter()
        Store(Path(folder) / "restored", backup_dir=store.backup.folder)
        print(f"Restoring into an empty SQLite database: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    typer.run(main)
