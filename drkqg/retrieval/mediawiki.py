"""Wikipedia, or any MediaWiki, in two rounds of requests: find the articles, then read the best of them whole."""

import logging
import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import httpx
from cachetools import TTLCache

from drkqg.dialogue import Passage
from drkqg.errors import DrkqgError
from drkqg.retrieval import client
from drkqg.retrieval.bm25 import in_memory
from drkqg.retrieval.deadline import Deadline, start
from drkqg.retrieval.mediawiki_api import MediaWikiApi, Page
from drkqg.retrieval.passages import Excerpt, split_wiki_article
from drkqg.retrieval.terms import keywords, longest_names, title_guesses

WHOLE_ARTICLES = 3
CACHED_PASSAGES = 30_000  # About 200 long articles.
CACHE_SECONDS = 3600
ALWAYS_STRICT = 3  # Up to this many terms, Wikipedia's relaxed search also wants them all.


class MediaWiki:
    def __init__(self, name: str, url: httpx.URL) -> None:
        self.name = name
        self._api = MediaWikiApi(name, url)
        self._cache: TTLCache[str, list[Excerpt]] = TTLCache(CACHED_PASSAGES, CACHE_SECONDS, getsizeof=len)
        self._cache_lock = threading.Lock()

    def search(self, query: str) -> list[Passage]:
        return self.follow_up(query, ())

    def follow_up(self, query: str, titles: Sequence[str]) -> list[Passage]:
        deadline = Deadline(client.SEARCH_SECONDS)
        pages, named = self._find(query, deadline)
        with self._cache_lock:
            articles = {title: found for title in [*titles, *pages] if (found := self._cache.get(title))}

        best = list(pages)[:WHOLE_ARTICLES]
        in_hand = [title for title in best if title in titles and title in articles]
        same_subject = in_hand and (in_hand[0] == best[0] or named <= articles.keys())
        unread = [] if same_subject else [title for title in best if title not in articles]
        reads = {title: start(self._read, pages[title], deadline) for title in unread}
        articles |= {title: deadline.wait(self.name, read) for title, read in reads.items()}

        introductions = {title: _split(page, page.extract or "") for title, page in pages.items()}
        passages = (passage for article in (introductions | articles).values() for passage in article)
        return in_memory(self.name, passages).follow_up(query, [*titles, *best[:1]])

    def _find(self, query: str, deadline: Deadline) -> tuple[dict[str, Page], set[str]]:
        """Likely articles by title, best first, and which of them the query names. The requests go out together."""
        terms, guesses = keywords(query), title_guesses(query)
        if not terms:
            return {}, set()
        profiles = (False, True) if len(terms) > ALWAYS_STRICT else (False,)
        searches = [start(self._api.search, terms, relaxed, deadline) for relaxed in profiles]
        titled = deadline.wait(self.name, start(self._api.look_up, guesses, deadline)) if guesses else {}
        named = [titled[name] for name in longest_names(titled)]
        rankings = [named, *(deadline.wait(self.name, search) for search in searches)]

        votes: defaultdict[str, float] = defaultdict(float)  # Reciprocal rank fusion, with being named worth the most.
        for ranking in rankings:
            for place, title in enumerate(dict.fromkeys(page.title for page in ranking)):
                votes[title] += (2 if ranking is named else 1) / (2 + place)
        pages = {page.title: page for ranking in rankings for page in ranking}
        return {title: pages[title] for title in sorted(votes, key=lambda t: -votes[t])}, {p.title for p in named}

    def _read(self, page: Page, deadline: Deadline) -> list[Excerpt]:
        passages = _split(page, self._api.whole_text(page, deadline))[:CACHED_PASSAGES]
        if passages:
            with self._cache_lock:
                self._cache[page.title] = passages
        return passages


def _split(page: Page, text: str) -> list[Excerpt]:
    return split_wiki_article(page.title, text, page.fullurl, page.licence)


def wikipedia(language: str = "en") -> MediaWiki:
    if not re.fullmatch(r"simple|[a-z]{2,3}(-[a-z]{1,9}){0,2}", language):  # It becomes part of the host's name.
        raise DrkqgError(f'"{language}" is not a Wikipedia language code: try wikipedia:de or wikipedia:simple.')
    if not client.contact():
        _warn_once_of_no_contact()
    name = "wikipedia" if language == "en" else f"wikipedia:{language}"
    return MediaWiki(name, httpx.URL(f"https://{language}.wikipedia.org/w/api.php"))


@cache
def _warn_once_of_no_contact() -> None:
    logging.getLogger(__name__).warning(
        "Wikipedia allows far fewer requests from a client with no contact: set DRKQG_CONTACT to your email or website."
    )
