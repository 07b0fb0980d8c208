"""Makes dialogues harder, so that the query module copies names instead of recalling them."""

import random
import re
from collections.abc import Sequence

from drkqg.dialogue import Turn
from drkqg.text import STOP_WORDS

_NAME = re.compile(r"\b[A-Z][a-z]{3,}\b")
_LONG_WORD = re.compile(r"\b[a-z]{5,}\b")


def names_in(text: str) -> list[str]:
    return [name for name in _NAME.findall(text) if name.lower() not in STOP_WORDS]


def invent_name(names: Sequence[str], rng: random.Random) -> str:
    """The front of one name and the back of another: plausible, and new to the backbone."""
    front, back = rng.choice(names), rng.choice(names)
    return front[: rng.randint(3, 4)] + back[-rng.randint(2, 4) :].lower()


def swap_name(turns: Sequence[Turn], new: str, rng: random.Random) -> list[Turn]:
    """Replaces one name of the last turn's query throughout the dialogue."""
    said = " ".join([turns[-1].user, *(f"{turn.user} {turn.response}" for turn in turns[:-1])]).lower()
    names = [name for name in names_in(turns[-1].query or "") if re.search(rf"\b{name.lower()}\b", said)]
    if not names:
        return list(turns)
    old = re.compile(rf"\b{rng.choice(names)}(?=s?\b)", re.IGNORECASE)

    def swap(text: str | None) -> str | None:
        return text and old.sub(lambda found: new if found[0][0].isupper() else new.lower(), text)

    return [
        turn.model_copy(update={field: swap(getattr(turn, field)) for field in ("user", "query", "response")})
        for turn in turns
    ]


def mistype(message: str, query: str, rng: random.Random) -> str:
    """Lower case, with a letter dropped or two swapped. Names are spared: nothing says how to mend them."""
    message = message.lower()
    names = {name.lower() for name in names_in(query)}
    if spots := [word for word in _LONG_WORD.finditer(message) if word[0] not in names]:
        word = rng.choice(spots)
        at = rng.randrange(word.start() + 1, word.end() - 1)
        return message[:at] + message[at + 1] + rng.choice(["", message[at]]) + message[at + 2 :]
    return message
