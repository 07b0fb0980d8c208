"""What the page and its server cost: python -m benchmarks.page --source S"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import psutil
import typer
from gradio_client import Client
from gradio_client.exceptions import AppError

from benchmarks.driver import Server, chromium, visit
from drkqg import Pipeline, Turn

MESSAGES = (
    "Tell me about Albert Einstein",
    "where was he born?",
    "thanks",
    "How tall is Mount Everest?",
    "who first climbed it?",
    "Who wrote Pride and Prejudice?",
    "when did she die?",
    "What is photosynthesis?",
)
VISITORS = 8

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


def messages(count: int) -> Iterator[str]:
    return islice(cycle(MESSAGES), count)


def help_ms() -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "drkqg", "--help"], check=True, capture_output=True)
    return 1000 * (time.perf_counter() - started)


def first_sentences_in_python(pipeline: Pipeline, count: int) -> list[float]:
    history: list[Turn] = []
    waits = []
    for message in messages(count):
        started = time.perf_counter()
        stages = [(turn, time.perf_counter()) for turn in pipeline.stream(message, history)]
        waits.append(1000 * (next(at for turn, at in stages if turn.response) - started))
        history.append(stages[-1][0])
    return waits


def first_sentences_in_browser(server: Server, count: int) -> list[float]:
    with chromium() as browser:
        page = visit(browser.new_page(), server.url)
        page.evaluate(STOPWATCH)
        for number, message in enumerate(messages(count), 1):
            page.locator("#message textarea").fill(message)
            page.keyboard.press("Enter")
            page.wait_for_function(f"document.querySelectorAll('.turn.done').length == {number}", polling=250)
        page.wait_for_function(f"waits.length == {count}")
        return page.evaluate("waits")


def converse(server: Server, count: int) -> int:
    """One visitor's conversation through the API. Returns how many turns failed."""
    errors = 0
    with closing(Client(server.url, verbose=False, analytics_enabled=False)) as client:
        for message in messages(count):
            try:
                errors += client.predict(message, api_name="/chat")["status"] == "source_error"
            except AppError:
                errors += 1
    return errors


def throughput(server: Server, visitors: int, count: int) -> str:
    started = time.perf_counter()
    with ThreadPoolExecutor(visitors) as pool:
        errors = sum(pool.map(converse, [server] * visitors, [count] * visitors))
    return f"{visitors * count / (time.perf_counter() - started):.2f} turns a second, {errors} errors"


def megabytes(server: Server) -> float:
    return psutil.Process(server.process.pid).memory_info().rss / 1e6


def main(
    source: str = "sample",
    model: str | None = typer.Option(None, help="The default is bundled."),
    turns: int = typer.Option(16, help="In each timed conversation."),
    memory_turns: int = typer.Option(200, help="In the conversation over which memory is watched."),
) -> None:
    print(f"drkqg --help: {median(help_ms() for _ in range(5)):.0f} ms")
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), "--source", source, *(["--model", model] if model else []), echo=False)
        with server:  # The first start fills the caches.
            converse(server, 1)
        started = time.perf_counter()
        with server:
            converse(server, 1)
            print(f"Second start to first answer: {time.perf_counter() - started:.1f} s")

            # Each side has held the conversation once before it is timed, so that their caches are alike.
            pipeline = Pipeline(source, model, data_dir=server.data_dir)
            first_sentences_in_python(pipeline, turns)
            python = first_sentences_in_python(pipeline, turns)
            converse(server, turns)
            browser = first_sentences_in_browser(server, turns)
            added = [page - plain for page, plain in zip(browser, python, strict=True)]
            print(f"First sentence, median: {median(python):.0f} ms in Python, {median(browser):.0f} ms in the browser")
            print(f"Added by the page: median {median(added):.0f} ms, most {max(added):.0f} ms")

            print(f"One visitor: {throughput(server, 1, turns)}")
            print(f"{VISITORS} visitors at once: {throughput(server, VISITORS, turns)}")
            before = megabytes(server)
            converse(server, memory_turns)
            print(f"Server memory over {memory_turns} more turns: {before:.0f} MB to {megabytes(server):.0f} MB")


if __name__ == "__main__":
    typer.run(main)
