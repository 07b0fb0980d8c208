"""Fifty visitors chat, rate and share on loopback, with a crowd now and then: python -m benchmarks.soak

It fails on a crash, a crossed conversation, a lost rating, or any refusal other than "busy".
"""

import random
import re
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import typer
from sqlalchemy import select

from benchmarks.driver import Server
from benchmarks.plain_client import PlainClient, RefusedError
from drkqg.retrieval.sample import sample_titles
from drkqg.study.records import Rating, id_from
from drkqg.study.scales import SCALES, SCORES
from drkqg.study.store import Store
from drkqg.ui.limits import BUSY

QUEUE_SIZE = 25  # Small enough for a crowd to fill.
CROWD = 40
CROWD_EVERY_SECONDS = 150
FOLLOW_UPS = ("Tell me more", "When was that?", "Why is it important?", "Thanks!")


@dataclass
class Tally:
    answered: list[float] = field(default_factory=list)  # In seconds, as the next two.
    busy: list[float] = field(default_factory=list)
    saved: list[float] = field(default_factory=list)
    ratings: dict[tuple[str, str], float] = field(default_factory=dict)  # By reply and rater.
    links: list[str] = field(default_factory=list)


def chat(client: PlainClient, message: str, tally: Tally) -> dict | None:
    started = time.perf_counter()
    try:
        turn = client.api("chat", message)
    except RefusedError as refusal:
        assert str(refusal) == BUSY, refusal
        tally.busy.append(time.perf_counter() - started)
        return None
    tally.answered.append(time.perf_counter() - started)
    return turn


def visit(url: str, number: int, pause: float, over: threading.Event, tally: Tally) -> None:
    chance, client, reader = random.Random(number), PlainClient(url), PlainClient(url)
    name, said = f"visitor {number}", []
    while not over.wait(chance.uniform(0, 2 * pause)):
        follows_up = said and chance.random() < 0.5
        message = chance.choice(FOLLOW_UPS) if follows_up else f"Tell me about {chance.choice(sample_titles())}"
        message = message if said else f"I am {name}. {message}"
        if not (turn := chat(client, message, tally)):
            continue
        assert turn["turn"] == len(said)
        said.append(message)

        score, started = chance.choice(SCORES), time.perf_counter()
        client.api("rate", turn["turn_id"], name, dict.fromkeys(SCALES, score))
        tally.saved.append(time.perf_counter() - started)
        tally.ratings[id_from(turn["turn_id"]), name] = score

        if chance.random() < 0.25:
            made = client.submit("sharing", action="share", turn=turn["turn_id"])["html"]
            tally.links.append(token := re.findall(r"link=(\w+)", made)[0])
            page = reader.submit("shared", action="open", link=token)["html"]
            assert re.findall(r'class="said"[^>]*>(.*?)</p>', page) == said


def crowds(url: str, over: threading.Event, tally: Tally) -> None:
    clients = [PlainClient(url) for _ in range(CROWD)]
    with ThreadPoolExecutor(CROWD) as pool:
        while True:
            list(pool.map(lambda client: chat(client, "How tall is Mount Everest?", tally), clients))
            if over.wait(CROWD_EVERY_SECONDS):
                return


def spread(seconds: list[float]) -> str:
    return f"{len(seconds):,}, median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s"


def main(minutes: int = 10, visitors: int = 50, pause: float = 30, echo: bool = False) -> None:
    """Each visitor waits `pause` seconds, on average, between a reply and their next message."""
    tally, over, memory = Tally(), threading.Event(), []
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), "--queue-size", QUEUE_SIZE, echo=echo) as server,
        ThreadPoolExecutor(visitors + 1) as pool,
    ):
        running = [pool.submit(visit, server.url, number, pause, over, tally) for number in range(visitors)]
        running.append(pool.submit(crowds, server.url, over, tally))
        try:
            for _ in range(minutes):
                time.sleep(60)
                memory.append(psutil.Process(server.process.pid).memory_info().rss // 10**6)
        finally:
            over.set()
        for each in running:
            each.result()
        with Store(server.data_dir).reading() as session:
            stored = {(rating.reply, rating.rater): rating.engaging for rating in session.scalars(select(Rating))}
        assert stored == tally.ratings
        assert server.process.poll() is None
        assert not re.search("Traceback| at:\n", server.log.read_text())
    print(f"Messages answered: {spread(tally.answered)}")
    print(f"Messages refused as busy: {spread(tally.busy)}")
    print(f"Ratings, all found in the database afterwards: {spread(tally.saved)}")
    print(f"Links, each showing its own visitor's messages and no others: {len(tally.links)}")
    print(f"Resident memory after each minute, in MB: {memory}")


if __name__ == "__main__":
    typer.run(main)
