"""What the page and its server cost: python -m benchmarks.page DIALOGUES --source S"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Annotated

import psutil
import typer
from fpdf import FPDF
from gradio_client import Client
from gradio_client.exceptions import AppError
from playwright.sync_api import Browser, Page

from benchmarks.driver import Server, chromium, send, upload, visit
from drkqg import Pipeline, Turn
from drkqg.dialogue_file import read_dialogues
from drkqg.retrieval.upload_reader import MAX_UPLOAD_PAGES
from drkqg.study import shares
from drkqg.study.store import Store

VISITORS = 8
LONG_CONVERSATION = 200

# Timed inside the page: from the Enter key to the frame that first shows words of the new reply.
STOPWATCH = """() => {
    window.waits = [];
    let started, before;
    const replies = () => document.querySelectorAll("#transcript .reply").length;
    addEventListener("keydown", (event) => {
        if (event.key === "Enter") [started, before] = [event.timeStamp, replies()];
    }, true);
    new MutationObserver(() => {
        if (replies() > before) {
            before = Infinity;
            requestAnimationFrame(() => waits.push(performance.now() - started));
        }
    }).observe(document.querySelector("#transcript"), { childList: true, subtree: true });
}"""


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def converse(server: Server, messages: Sequence[str]) -> Iterator[bool]:
    """One visitor's conversation through the API: whether each turn failed."""
    with closing(Client(server.url, verbose=False, analytics_enabled=False)) as client:
        for message in messages:
            try:
                yield client.predict(message, api_name="/chat")["status"] == "source_error"
            except AppError:
                yield True


def throughput(server: Server, visitors: int, messages: Sequence[str]) -> str:
    started = time.perf_counter()
    with ThreadPoolExecutor(visitors) as pool:
        errors = sum(pool.map(sum, [converse(server, messages) for _ in range(visitors)]))
    return f"{visitors * len(messages) / (time.perf_counter() - started):.2f} turns a second, {errors} errors"


def memory(server: Server, messages: Sequence[str]) -> str:
    process = psutil.Process(server.process.pid)
    megabytes = [process.memory_info().rss / 1e6 for _ in converse(server, messages)]
    fifths = ", ".join(f"{megabytes[(len(megabytes) - 1) * fifth // 5]:.0f}" for fifth in range(6))
    return f"{fifths} MB from first to last, and {max(megabytes):.0f} MB at most"


def waits_in_python(pipeline: Pipeline, history: list[Turn], messages: Sequence[str]) -> list[float]:
    """Milliseconds to each reply's first sentence. The turns are added to `history`."""
    waits = []
    for message in messages:
        started = time.perf_counter()
        stages = [(turn, time.perf_counter()) for turn in pipeline.stream(message, history)]
        waits.append(1000 * (next(at for turn, at in stages if turn.response) - started))
        history.append(stages[-1][0])
    return waits


def waits_in_browser(page: Page, earlier: int, messages: Sequence[str]) -> list[float]:
    def wait_for_turns(count: int) -> None:
        page.wait_for_function(f"document.querySelectorAll('.turn.done').length == {count}", polling=250)
        page.wait_for_timeout(300)  # Nobody types the next message before the page has finished drawing.

    wait_for_turns(earlier)
    page.evaluate(STOPWATCH)
    for count, message in enumerate(messages, earlier + 1):
        send(page, message)
        wait_for_turns(count)
    return page.evaluate("waits")


def first_sentence(pipeline: Pipeline, page: Page, history: Sequence[Turn], messages: Sequence[str]) -> str:
    """The page already holds `history`, so both sides answer the same turns."""
    python = waits_in_python(pipeline, list(history), messages)
    browser = waits_in_browser(page, len(history), messages)
    page.close()
    added = [shown - plain for shown, plain in zip(browser, python, strict=True)]
    return (
        f"median {median(python):.0f} ms in Python and {median(browser):.0f} ms in the browser; "
        f"the page adds {median(added):.0f} ms, and {max(added):.0f} ms at most"
    )


def long_pdf(text: str) -> bytes:
    pdf = FPDF()
    pdf.set_font("helvetica", size=10)
    for number in range(MAX_UPLOAD_PAGES):
        pdf.add_page()
        for line in range(30):
            pdf.text(10, 10 + 6 * line, f"{text} This is line {line} of page {number}.")
    return bytes(pdf.output())


def time_pages(browser: Browser, server: Server, pipeline: Pipeline, messages: Sequence[str]) -> None:
    page = browser.new_page()
    print(f"Opening the page: {seconds(lambda: visit(page, server.url)):.2f} s")
    held: list[Turn] = []
    waits_in_python(pipeline, held, messages)  # The server has held this conversation too, so their caches are alike.
    print(f"First sentence: {first_sentence(pipeline, page, [], messages)}")

    history = list(islice(cycle(held), LONG_CONVERSATION))
    store = Store(server.data_dir)
    long, short = (shares.token_of(shares.share(store, turns)) for turns in (history, held))
    page = visit(browser.new_page(), f"{server.url}?continue={long}")
    print(f"First sentence after {LONG_CONVERSATION} turns: {first_sentence(pipeline, page, history, messages)}")

    page, link = browser.new_page(), f"{server.url}shared?link={short}"
    opening = seconds(lambda: page.goto(link)) + seconds(page.locator(".in-full").first.wait_for)
    print(f"Opening a shared link of {len(held)} turns: {opening:.2f} s")

    pdf, ready = long_pdf("The ferry leaves the harbour at nine, and is back by noon."), page.get_by_text("Remove")
    visit(page, server.url)
    reading = seconds(lambda: upload(page, "long.pdf", pdf)) + seconds(ready.wait_for)
    print(f"Uploading a PDF of {MAX_UPLOAD_PAGES} pages: {reading:.2f} s")


def main(
    file: Annotated[Path, typer.Argument(help="A dialogue file, whose messages are sent in order.")],
    source: Annotated[str, typer.Option()],
    model: Annotated[str | None, typer.Option(help="The default is bundled.")] = None,
    turns: Annotated[int, typer.Option(help="In each timed conversation.")] = 24,
    memory_turns: Annotated[int, typer.Option(help="In the conversation over which memory is watched.")] = 1000,
) -> None:
    said = [turn.user for dialogue in read_dialogues(file) for turn in dialogue.turns if turn.user]
    messages = said[:turns]
    command = [sys.executable, "-m", "drkqg", "--help"]
    helps = [seconds(lambda: subprocess.run(command, check=True, capture_output=True)) for _ in range(5)]
    print(f"drkqg --help: {median(helps):.2f} s")

    with tempfile.TemporaryDirectory() as folder:
        flags = ["--source", source, "--data-dir", Path(folder, "data")]  # Empty, so that the first start is a first.
        server = Server(Path(folder), *flags, *(["--model", model] if model else []), echo=False)
        for start in ("First", "Second"):
            started = time.perf_counter()
            with server:
                failed = any(converse(server, messages[:1]))
                print(f"{start} start to first answer: {time.perf_counter() - started:.1f} s{', failed' * failed}")

        with server:
            list(converse(server, messages))
            print(f"One visitor: {throughput(server, 1, messages)}")
            print(f"{VISITORS} visitors at once: {throughput(server, VISITORS, messages)}")
            with chromium() as browser:
                time_pages(browser, server, Pipeline(source, model, data_dir=server.data_dir), messages)
            print(f"Memory over {memory_turns:,} more turns: {memory(server, list(islice(cycle(said), memory_turns)))}")


if __name__ == "__main__":
    typer.run(main)
