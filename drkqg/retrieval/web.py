"""Web search. Only the results' snippets are read: their pages are never fetched."""

from typing import Any

from pydantic import BaseModel

from drkqg.dialogue import Passage
from drkqg.errors import DrkqgError, SourceError
from drkqg.retrieval import client
from drkqg.retrieval.deadline import Deadline, start
from drkqg.retrieval.passages import LONGEST_SENTENCE
from drkqg.retrieval.source import CANDIDATES
from drkqg.retrieval.terms import without_operators


class _Result(BaseModel):
    title: str | None = None
    url: str | None = None
    content: str | None = None


class _Results(BaseModel):
    results: list[_Result]
    unresponsive_engines: list[Any] = []


class SearXNG:
    def __init__(self, address: str) -> None:
        url = client.parse_url(address)
        self.name = f"searxng:{url.host}"
        endpoint = url.copy_with(path=url.path.rstrip("/").removesuffix("/search") + "/search")
        self._client = client.JsonClient(self.name, endpoint, {403: "add json to search.formats in its settings.yml"})

    def search(self, query: str) -> list[Passage]:
        if not (terms := without_operators(query)):
            return []
        deadline = Deadline(client.SEARCH_SECONDS)
        request = start(self._client.get, {"q": " ".join(terms), "format": "json"}, deadline)
        found = self._client.parse(_Results, deadline.wait(self.name, request))
        if found.unresponsive_engines and not found.results:
            raise SourceError(f"{self.name} found nothing because its search engines did not respond.")
        return _snippets(found.results)


class Web:
    """Public search engines, through the ddgs package."""

    name = "web"

    def __init__(self) -> None:
        try:
            import ddgs.engines
            import ddgs.exceptions
        except ImportError as error:
            raise DrkqgError('Web search needs the ddgs package: pip install ".[web]".') from error
        self._ddgs = ddgs
        # By default it asks two encyclopedias first, and Wikipedia without the operator's contact or any rate limit.
        self._engines = ",".join(ddgs.engines.ENGINES["text"].keys() - {"wikipedia", "grokipedia"})

    def search(self, query: str) -> list[Passage]:
        if not (terms := without_operators(query)):
            return []
        try:
            results = self._ddgs.DDGS(timeout=5).text(" ".join(terms), max_results=10, backend=self._engines)
        except self._ddgs.exceptions.DDGSException as error:  # It raises the same for "blocked" as for "no results".
            raise SourceError("web search returned nothing: its engines may be refusing requests.") from error
        return _snippets([_Result(title=r.get("title"), url=r.get("href"), content=r.get("body")) for r in results])


def _snippets(results: list[_Result]) -> list[Passage]:
    passages = (
        Passage(title=result.title or "", text=text[:LONGEST_SENTENCE], url=result.url)
        for result in results
        if (text := " ".join((result.content or "").split()))
        and result.url
        and result.url.startswith(("http://", "https://"))
    )
    return list(dict.fromkeys(passages))[:CANDIDATES]
