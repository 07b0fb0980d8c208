"""The few things that the bot says in fixed words, where a model's own could be untrue."""

import re
from collections.abc import Mapping, Sequence

from drkqg.dialogue import Passage, Turn
from drkqg.text import is_chinese

_NOT_FOUND = (
    "I couldn't find that in my sources.",
    "I didn't find an answer to that one.",
    "Nothing I found answers that, I'm afraid.",
)
_CARRY_ON = (
    "I'm listening. What would you like to know?",
    "Name any subject, and I'll look it up.",
    "Is there something I can look up for you?",
)
_NOT_FOUND_IN_CHINESE = "我在资料里没有找到答案。"
_CARRY_ON_IN_CHINESE = "我在听。你想了解什么？"
NO_HUMAN_LIFE = "I'm a program, so I have no life of my own, but I'm glad to look things up for you."

_HUMAN_LIFE = re.compile(
    r"\bmy (?:own )?(?:wife|husband|partner|kids?|child|son|daughter|m[ou]m|mother|dad|father|parents|brother|sister"
    r"|family|friends?|dog|cat|house|home|car|boss|birthday|favou?rite)\b"
    r"|\bI(?:'ve| have| also| just| once)* (?:ate|eat|eaten|drink|drank|went|visited|been to|grew up|live[d]? in|slept"
    r"|was born|watched|played|used to|own|got married)\b"
    r"|\bI(?:'m| am) (?:a human|human|a person|a man|a woman|married|\w+ years old|a (?:big |huge )?fan)\b",
    re.IGNORECASE,
)


def claims_human_life(sentence: str) -> bool:
    return _HUMAN_LIFE.search(sentence) is not None


def not_found(message: str, knowledge: Sequence[Passage], history: Sequence[Turn]) -> str:
    if is_chinese(message):
        return _NOT_FOUND_IN_CHINESE
    apology = _NOT_FOUND[sum(turn.status == "not_found" for turn in history) % len(_NOT_FOUND)]
    return f"{apology} The closest article is “{knowledge[0].title}”." if knowledge and knowledge[0].title else apology


def source_error(failures: Mapping[str, str]) -> str:
    return " ".join(["I couldn't search for that.", *failures.values()])


def carry_on(message: str, history: Sequence[Turn]) -> str:
    if is_chinese(message):
        return _CARRY_ON_IN_CHINESE
    return _CARRY_ON[sum(turn.response in _CARRY_ON for turn in history) % len(_CARRY_ON)]
