"""The page over sources that stall, fail and recover, and over a visitor's own document."""

import gc
import threading
import time
import weakref

import pytest
from playwright.sync_api import expect

from benchmarks.driver import free_port, press, say, send, upload, visit
from drkqg import Passage, Pipeline, SourceError
from drkqg.retrieval.retriever import FallingBack
from drkqg.retrieval.upload import open_upload
from drkqg.retrieval.upload_reader import MAX_UPLOAD_BYTES, UPLOAD_LIMITS
from drkqg.settings import Settings
from drkqg.ui.server import start

NOTES = b"The key to the boathouse is under the blue flowerpot."
QUESTION = "Where is the key to the boathouse?"


class Timetable:
    name = "timetable"

    def __init__(self):
        self.down = False
        self.may_answer = threading.Event()
        self.may_answer.set()

    def search(self, query):
        self.may_answer.wait()
        if self.down:
            raise SourceError("The timetable is being repainted.")
        return [Passage(title="Ferry", text="The ferry leaves at nine.", url="https://example.org/f", licence="CC0")]


@pytest.fixture
def timetable():
    source = Timetable()
    yield source
    source.may_answer.set()


@pytest.fixture
def pipeline(timetable, tmp_path):
    return Pipeline(["sample", timetable], "echo", data_dir=tmp_path)


@pytest.fixture
def url(pipeline, tmp_path, monkeypatch):
    """The app in this process, where a test can reach its sources."""
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "served"))
    settings = Settings(data_dir=tmp_path, port=free_port())
    blocks = start(pipeline, settings, logins=[])
    yield blocks.local_url
    blocks.close(verbose=False)


@pytest.fixture
def page(url, new_page):
    page = visit(new_page(), url)
    yield page
    page.close()


def test_the_query_shows_during_the_search_and_stop_ends_the_turn(page, timetable):
    timetable.may_answer.clear()
    send(page, "When does the ferry leave?")
    expect(page.locator("#query .query")).to_have_text("When does the ferry leave?")
    expect(page.locator(".turn.busy .note")).to_have_text("Searching")
    press(page, "Stop")
    expect(page.locator(".turn.ended .note")).to_have_text("Stopped.")
    timetable.may_answer.set()
    page.reload()
    expect(page.locator(".turn.ended .said")).to_have_text("When does the ferry leave?")
    expect(page.locator(".reply")).to_have_count(0)

    press(page, "Retry")
    expect(page.locator(".turn.done .reply")).to_contain_text("nine")
    expect(page.locator(".turn")).to_have_count(1)
    expect(page.get_by_role("link", name="Ferry")).to_have_attribute("href", "https://example.org/f")
    expect(page.locator(".passage").first).to_contain_text("timetable · CC0")


def test_a_new_message_need_not_wait_for_a_stopped_one(page, timetable):
    timetable.may_answer.clear()
    send(page, "When does the ferry leave?")
    expect(page.locator(".turn.busy .note")).to_have_text("Searching")
    press(page, "Stop")
    expect(page.locator(".turn.ended")).to_be_visible()
    send(page, "Marie Curie")
    expect(page.locator(".turn.busy .said")).to_have_text("Marie Curie")
    timetable.may_answer.set()
    expect(page.locator(".turn.done .reply")).to_contain_text("Curie")
    expect(page.locator(".said")).to_have_text(["Marie Curie"])


def test_a_failed_source_is_named_and_can_be_switched_off(page, timetable):
    timetable.down = True
    say(page, "Marie Curie")
    expect(page.locator(".reply")).to_contain_text("Curie")
    expect(page.locator(".failure")).to_have_text("timetable failed. The timetable is being repainted.")

    page.get_by_role("checkbox", name="timetable").uncheck()
    say(page, "Mount Everest")
    expect(page.locator(".failure")).to_have_count(0)
    page.reload()
    expect(page.locator(".turn")).to_have_count(2)
    expect(page.get_by_role("checkbox", name="timetable")).not_to_be_checked()
    page.get_by_role("checkbox", name="sample").uncheck()
    expect(page.locator("#sources")).to_contain_text("No source is ticked")


def test_a_banner_shows_while_the_sample_stands_in(page, pipeline, timetable, monkeypatch):
    monkeypatch.setattr("drkqg.retrieval.retriever.REST_SECONDS", 0)
    pipeline.retriever = FallingBack(timetable)
    timetable.down = True
    say(page, "Marie Curie")
    expect(page.locator(".reply")).to_contain_text("Curie")
    expect(page.locator("#banner")).to_contain_text("Moon")
    timetable.down = False
    say(page, "When does the ferry leave?")
    expect(page.locator("#banner")).to_be_hidden()


def test_a_bug_costs_one_turn_and_logs_no_message(page, pipeline, monkeypatch, caplog):
    say(page, "Marie Curie")
    message = "Mount Everest"
    with monkeypatch.context() as patch:
        patch.setattr(pipeline.model, "write_query", lambda message, *_, **__: {}[message])
        send(page, message)
        expect(page.locator(".turn.ended .note")).to_contain_text("KeyError")
    press(page, "Retry")
    expect(page.locator(".turn.done .said")).to_have_text(["Marie Curie", message])
    assert "KeyError" in caplog.text
    assert message not in caplog.text


def test_an_upload_is_private_and_deleted_when_its_visitor_leaves(page, new_page, url, tmp_path, monkeypatch):
    documents, may_read = weakref.WeakSet(), threading.Event()

    def open_and_watch(path):
        may_read.wait(60)
        documents.add(document := open_upload(path))
        return document

    monkeypatch.setattr("drkqg.ui.chat_page.open_upload", open_and_watch)
    expect(page.locator("#document")).to_contain_text(UPLOAD_LIMITS)
    upload(page, "notes.txt", NOTES)
    expect(page.locator(".document")).to_have_text("Reading notes.txt…")
    may_read.set()
    expect(page.locator(".document")).to_have_text("notes.txt Remove")
    page.reload()
    expect(page.locator(".document")).to_contain_text("notes.txt")
    say(page, QUESTION)
    expect(page.locator(".reply")).to_contain_text("flowerpot")
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"flowerpot" in file.read_bytes()]

    other = visit(new_page(), url)
    say(other, QUESTION)
    assert "flowerpot" not in other.content()
    other.close()

    assert len(documents) == 1
    monkeypatch.setattr("drkqg.ui.visitors.RELOAD_SECONDS", 0)
    page.close()
    give_up = time.monotonic() + 60
    while documents and time.monotonic() < give_up:
        time.sleep(0.5)
        gc.collect()
    assert not documents


def test_a_dropped_document_outlasts_refused_ones_until_it_is_removed(page):
    page.evaluate(
        """(text) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], "notes.txt"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        }""",
        NOTES.decode(),
    )
    expect(page.locator(".document")).to_have_text("notes.txt Remove")
    upload(page, "photo.png", b"PNG")
    expect(page.locator("#document .failure")).to_contain_text("photo.png cannot be uploaded")
    upload(page, "large.txt", b"a" * (MAX_UPLOAD_BYTES + 1))
    expect(page.locator(".toast-body", has_text="large.txt")).to_be_attached()
    say(page, QUESTION)
    expect(page.locator(".reply")).to_contain_text("flowerpot")

    press(page, "Remove")
    expect(page.locator(".document")).to_have_count(0)
    say(page, QUESTION)
    expect(page.locator("#knowledge")).not_to_contain_text("flowerpot")
