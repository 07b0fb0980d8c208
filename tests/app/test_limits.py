"""A visitor over a limit is refused at once, in words, and the others carry on."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from benchmarks.driver import Server
from benchmarks.plain_client import PlainClient, RefusedError
from drkqg.errors import DrkqgError
from drkqg.ui.limits import PER_MINUTE, PLACES_FOR_A_VISITOR, VISITORS_AT_AN_ADDRESS, Caller, Limits, address_of
from tests.retrieval.stand_in import StandIn
from tests.study.helpers import scores

QUESTION = "where was Ottoline Varga born"


@pytest.fixture(scope="module")
def wiki():
    with StandIn() as wiki:
        yield wiki


@pytest.fixture(scope="module")
def server(tmp_path_factory, wiki):
    flags = ["--source", wiki.api, "--rate-limit", 3, "--queue-size", 2]
    with Server(tmp_path_factory.mktemp("server"), *flags) as server:
        yield server


def test_messages_ratings_and_shares_are_limited_for_each_visitor(server):
    eager, other = PlainClient(server.url), PlainClient(server.url)
    for _ in range(3):
        turn_id = eager.api("chat", "Who are you?")["turn_id"]
        eager.api("rate", turn_id, "ann", scores())
    with pytest.raises(RefusedError, match="Too many messages: the limit is 3 a minute for each visitor"):
        eager.api("chat", "Who are you?")
    with pytest.raises(RefusedError, match="Too many messages"):
        eager.api("_send", "Who are you?")
    assert "Too many ratings" in eager.submit("rating", turn=turn_id, **scores("1"))["error"]
    errors = [eager.submit("sharing", action="share", turn=turn_id)["error"] for _ in range(31)]
    assert errors[:-1] == [""] * PER_MINUTE["shared links"]
    assert "Too many shared links" in errors[-1]
    assert other.api("rate", other.api("chat", QUESTION)["turn_id"], "bo", scores())


def test_new_sessions_do_not_get_round_the_limit_of_an_address(server):
    client = PlainClient(server.url, address="203.0.113.7")
    for number in range(3 * VISITORS_AT_AN_ADDRESS):
        client.session = f"session {number}"
        client.api("chat", "Who are you?")
    with pytest.raises(RefusedError, match="for each address"):
        client.api("chat", "Who are you?")
    assert PlainClient(server.url, address="203.0.113.8").api("chat", "Who are you?")["response"]


def test_a_source_that_hangs_fills_the_queue_is_reported_and_recovers(server, wiki):
    waiting = [PlainClient(server.url) for _ in range(2)]
    late = PlainClient(server.url)
    turn_id = late.api("chat", "Who are you?")["turn_id"]
    asked, released = {word: threading.Event() for word in ("xyzzy", "plugh")}, threading.Event()

    def hang(handler):
        for word, event in asked.items():
            if word in handler.path:
                event.set()
        return released.wait()

    wiki.fault = hang
    with ThreadPoolExecutor() as pool:
        stuck = [pool.submit(client.api, "chat", word) for client, word in zip(waiting, asked, strict=True)]
        assert all(event.wait(30) for event in asked.values())
        started = time.monotonic()
        with pytest.raises(RefusedError, match="busy"):
            late.api("chat", QUESTION)
        late.api("rate", turn_id, "cy", scores())
        assert time.monotonic() - started < 2
    wiki.fault = None
    released.set()
    for turn in (each.result() for each in stuck):
        assert turn["status"] == "source_error"
        assert "did not answer within 8 seconds" in turn["response"]
    assert late.api("chat", QUESTION)["status"] == "answered"
    assert "xyzzy" not in server.log.read_text()


def test_a_limit_lifts_after_a_minute():
    now = [0]
    limits, caller = Limits(1, 1, clock=lambda: now[0]), Caller("s", None)
    limits.count(caller, "messages")
    now[0] = 59
    with pytest.raises(DrkqgError, match="Too many"):
        limits.count(caller, "messages")
    now[0] = 61
    limits.count(caller, "messages")


def test_neither_one_visitor_nor_one_address_can_take_the_whole_queue():
    limits = Limits(100, queue_size=4 * PLACES_FOR_A_VISITOR)
    with ExitStack() as places:

        def join(session, address):
            places.enter_context(limits.place_in_queue(Caller(session, address)))

        for _ in range(PLACES_FOR_A_VISITOR):
            join("a", "203.0.113.7")
        with pytest.raises(DrkqgError, match="already have"):
            join("a", "203.0.113.7")
        for _ in range(PLACES_FOR_A_VISITOR):
            join("b", "203.0.113.7")
        with pytest.raises(DrkqgError, match="busy"):
            join("c", "203.0.113.7")
        join("c", "203.0.113.8")
    with limits.place_in_queue(Caller("a", "203.0.113.7")):
        pass


def test_an_address_is_a_subscriber():
    assert address_of("2001:db8::1") == address_of("2001:db8::2") != address_of("2001:db8:0:1::1")
    assert address_of("::ffff:203.0.113.7") == "203.0.113.7"
    assert address_of("127.0.0.1") is None
