"""Puts candidates in their final order: the reranker's score, plus what it cannot see of a passage's place."""

from collections.abc import Sequence

from drkqg.dialogue import Passage
from drkqg.retrieval.passages import Excerpt
from drkqg.retrieval.terms import name_key, subject, title_keys

INTRODUCTION_BONUS = 2.0  # In logits. An introduction states the main facts; later sections mention them in passing.
CURRENT_ARTICLE_BONUS = 2.0  # A follow-up's query often leaves out some of its subject.


def rank(
    query: str, passages: Sequence[Passage], scores: Sequence[float], current_title: str | None = None
) -> list[tuple[Passage, float]]:
    """Best first. If the query only names a subject, that subject's opening leads, whatever its score."""
    ranked = sorted(zip(passages, scores, strict=True), key=lambda pair: -pair[1] - _prior(pair[0], current_title))
    opening = _opening_asked_for(name_key(subject(query)), [passage for passage, _ in ranked])
    return sorted(ranked, key=lambda pair: pair[0] is not opening)


def _prior(passage: Passage, current_title: str | None) -> float:
    position = passage.position if isinstance(passage, Excerpt) else 0
    place = (0 if passage.location else INTRODUCTION_BONUS) + 5 / (5 + position)
    return place + (CURRENT_ARTICLE_BONUS if passage.title == current_title else 0)


def _opening_asked_for(name: str, ranked: Sequence[Passage]) -> Passage | None:
    openings = [passage for passage in ranked if isinstance(passage, Excerpt) and passage.position == 0]
    tests = (
        lambda title: name == name_key(title),
        lambda title: name in title_keys(title),
        lambda title: title == ranked[0].title and name_key(title).endswith(f" {name}"),  # "Who is Einstein?"
    )
    return next((opening for test in tests for opening in openings if test(opening.title)), None)
