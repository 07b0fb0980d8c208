"""What a source of knowledge has to do."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from drkqg.dialogue import Passage

CANDIDATES = 20  # How many passages the reranker reads for a query. Its time grows in step.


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
