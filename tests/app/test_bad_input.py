"""What is too large is refused within two seconds, by a server with capped memory. Odd text raises no bug."""

import json
import os
import resource
import time
import zipfile
import zlib
from contextlib import contextmanager, suppress
from html import escape

import pypdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.driver import Server, say, send, share_fast_cache, visit
from benchmarks.plain_client import PlainClient, RefusedError
from drkqg import DrkqgError, Pipeline
from drkqg.retrieval.bm25 import in_memory
from drkqg.retrieval.upload import open_upload
from drkqg.retrieval.upload_reader import read_upload
from drkqg.ui.server import delete_strays
from tests.retrieval.articles import write_pdf

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
SEEDED = settings(derandomize=True, deadline=None, database=None)
PIECES = st.sampled_from(["Moon", " ", "\n", ". ", "<p>", "<tr><td>", "== ", "# ", "?", '"', "\\", "\0", "</s>"])
UNICODE = st.lists(st.text(st.characters(), max_size=12) | PIECES, max_size=12).map("".join)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        if hasattr(resource, "prlimit"):
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
        yield server
        assert PlainClient(server.url).api("chat", "the Moon")["status"] == "answered"
    assert "Traceback" not in server.log.read_text()


@pytest.fixture(scope="module")
def client(server):
    return PlainClient(server.url)


@contextmanager
def within_two_seconds():
    started = time.monotonic()
    yield
    assert time.monotonic() - started < 2


def test_a_10_mb_message_is_refused(client):
    with within_two_seconds(), pytest.raises(RefusedError, match="2,000 characters"):
        client.api("chat", "a" * 10_000_000)


def test_a_huge_message_on_the_page_is_refused_in_words(server, new_page):
    page = visit(new_page(), server.url)
    send(page, "a" * 600_000)
    assert "2,000" in page.locator(".toast-body").inner_text()
    say(page, "the Moon")


def test_a_body_of_unannounced_length_is_refused(client):
    with within_two_seconds():
        assert client.http.post("gradio_api/queue/join", content=iter([b" " * 10**5] * 100)).status_code == 413


def test_an_oversized_upload_is_refused_and_leaves_no_file(client, server):
    with within_two_seconds():
        refusal = client.upload("large.txt", b"a" * 50_000_000)
    assert refusal.status_code == 413
    assert "10 MB" in refusal.text
    assert not [file for file in (server.data_dir / "tmp").rglob("*") if file.is_file()]


@pytest.mark.parametrize("depth", [500, 200_000])
def test_a_deeply_nested_request_is_refused(client, depth):
    body = f'{{"data": {"[" * depth}{"]" * depth}}}'
    with within_two_seconds():
        refusal = client.http.post("gradio_api/call/chat", content=body, headers={"Content-Type": "application/json"})
    assert refusal.status_code == 400
    assert "recursion limit" in refusal.text


def word_bomb(path, paragraphs):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b"<w:p><w:r><w:t>a</w:t></w:r></w:p>" * paragraphs)


def pdf_bomb(path, words):
    writer, content = pypdf.PdfWriter(), pypdf.generic.StreamObject()
    content.set_data(zlib.compress(b"BT (a) Tj ET " * words))
    content[pypdf.generic.NameObject("/Filter")] = pypdf.generic.NameObject("/FlateDecode")
    writer.add_blank_page(100, 100).replace_contents(content)
    writer.write(path)


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("large.docx", lambda path: word_bomb(path, 3_000_000), "too large"),
        ("dense.docx", lambda path: word_bomb(path, 800_000), "too large"),
        ("large.pdf", lambda path: pdf_bomb(path, 8_000_000), "too large"),
        ("dense.pdf", lambda path: pdf_bomb(path, 2_000_000), "too large"),
        ("deep.jsonl", lambda path: path.write_text(f'{{"title": {"[" * 5_000_000}'), "recursion limit"),
    ],
)
def test_a_document_that_expands_or_nests_enormously_is_refused(client, tmp_path, name, write, cause):
    write(tmp_path / name)
    (path,) = client.upload(name, (tmp_path / name).read_bytes()).json()
    with within_two_seconds():
        drawn = client.outputs("_add_document", {"path": path, "meta": {"_type": "gradio.FileData"}})
    assert cause in str(drawn)


def test_a_parser_that_takes_too_long_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("drkqg.retrieval.upload.READING_SECONDS", 0.01)
    write_pdf(tmp_path / "slow.pdf", ["A page."])
    with pytest.raises(DrkqgError, match=r"slow\.pdf takes over"):
        open_upload(tmp_path / "slow.pdf")


@settings(SEEDED, max_examples=25)
@given(UNICODE)
def test_any_text_in_a_message_or_a_form_is_answered_or_refused_in_words(client, text):
    def says_why(refusal):
        return "went wrong" not in refusal

    try:
        turn = client.api("chat", text)
    except RefusedError as refusal:
        assert says_why(str(refusal))
        return
    assert turn["response"]
    chosen = dict.fromkeys(["knowledgeable", "factually_correct", "consistent", "engaging"], "1")
    assert says_why(client.submit("rating", turn=turn["turn_id"], comment=text, right_query=text, **chosen)["error"])
    assert says_why(client.submit("shared", action="open", link=text, key=text)["error"])
    assert client.submit("sharing", action="markdown")["download"]


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    share_fast_cache(folder := tmp_path_factory.mktemp("data"))
    return Pipeline("sample", data_dir=folder), []


@settings(SEEDED, max_examples=8)
@given(UNICODE)
def test_the_bundled_model_answers_or_refuses_any_text(bundled, text):
    pipeline, history = bundled
    with suppress(DrkqgError):
        history.append(pipeline.reply(text, history, force_search=len(history) % 2 == 0))
        assert history[-1].response


def write_word(path, text):
    run = f"<w:p><w:r><w:t>{escape(''.join(filter(str.isprintable, text)))}</w:t></w:r></w:p>"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{WORD}"><w:body>{run}</w:body></w:document>')


WRITERS = {
    **dict.fromkeys(
        [".txt", ".md", ".html", ".pdf"], lambda path, text: path.write_bytes(text.encode(errors="surrogatepass"))
    ),
    ".jsonl": lambda path, text: path.write_text(json.dumps({"title": text[:5], "text": text})),
    ".docx": write_word,
}


@pytest.mark.parametrize("suffix", WRITERS)
@settings(SEEDED, max_examples=25)
@given(text=UNICODE)
def test_a_file_of_any_text_is_indexed_or_refused_in_words(tmp_path_factory, suffix, text):
    WRITERS[suffix](path := tmp_path_factory.getbasetemp() / f"odd{suffix}", text)
    try:
        passages = read_upload(path)
    except DrkqgError as refusal:
        assert path.name in str(refusal)
        assert suffix == ".pdf" or "damaged" not in str(refusal)
    else:
        assert set(in_memory(path.name, passages).search(passages[0].text)) <= set(passages)


def test_what_a_broken_upload_left_behind_is_deleted_once_it_is_old(tmp_path):
    (tmp_path / "folder").mkdir()
    for name in ("folder/notes.txt", "broken", "arriving"):
        (tmp_path / name).write_text("private")
    for name in ("folder", "broken"):
        os.utime(tmp_path / name, (0, 0))
    delete_strays(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["arriving"]
