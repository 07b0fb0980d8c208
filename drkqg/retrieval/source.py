"""What a source of knowledge has to do."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import Protocol, runtime_checkable

from drkqg.dialogue import Passage

CANDIDATES = 32  # How many passages the reranker reads for a query. Its time grows in step.


class Source(Protocol):
    name: str

    def search(self, query: str) -> list[Passage]:
        """Passages that may answer the query, best first. Raises SourceError if it could not search."""


@runtime_checkable
class ArticleSource(Source, Protocol):
    """A source of whole articles, which can look again in those that the conversation has been reading."""

    def search(self, query: str) -> list[Passage]: ...

    def follow_up(self, query: str, titles: Sequence[str]) -> list[Passage]:
        """As `search`, with the best passages of these articles among the results."""


def interleave(rankings: Iterable[Sequence[Passage]]) -> list[Passage]:
    """The first of each ranking, then the second of each, and so on, without repeats."""
    return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*rankings)))))
