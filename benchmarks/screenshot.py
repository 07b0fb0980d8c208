"""Remakes the screenshots and the animation in assets/ from the bundled model: python -m benchmarks.screenshot"""

import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page

from benchmarks.driver import APP, Server, chromium, press, say, visit

ASSETS = APP.parent / "assets"
MESSAGES = ("Tell me about Marie Curie", "Where was she born?", "And who did she marry?")
STUDY = 'topics = ["A scientist whose life you would like to know better"]'


def chat(page: Page, url: str) -> None:
    visit(page, url)
    for message in MESSAGES:
        say(page, message)
    page.get_by_role("button", name="Save rating").wait_for()


def study(page: Page, url: str) -> None:
    page.goto(url + "study")
    press(page, "I agree, start")
    for position, keys in enumerate(("1111\n", "11")):
        page.get_by_label("Message").fill(MESSAGES[position])
        press(page, "Send")
        page.locator(f"[data-step='rate 0 {position}']").wait_for()
        page.keyboard.type(keys)


def animate(page: Page, url: str) -> None:
    """The page is real, but the pace is a reader's: each frame is held for a set time."""
    frames: list[Image.Image] = []
    milliseconds = []

    def hold(duration: int) -> None:
        frames.append(Image.open(io.BytesIO(page.screenshot(animations="disabled"))).convert("RGB"))
        milliseconds.append(duration)

    visit(page, url)
    hold(1200)
    for message in MESSAGES:
        words = message.split()
        for typed in range(1, len(words) + 1):
            page.locator("#message textarea").fill(" ".join(words[:typed]))
            hold(180)
        say(page, message)
        page.get_by_role("button", name="Save rating").wait_for()
        hold(3500)
    palette = frames[-1].quantize(255)  # One for all, so that only changes are stored.
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(ASSETS / "conversation.gif", save_all=True, append_images=rest, duration=milliseconds, loop=0)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "study.toml").write_text(STUDY)
        with Server(folder, "--study", folder / "study.toml", echo=False) as server, chromium() as browser:
            for file, scene, height in (("screenshot.png", chat, 800), ("study.png", study, 880)):
                page = browser.new_page(viewport={"width": 1280, "height": height}, device_scale_factor=1.5)
                scene(page, server.url)
                page.screenshot(path=ASSETS / file, animations="disabled")
            animate(browser.new_page(viewport={"width": 1100, "height": 790}), server.url)


if __name__ == "__main__":
    main()
