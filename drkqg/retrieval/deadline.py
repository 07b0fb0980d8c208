"""Runs searches side by side, and stops waiting for them when time is up."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from drkqg.errors import SourceError

Result = TypeVar("Result")


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0.0)

    def missed(self, name: str) -> SourceError:
        return SourceError(f"{name} did not answer within {self._seconds:g} seconds.")

    def wait(self, name: str, future: Future[Result]) -> Result:
        try:
            return future.result(self.left)
        except TimeoutError:
            raise self.missed(name) from None


def start(work: Callable[..., Result], *arguments: Any) -> Future[Result]:
    """Start work on a thread of its own. Unlike a pool's, one that hangs holds up neither later work nor exit."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
