"""Runs the real app and drives it in a real browser, for the benchmarks and the tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from playwright.sync_api import Browser, Page, expect, sync_playwright

APP = Path(__file__).parent.parent / "app.py"
FAST_CACHE = APP.parent / "drkqg-data" / "fast"  # The graphs are slow to make, so all runs share those of `make run`.
START_SECONDS = 600  # A first start downloads the models.
WAIT_MS = 60_000

expect.set_options(timeout=WAIT_MS)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def share_fast_cache(data_dir: Path) -> None:
    FAST_CACHE.mkdir(parents=True, exist_ok=True)
    data_dir.mkdir(parents=True, exist_ok=True)
    if not (data_dir / "fast").exists():
        (data_dir / "fast").symlink_to(FAST_CACHE)


class Server:
    """`python app.py` in a process of its own: echo on the sample collection, unless the flags say otherwise."""

    def __init__(
        self,
        folder: Path,
        *flags: object,
        env: Mapping[str, str] | None = None,
        echo: bool = True,
        command: Sequence[object] = (sys.executable, APP),
        cwd: Path | None = None,
    ) -> None:
        self._command, self._cwd = [str(word) for word in command], cwd
        given = [str(flag) for flag in flags]
        defaults = {"--source": "sample", "--data-dir": folder / "data", "--port": free_port()}
        if echo:
            defaults["--model"] = "echo"
        self.flags = given + [str(word) for pair in defaults.items() if pair[0] not in given for word in pair]
        self.port = int(self.flags[self.flags.index("--port") + 1])
        self.data_dir = Path(self.flags[self.flags.index("--data-dir") + 1])
        self.url = f"http://127.0.0.1:{self.port}/"
        self.log = folder / "server.log"
        self._env = {name: value for name, value in os.environ.items() if not name.startswith("DRKQG_")}
        self._env.update(env or {})
        if "--data-dir" not in given:
            share_fast_cache(self.data_dir)

    def start(self) -> Self:
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*self._command, *self.flags], stdout=log, stderr=log, env=self._env, cwd=self._cwd
            )
        deadline = time.monotonic() + START_SECONDS
        while b"DRKQG is running" not in self.log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"The app did not start:\n{self.log.read_text()}")
            time.sleep(0.02)
        return self

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *error: object) -> None:
        self.stop()


@contextmanager
def chromium() -> Iterator[Browser]:
    """The chromium on PATH, able to reach this machine only."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        raise FileNotFoundError("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )


def visit(page: Page, url: str) -> Page:
    """Open the chat and wait until the visitor's conversation is there."""
    page.set_default_timeout(WAIT_MS)
    page.goto(url)
    page.locator("#transcript .log").wait_for()
    return page


def send(page: Page, message: str) -> None:
    page.locator("#message textarea").fill(message)
    page.locator("#message textarea").press("Enter")


def press(page: Page, button: str) -> None:
    page.get_by_role("button", name=button, exact=True).click()


def upload(page: Page, name: str, content: bytes) -> None:
    page.locator("#sources input[type=file]").set_input_files({"name": name, "mimeType": "", "buffer": content})


def say(page: Page, message: str) -> None:
    """Send a message and wait for the whole reply."""
    finished = page.locator("#transcript .turn.done")
    before = finished.count()
    send(page, message)
    expect(finished).to_have_count(before + 1)
