"""Kinds of English message that show in their wording, and that a small model tends to misjudge."""

import re

from drkqg.text import STOP_WORDS, words

LONGEST_TOPIC = 4  # In words.

_MORE = re.compile(r"(?:tell me )?more\b|what else\b|(?:go on|continue|anything else)\W*$", re.IGNORECASE)
_MORE_WORDS = frozenset(words("tell me more what else go on continue anything please"))
_GREETINGS = frozenset(words("hi hello hey hiya yo sup morning afternoon evening happy thanks test ok"))
_REQUEST = re.compile(r"(?:please )?(?:tell me about|explain|describe) (?!your|you\b|me\b)", re.IGNORECASE)
_CHOICE = re.compile(r"\b(?:[a-z]{3,}er|more|less|most|first|\w+est)\b.*\bor\b|\bthan\b", re.IGNORECASE)
_BOTS_LIFE = re.compile(
    r"\byour (?:own )?favou?rite\b"
    r"|(?<!how )(?<!why )\b(?:do|did|have) you (?:ever |usually )?(?:eat|ate|drink|drank|sleep|live|visit|been)",
    re.IGNORECASE,
)


def asks_for_more(message: str) -> bool:
    return _MORE.match(message.strip()) is not None


def only_asks_for_more(message: str) -> bool:
    """As in "go on", which names nothing to search for."""
    return asks_for_more(message) and _MORE_WORDS.issuperset(words(message))


def requests_a_subject(message: str) -> bool:
    return _REQUEST.match(message) is not None


def may_be_a_topic(message: str) -> bool:
    """As in "black holes", typed as it would be into a search box."""
    said = words(message)
    chatty = (STOP_WORDS - {"the", "of"}) | _GREETINGS
    return 0 < len(said) <= LONGEST_TOPIC and chatty.isdisjoint(said) and "!" not in message


def compares(question: str) -> bool:
    return _CHOICE.search(question) is not None


def asks_about_the_bots_life(message: str) -> bool:
    return _BOTS_LIFE.search(message) is not None
