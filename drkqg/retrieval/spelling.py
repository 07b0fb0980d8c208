"""Forgives a slip of the fingers in a word that is otherwise unknown."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from string import ascii_lowercase

from drkqg.dialogue import Passage
from drkqg.retrieval.terms import stems
from drkqg.text import STOP_WORDS, words

SHORTEST_TYPO = 5  # Shorter words have too many neighbours to guess among.
LONGEST_TYPO = 20


def respell(word: str, count: Callable[[str], int]) -> str:
    """The word or, if its count is nil, the commonest word one slip away."""
    if not (SHORTEST_TYPO <= len(word) <= LONGEST_TYPO and word.isalpha()) or word in STOP_WORDS or count(word):
        return word
    return max([word, *_slips(word)], key=count)


def respell_names(query: str, found: Sequence[Passage]) -> str:
    """The query with misspelt names as the titles found for it spell them. The reranker forgives no typo."""
    known = set(stems(" ".join(f"{passage.title} {passage.location} {passage.text}" for passage in found)))
    names = Counter(word for passage in found for word in words(passage.title))

    def correct(match: re.Match[str]) -> str:
        return match[0] if known.issuperset(stems(match[0])) else respell(match[0].lower(), names.__getitem__)

    return re.sub(r"\w+", correct, query)


def _slips(word: str) -> Iterator[str]:
    for n in range(1, len(word) + 1):  # People seldom miss the first letter.
        head, tail = word[:n], word[n:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]
