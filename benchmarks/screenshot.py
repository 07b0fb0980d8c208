"""Remakes assets/screenshot.png from the bundled model: python -m benchmarks.screenshot"""

import tempfile
from pathlib import Path

from benchmarks.driver import APP, Server, chromium, say, visit

MESSAGES = ("Tell me about Marie Curie", "Where was she born?", "And who did she marry?")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), echo=False) as server, chromium() as browser:
        page = visit(browser.new_page(viewport={"width": 1280, "height": 800}, device_scale_factor=1.5), server.url)
        for message in MESSAGES:
            say(page, message)
        page.screenshot(path=APP.parent / "assets" / "screenshot.png", animations="disabled")


if __name__ == "__main__":
    main()
