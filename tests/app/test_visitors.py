from types import SimpleNamespace

import pytest

from drkqg.dialogue import Turn
from drkqg.errors import DrkqgError
from drkqg.ui.visitors import (
    IDLE_SECONDS,
    MAX_TURNS,
    MAX_UPLOADS,
    MAX_VISITORS,
    RELOAD_SECONDS,
    Upload,
    Visitor,
    Visitors,
)

SECRET = "a" * 32
UPLOAD = Upload("notes.txt", document=None)


def session(name):
    return SimpleNamespace(session_hash=name)


@pytest.fixture
def world():
    world = SimpleNamespace(now=0.0, forgotten=[])
    world.visitors = Visitors(world.forgotten.append, clock=lambda: world.now)

    def wait(seconds):
        world.now += seconds
        world.visitors.sweep()

    world.wait = wait
    return world


def test_only_the_same_secret_leads_to_the_same_visitor(world):
    visitor = world.visitors.arrive(session("first"), SECRET)
    assert world.visitors.arrive(session("reloaded"), SECRET) is visitor
    assert world.visitors.of(session("reloaded")) is visitor
    assert world.visitors.arrive(session("other"), "b" * 32) is not visitor
    assert world.visitors.of(session(SECRET)) is not visitor
    assert world.visitors.arrive(session("x"), "") is not world.visitors.arrive(session("y"), "")
    assert world.visitors.of(session(None)) is not world.visitors.of(session(None))


def test_an_idle_visitor_is_forgotten_and_an_active_one_is_not(world):
    idle, _ = world.visitors.of(session("idle")).add(Turn(user="hello"))
    active, _ = world.visitors.of(session("active")).add(Turn(user="hello"))
    world.wait(IDLE_SECONDS - 1)
    visitor = world.visitors.of(session("active"))
    world.wait(2)
    assert world.forgotten == ["idle"]
    assert world.visitors.holding(active.id) is visitor
    with pytest.raises(DrkqgError):
        world.visitors.holding(idle.id)


def test_passers_by_make_way_before_anyone_with_a_conversation(world):
    world.visitors.of(session("talker")).add(Turn(user="hello"))
    for number in range(MAX_VISITORS + 1):
        world.visitors.of(session(f"passer {number}"))
    assert world.forgotten == ["passer 0", "passer 1"]


def test_an_upload_survives_a_reload_but_not_leaving(world):
    visitor = world.visitors.arrive(session("first"), SECRET)
    world.visitors.keep_upload(visitor, UPLOAD)
    world.visitors.leave(session("first"))
    world.wait(1)
    world.visitors.arrive(session("reloaded"), SECRET)
    world.wait(10 * RELOAD_SECONDS)
    assert visitor.upload is UPLOAD
    world.visitors.leave(session("reloaded"))
    world.wait(RELOAD_SECONDS + 1)
    assert visitor.upload is None


def test_uploads_are_bounded_but_one_can_always_be_replaced(world):
    for number in range(MAX_UPLOADS):
        world.visitors.keep_upload(world.visitors.of(session(f"s{number}")), UPLOAD)
    world.visitors.keep_upload(world.visitors.of(session("s0")), UPLOAD)
    with pytest.raises(DrkqgError, match="try again later"):
        world.visitors.keep_upload(world.visitors.of(session("one more")), UPLOAD)


def test_a_long_conversation_keeps_its_latest_turns_and_their_numbers():
    visitor = Visitor()
    numbers = [visitor.add(Turn(user=str(number)))[1] for number in range(MAX_TURNS + 5)]
    assert numbers == list(range(MAX_TURNS + 5))
    assert [turn.user for turn in visitor.turns] == [str(number) for number in numbers[5:]]


@pytest.mark.parametrize("interrupt", [Visitor.stop, Visitor.undo, lambda visitor: visitor.replace([])])
def test_an_interrupted_answer_never_becomes_history(interrupt):
    visitor = Visitor()
    draft = visitor.begin("hello", 0)
    with pytest.raises(DrkqgError, match="on its way"):
        visitor.begin("hello again", 0)
    interrupt(visitor)
    visitor.finish(draft)
    assert visitor.turns == []
    assert not visitor.busy
