"""Twenty clients rate at once while the server is killed under them, again and again."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from benchmarks.plain_client import PlainClient
from tests.study.helpers import exported, rows, scores

CLIENTS = 20
KILLS = 3


class Annotator:
    """Rates under new names and old, and remembers what the server acknowledged."""

    def __init__(self, number):
        self.number, self.random = number, random.Random(number)
        self.acknowledged = {}  # The score, by turn and name.
        self.unanswered = None

    def rate_until_the_server_dies(self, client, turn_id, acknowledgements):
        while True:
            if self.acknowledged and self.random.random() < 0.3:
                key = self.random.choice(list(self.acknowledged))
            else:
                key = turn_id, f"{self.number}-{len(self.acknowledged)}"
            self.unanswered = key, self.random.choice([0, 0.5, 1])
            try:
                client.api("rate", *key, scores(self.unanswered[1]))
            except httpx.TransportError:
                return
            self.acknowledged[key] = self.unanswered[1]
            acknowledgements.release()

    def check(self, stored):
        """The one rating that got no answer may or may not have been saved. Nothing else is in doubt."""
        own = {name: score for name, score in stored.items() if name.startswith(f"{self.number}-")}
        key, score = self.unanswered
        if own.get(key[1]) == score:
            self.acknowledged[key] = score
        assert own == {name: score for (_, name), score in self.acknowledged.items()}


def test_no_acknowledged_rating_is_lost_or_doubled(storage, serve):
    server = serve(*storage.flags)
    annotators = [Annotator(number) for number in range(CLIENTS)]
    for kill in range(KILLS):
        if kill:
            server.start()
        clients = [PlainClient(server.url) for _ in annotators]
        turn_id = clients[0].api("chat", "How far away is the Moon?")["turn_id"]
        acknowledgements = threading.Semaphore(0)
        with ThreadPoolExecutor(CLIENTS) as pool:
            running = [
                pool.submit(annotator.rate_until_the_server_dies, client, turn_id, acknowledgements)
                for annotator, client in zip(annotators, clients, strict=True)
            ]
            was_busy = all(acknowledgements.acquire(timeout=120) for _ in range(50 + 7 * kill))
            server.kill()
        for client in running:
            client.result()
        assert was_busy

        store = storage.open()
        assert max(Counter(row["rater"] for row in rows(store)).values()) == 1
        for annotator in annotators:
            annotator.check({row["rater"]: row["engaging"] for row in rows(store)})
        storage.close()

    before = [exported(store, form) for form in ("csv", "jsonl")]
    storage.delete_database()
    assert [exported(storage.open(), form) for form in ("csv", "jsonl")] == before
