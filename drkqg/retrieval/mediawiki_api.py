"""The requests that MediaWiki's Action API is sent, and the parts of its replies that are used."""

from collections.abc import Iterator, Sequence
from typing import Any

import httpx
import wikipediaapi
from pydantic import BaseModel

from drkqg.errors import SourceError
from drkqg.retrieval.client import JsonClient, user_agent
from drkqg.retrieval.deadline import Deadline
from drkqg.retrieval.html_text import html_text
from drkqg.retrieval.passages import commons_licence

HITS = 5
MAX_TITLES = 50
MAX_QUERY_CHARACTERS = 300

# Hits come with their introductions, links and disambiguation flags, which wikipedia-api would need more rounds for.
_DESCRIBE = {
    "action": "query",
    "format": "json",
    "formatversion": 2,
    "redirects": 1,
    "prop": "extracts|info|pageprops",
    "exintro": 1,
    "explaintext": 1,
    "inprop": "url",
    "ppprop": "disambiguation",
    "meta": "siteinfo",
    "siprop": "rightsinfo",
}


class Page(BaseModel):
    title: str
    ns: int = -1
    index: int = 0  # Its rank in a search.
    missing: bool = False
    extract: str | None = None  # The introduction; None on a wiki without the TextExtracts extension.
    fullurl: str = ""
    pageprops: dict[str, Any] = {}
    licence: str = ""


class _Rights(BaseModel):
    url: str | None = None
    text: str | None = None

    def short_name(self) -> str:
        return commons_licence(self.url or "") or self.text or ""


class _Query(BaseModel):
    pages: list[Page] = []
    redirects: list[dict[str, Any]] = []
    rightsinfo: _Rights = _Rights()


class _QueryReply(BaseModel):
    query: _Query


class _Parsed(BaseModel):
    text: str


class _ParseReply(BaseModel):
    parse: _Parsed


class MediaWikiApi:
    def __init__(self, name: str, url: httpx.URL) -> None:
        self._name = name
        self._client = JsonClient(name, url, {403: "it refuses this client", 404: "check the address of its api.php"})

    def search(self, terms: Sequence[str], relaxed: bool, deadline: Deadline) -> list[Page]:
        """The best articles that hold every term or, if relaxed, most of them."""
        params = {
            "generator": "search",
            "gsrsearch": " ".join(terms)[:MAX_QUERY_CHARACTERS],
            "gsrlimit": HITS,
            "gsrwhat": "text",
            "gsrenablerewrites": 1,  # Lets Wikipedia correct the spelling of a search that finds nothing.
            **({"gsrqdprofile": "perfield_builder_relaxed"} if relaxed else {}),
        }
        return sorted(_articles(self._describe(params, deadline)), key=lambda page: page.index)

    def look_up(self, titles: Sequence[str], deadline: Deadline) -> dict[str, Page]:
        """The article that each title leads to, where there is one, in the order given."""
        found = self._describe({"titles": "|".join(titles[:MAX_TITLES])}, deadline)
        targets = {redirect.get("from"): redirect.get("to") for redirect in found.redirects}
        pages = {page.title: page for page in _articles(found)}
        return {title: pages[target] for title in titles if (target := targets.get(title) or title) in pages}

    def whole_text(self, page: Page, deadline: Deadline) -> str:
        if page.extract is None:
            params = {"action": "parse", "format": "json", "formatversion": 2, "prop": "text", "page": page.title}
            return html_text(self._client.parse(_ParseReply, self._get(params, deadline)).parse.text)

        def relay(request: httpx.Request) -> httpx.Response:
            return httpx.Response(200, json=self._get(dict(request.url.params), deadline))

        # The library has no setting for another wiki's address, a shared queue or a deadline: this transport adds them.
        wiki = wikipediaapi.Wikipedia(user_agent(), max_retries=0, transport=httpx.MockTransport(relay))
        article = wiki.page(page.title)
        try:
            return "\n".join([article.summary, *_sections(article.sections)])
        except (KeyError, TypeError, AttributeError) as error:
            raise SourceError(f'{self._name} sent no text for "{page.title}".') from error

    def _describe(self, params: dict[str, Any], deadline: Deadline) -> _Query:
        return self._client.parse(_QueryReply, self._get(_DESCRIBE | params, deadline)).query

    def _get(self, params: dict[str, Any], deadline: Deadline) -> Any:
        match reply := self._client.get(params, deadline):
            case {"error": {"info": cause}} | {"error": cause}:  # Sent with HTTP 200.
                raise SourceError(f"{self._name} reported an error: {str(cause)[:200].rstrip('.')}.")
        return reply


def _articles(found: _Query) -> list[Page]:
    return [
        page.model_copy(update={"licence": found.rightsinfo.short_name()})
        for page in found.pages
        if page.ns == 0 and not page.missing and "disambiguation" not in page.pageprops
    ]


def _sections(sections: Sequence[wikipediaapi.WikipediaPageSection]) -> Iterator[str]:
    for section in sections:
        yield f"== {section.title} ==\n{section.text}"
        yield from _sections(section.sections)
