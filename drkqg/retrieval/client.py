"""A considerate client for JSON services. It names itself, queues, obeys Retry-After and never sleeps."""

import json
import math
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from drkqg.errors import DrkqgError, SourceError
from drkqg.retrieval.deadline import Deadline

Reply = TypeVar("Reply", bound=BaseModel)

SEARCH_SECONDS = 8.0  # For all of one search's requests together.
REQUESTS_AT_ONCE = 3
MAX_REPLY_BYTES = 5_000_000
DEFAULT_PAUSE = 5.0  # After a 429 that names no time.


def contact() -> str:
    """Whom a service can write to about this installation; "" if nobody has said."""
    space = os.environ.get("SPACE_HOST", "").partition(",")[0]
    address = os.environ.get("DRKQG_CONTACT", "").strip() or (space and f"https://{space}")
    return quote(address, safe=" @:/?=&+%#;,")


def user_agent() -> str:
    try:
        release = version("drkqg")
    except PackageNotFoundError:  # A Space runs the code without installing it.
        release = "0"
    return f"DRKQG/{release} ({contact() or 'no contact given'}) httpx/{httpx.__version__}"


def parse_url(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            return url
    raise DrkqgError(f'"{text}" is not a web address: it should look like https://example.org/path.')


class _Gate:
    """What all of a service's clients in this process share."""

    def __init__(self) -> None:
        self.slots = threading.BoundedSemaphore(REQUESTS_AT_ONCE)
        self.closed_until = 0.0


@cache
def _gate(service: str) -> _Gate:
    return _Gate()


class JsonClient:
    def __init__(self, name: str, url: httpx.URL, hints: Mapping[int, str]) -> None:
        """`hints` say what to do about a status. Messages use `name`, never the URL, which may hold a password."""
        self._name, self._url, self._hints = name, url, hints
        self._gate = _gate("wikipedia" if url.host.endswith(".wikipedia.org") else url.netloc.decode())
        self._client = httpx.Client(headers={"User-Agent": user_agent()})

    def get(self, params: Mapping[str, Any], deadline: Deadline) -> Any:
        try:
            with (
                self._turn(deadline),
                self._client.stream("GET", self._url, params=params, timeout=deadline.left) as response,
            ):
                self._check_status(response)
                return json.loads(self._read(response, deadline))
        except httpx.TimeoutException as error:
            raise deadline.missed(self._name) from error
        except httpx.HTTPError as error:
            raise SourceError(f"{self._name} could not be reached ({str(error).rstrip('.')}).") from error
        except (ValueError, RecursionError) as error:
            raise SourceError(f"{self._name} sent a reply that is not JSON.") from error

    def parse(self, kind: type[Reply], reply: Any) -> Reply:
        try:
            return kind.model_validate(reply)
        except ValidationError as error:
            raise SourceError(f"{self._name} sent a reply of an unexpected shape.") from error

    @contextmanager
    def _turn(self, deadline: Deadline) -> Iterator[None]:
        if not (deadline.left and self._gate.slots.acquire(timeout=deadline.left)):
            raise deadline.missed(self._name)
        try:
            self._refuse_if_paused()
            yield
        finally:
            self._gate.slots.release()

    def _refuse_if_paused(self) -> None:
        if (wait := self._gate.closed_until - time.monotonic()) > 0:
            raise SourceError(f"{self._name} asked for fewer requests: try again in {math.ceil(wait)} seconds.")

    def _check_status(self, response: httpx.Response) -> None:
        status = response.status_code
        if status == 429 or "Retry-After" in response.headers:
            self._gate.closed_until = time.monotonic() + _pause(response.headers.get("Retry-After", ""))
            self._refuse_if_paused()
        if status != 200:
            moved = response.headers.get("Location", "").partition("?")[0][:200]
            hint = f"it has moved to {moved}" if moved else self._hints.get(status)
            raise SourceError(f"{self._name} answered HTTP {status}{f': {hint}' if hint else ''}.")

    def _read(self, response: httpx.Response, deadline: Deadline) -> bytearray:
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise SourceError(f"{self._name} sent a reply of more than {MAX_REPLY_BYTES // 10**6} MB.")
            if not deadline.left:
                raise deadline.missed(self._name)
        return body


def _pause(retry_after: str) -> float:
    """Retry-After is a number of seconds or a date."""
    try:
        if retry_after.isdecimal():
            return float(int(retry_after))
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return DEFAULT_PAUSE
