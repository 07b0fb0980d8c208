"""`drkqg chat`: the conversation in a terminal."""

import io
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from drkqg.errors import DrkqgError
from drkqg.settings import PIPELINE_FLAGS, Settings, takes

if TYPE_CHECKING:
    from drkqg.dialogue import Turn

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@takes(*PIPELINE_FLAGS)
def chat(settings: Settings) -> None:
    """Hold a conversation in the terminal."""
    pipeline = settings.open_pipeline()
    history: list[Turn] = []
    for message in _messages():
        try:
            turn = pipeline.reply(message, history)
        except DrkqgError as error:
            print(error, file=sys.stderr)
            continue
        history.append(turn)
        # A passage must not be able to send the terminal an escape sequence.
        print(*(_CONTROL_CHARACTERS.sub(" ", line) for line in _lines(turn)), "", sep="\n", flush=True)


def _messages() -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    prompt = "> " if sys.stdin.isatty() else ""
    if prompt:
        print("Ask a question. Ctrl-D leaves.", file=sys.stderr)
    while True:
        try:
            yield input(prompt)
        except EOFError:
            return


def _lines(turn: "Turn") -> Iterator[str]:
    yield turn.response or ""
    yield f"  query: {turn.query or 'no search needed'}"
    for number, passage in enumerate(turn.knowledge, 1):
        yield f"  [{number}] " + " · ".join(
            filter(None, [passage.title, passage.location, passage.url, passage.licence])
        )
    for source, cause in turn.failures.items():
        yield f"  {source} failed: {cause}"
    if turn.notice:
        yield f"  {turn.notice}"
