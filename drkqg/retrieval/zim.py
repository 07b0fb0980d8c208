"""A Kiwix archive, such as the whole of Wikipedia offline."""

import re
import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache
from html import unescape
from itertools import chain, combinations, islice
from pathlib import Path

from drkqg.dialogue import Passage
from drkqg.errors import DrkqgError, SourceError
from drkqg.retrieval.bm25 import in_memory
from drkqg.retrieval.html_text import html_text
from drkqg.retrieval.passages import Excerpt, commons_licence, split_wiki_article
from drkqg.retrieval.terms import keywords, longest_names, title_guesses

SEARCH_HITS = 4
MAX_SEARCHES = 16


class Zim:
    def __init__(self, path: Path) -> None:
        try:
            import libzim
        except ImportError as error:
            raise DrkqgError('Kiwix archives need the libzim package: pip install ".[zim]".') from error
        try:
            self._archive = libzim.Archive(path)
        except RuntimeError as error:
            raise DrkqgError(f"{path} is not a whole Kiwix archive: it may be only partly downloaded.") from error
        self.name = path.name
        self._libzim = libzim
        self._lock = threading.Lock()  # libzim's search is not thread-safe.
        self._read = lru_cache(maxsize=64)(self._read_article)

    def search(self, query: str) -> list[Passage]:
        return self.follow_up(query, ())

    def follow_up(self, query: str, titles: Sequence[str]) -> list[Passage]:
        try:
            with self._lock:
                named = longest_names(filter(self._archive.has_entry_by_title, self._guesses(query)))
                known = filter(self._archive.has_entry_by_title, [*titles, *named[:SEARCH_HITS]])
                paths = [self._archive.get_entry_by_title(title).get_item().path for title in known]
                paths += islice(self._hits(query), SEARCH_HITS)
                passages = [passage for path in dict.fromkeys(paths) for passage in self._read(path)]
        except (RuntimeError, KeyError) as error:
            raise SourceError(f"{self.name} could not be read ({error}).") from error
        if not paths and not self._archive.has_fulltext_index:
            raise SourceError(f"{self.name} has no full-text index, so a question must name one of its articles.")
        return in_memory(self.name, passages).follow_up(query, titles)

    def _guesses(self, query: str) -> list[str]:
        """With no index to search, any of the query's words may be the way in."""
        single_words = [] if self._archive.has_fulltext_index else keywords(query)
        return [*title_guesses(query), *map(str.capitalize, single_words)]

    def _hits(self, query: str) -> Iterator[str]:
        """The archive's search wants every word, so try them all, then one fewer, and so on."""
        if not self._archive.has_fulltext_index:
            return
        terms, seen = keywords(query), set()
        searcher = self._libzim.Searcher(self._archive)
        choices = chain.from_iterable(combinations(terms, size) for size in range(len(terms), 0, -1))
        for chosen in islice(choices, MAX_SEARCHES):
            for hit in searcher.search(self._libzim.Query().set_query(" ".join(chosen))).getResults(0, SEARCH_HITS):
                if (path := self._archive.get_entry_by_path(hit).get_item().path) not in seen:
                    seen.add(path)
                    yield path

    def _read_article(self, path: str) -> list[Excerpt]:
        item = self._archive.get_entry_by_path(path).get_item()
        if not item.mimetype.startswith("text/html"):
            return []
        markup = bytes(item.content).decode(errors="replace")
        body, _, credit = markup.partition("<!--htdig_noindex-->")  # Kiwix's footer, on pages that came from a wiki.
        origin = re.search(r'href="(https?://[^"]+)"', credit)
        text = html_text(body).removeprefix(f"== {item.title} ==")
        return split_wiki_article(item.title, text, unescape(origin[1]) if origin else "", commons_licence(credit))
