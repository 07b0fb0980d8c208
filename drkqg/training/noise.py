"""Makes dialogues harder, so that a module copies names instead of recalling them."""

import random
import re
from collections.abc import Sequence

from drkqg.dialogue import Passage, Turn
from drkqg.text import STOP_WORDS

_NAME = re.compile(r"\b[A-Z][a-z]{3,}\b")
_YEAR = re.compile(r"\b1\d{3}\b")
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
    return _replace(turns, rng.choice(names), new) if names else list(turns)


def swap_fact(turns: Sequence[Turn], name: str, rng: random.Random) -> list[Turn]:
    """Replaces one name or year that the last turn's reply takes from its knowledge, there and throughout."""
    *_, turn = turns
    reply = turn.response or " ".join(turn.answers[:1])
    read = " ".join(passage.text for passage in turn.knowledge)
    # A word that is also met in lower case is no name.
    facts = [name for name in names_in(reply) if name in read and name.lower() not in read + reply]
    if not (facts := facts + _YEAR.findall(reply)):
        return list(turns)
    old = rng.choice(facts)
    return _replace(turns, old, str(int(old) + rng.choice([-2, -1, 1, 2])) if old.isdigit() else name)


def _replace(turns: Sequence[Turn], old: str, new: str) -> list[Turn]:
    pattern = re.compile(rf"\b{old}(?=s?\b)", re.IGNORECASE)

    def swap(text: str) -> str:
        return pattern.sub(lambda found: new if found[0][0].isupper() else new.lower(), text)

    return [
        turn.model_copy(
            update={field: swap(text) for field in ("user", "query", "response") if (text := getattr(turn, field))}
            | {"answers": list(map(swap, turn.answers))}
            | {"knowledge": [Passage(title=swap(p.title), text=swap(p.text)) for p in turn.knowledge]}
        )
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
