"""How much one visitor may ask of the app, so that the others are not kept waiting. A refusal is immediate."""

import ipaddress
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import NamedTuple

import gradio as gr
from cachetools import TTLCache

from drkqg.errors import DrkqgError

ANSWERS_AT_ONCE = 16
PLACES_FOR_A_VISITOR = 8
VISITORS_AT_AN_ADDRESS = 10  # Anyone can open more sessions, but a classroom shares one address.
PER_MINUTE = {"shared links": 30, "uploads": 20, "calls to the owner's page": 30}
BUSY = "The app is busy with other visitors' messages: try again in a moment."


class Caller(NamedTuple):
    session: str | None
    address: str | None  # None for this machine, where the operator's own scripts and an unannounced proxy are.

    @classmethod
    def of(cls, request: gr.Request) -> "Caller":
        return cls(request.session_hash, address_of(request.client.host if request.client else ""))


def address_of(host: str) -> str | None:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        address = getattr(address, "ipv4_mapped", None) or address
        if address.is_loopback:
            return None
        # One IPv6 subscriber has a whole /64.
        return str(ipaddress.ip_network((address, 64), strict=False) if address.version == 6 else address)
    return host


class Limits:
    """Messages wait here and not in Gradio's queue, which is blind to whose they are and, once full, refuses Stop."""

    def __init__(self, per_minute: int, queue_size: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.answering = threading.Semaphore(ANSWERS_AT_ONCE)
        self._per_minute = {"messages": per_minute, "ratings": per_minute, **PER_MINUTE}
        self._queue_size = queue_size
        self._lock = threading.Lock()
        self._counts: TTLCache[tuple[str, str, str], Iterator[int]] = TTLCache(100_000, ttl=60, timer=clock)
        self._queue: Counter[Caller] = Counter()

    def count(self, caller: Caller, kind: str) -> None:
        """Note one more of this kind, or refuse it. A minute runs from the first."""
        allowed = self._per_minute[kind]
        tallies = ("visitor", caller.session, allowed), ("address", caller.address, allowed * VISITORS_AT_AN_ADDRESS)
        with self._lock:
            for what, who, most in tallies:
                if who is not None and next(self._counts.setdefault((kind, what, who), count(1))) > most:
                    raise DrkqgError(f"Too many {kind}: the limit is {most:,} a minute for each {what}. Wait a moment.")

    @contextmanager
    def place_in_queue(self, caller: Caller) -> Iterator[None]:
        """Held for as long as a message is waiting for `answering`, or has it."""
        self.count(caller, "messages")
        with self._lock:
            if self._queue[caller] >= PLACES_FOR_A_VISITOR:
                raise DrkqgError(f"You already have {PLACES_FOR_A_VISITOR} messages waiting: wait for their replies.")
            neighbours = sum(places for other, places in self._queue.items() if other.address == caller.address)
            if self._queue.total() >= self._queue_size or (caller.address and neighbours >= self._queue_size / 2):
                raise DrkqgError(BUSY)
            self._queue[caller] += 1
        try:
            yield
        finally:
            with self._lock:
                self._queue -= Counter([caller])
