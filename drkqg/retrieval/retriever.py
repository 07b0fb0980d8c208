"""Searches several sources at once, under one deadline, and reranks what they find together."""

import logging
import os
import time
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from drkqg.dialogue import Passage
from drkqg.errors import DrkqgError, for_the_log
from drkqg.retrieval.chinese import overlap_scores
from drkqg.retrieval.deadline import Deadline, start
from drkqg.retrieval.mediawiki import wikipedia
from drkqg.retrieval.ranking import rank
from drkqg.retrieval.reranker import as_text, load_reranker
from drkqg.retrieval.sample import sample, sample_titles
from drkqg.retrieval.source import CANDIDATES, ArticleSource, Source, interleave
from drkqg.retrieval.specs import open_source
from drkqg.retrieval.spelling import respell_names
from drkqg.text import is_chinese

RETRIEVAL_SECONDS = 10.0
RECENT_ARTICLES = 2
REST_SECONDS = 30.0  # How long the sample answers alone before the default source is tried again.

log = logging.getLogger(__name__)


class Retrieval(NamedTuple):
    passages: list[Passage]  # All that were reranked, best first.
    scores: list[float]  # The reranker's logits. The order also weighs a passage's place, so they need not descend.
    failures: dict[str, str]  # The cause, by the name of each source that failed.
    notice: str


class Retriever:
    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = _by_name(sources)
        self.names = list(self._sources)
        self.notice = ""  # Why the sample is standing in, while it is.
        if sources:
            load_reranker()

    def retrieve(
        self,
        query: str,
        *,
        recent: Sequence[Passage] = (),
        only: Collection[str] | None = None,
        extra: Sequence[Source] = (),
    ) -> Retrieval:
        """Search `only` some of the sources, or all, and any `extra` ones. `recent` passages' articles are reread."""
        query = unicodedata.normalize("NFC", query)  # As titles are.
        named = _by_name([*self._sources.values(), *extra])
        chosen = {name: s for name, s in named.items() if only is None or name in only or name not in self._sources}
        rankings, failures = self._search(chosen, query, recent)
        unique: dict[tuple[str, str], Passage] = {}
        for passage in interleave(rankings):
            unique.setdefault((passage.title, passage.text), passage)
        candidates = list(unique.values())[: CANDIDATES * (len(rankings) + 1) // 2]
        query = respell_names(query, candidates)
        ranked = rank(query, candidates, _score(query, candidates), recent[0].title if recent else None)
        passages = [Passage(**passage.model_dump()) for passage, _ in ranked]
        return Retrieval(passages, [score for _, score in ranked], failures, self.notice)

    def _search(
        self, sources: dict[str, Source], query: str, recent: Sequence[Passage]
    ) -> tuple[list[list[Passage]], dict[str, str]]:
        deadline = Deadline(RETRIEVAL_SECONDS)
        searches = {name: start(_ask, name, source, query, recent) for name, source in sources.items()}
        rankings, failures = [], {}
        for name, search in searches.items():
            try:
                rankings.append(deadline.wait(name, search))
            except DrkqgError as error:
                log.warning("%s", error)
                failures[name] = str(error)
            except Exception as error:  # A source of the user's own can raise anything.
                log.error("%s failed with %s", name, for_the_log(error))
                failures[name] = f"{name} failed with {type(error).__name__}: the log has the details."
        return rankings, failures


class FallingBack(Retriever):
    """One source, with the sample standing in while it fails. Its failure is still reported."""

    def __init__(self, source: Source) -> None:
        super().__init__([source])
        self._cause, self._rest_until = "", 0.0

    def _search(
        self, sources: dict[str, Source], query: str, recent: Sequence[Passage]
    ) -> tuple[list[list[Passage]], dict[str, str]]:
        (name,) = self.names
        if name not in sources:
            return super()._search(sources, query, recent)
        if time.monotonic() < self._rest_until:
            rankings, failures = super()._search({n: s for n, s in sources.items() if n != name}, query, recent)
            failures[name] = self._cause
        else:
            rankings, failures = super()._search(sources, query, recent)
            if name not in failures:
                self.notice = ""
                return rankings, failures
            self._cause, self._rest_until = failures[name], time.monotonic() + REST_SECONDS
            self.notice = (
                "Wikipedia is not available just now, so answers come from a small sample collection until it is back. "
                f"The sample covers: {', '.join(sample_titles())}."
            )
        return [_ask("sample", sample(), query, recent), *rankings], failures


def open_retriever(sources: Sequence[str | Source] | None, data_dir: Path) -> Retriever:
    """None means Wikipedia, with the sample to fall back on. A source that is named is never swapped."""
    if sources is None:
        return FallingBack(wikipedia())
    return Retriever([_open(source, Path(data_dir)) for source in sources])


def _score(query: str, passages: Sequence[Passage]) -> list[float]:
    if is_chinese(query) and any(is_chinese(passage.text) for passage in passages):
        return overlap_scores(query, [as_text(passage) for passage in passages])
    return load_reranker().score(query, passages) if passages else []


def _open(source: str | Source, data_dir: Path) -> Source:
    if isinstance(source, str | os.PathLike):
        return open_source(os.fspath(source), data_dir)
    if not (hasattr(source, "name") and hasattr(source, "search")):
        raise DrkqgError(f"{type(source).__name__} is not a source: it needs a `name` and a `search(query)` method.")
    return source


def _by_name(sources: Sequence[Source]) -> dict[str, Source]:
    named: dict[str, Source] = {}
    for number, source in enumerate(sources, start=1):
        named[f"{source.name} ({number})" if source.name in named else source.name] = source
    return named


def _ask(name: str, source: Source, query: str, recent: Sequence[Passage]) -> list[Passage]:
    titles = list(dict.fromkeys(p.title for p in recent if p.source in ("", name)))[:RECENT_ARTICLES]
    found = source.follow_up(query, titles) if isinstance(source, ArticleSource) else source.search(query)
    return [passage.model_copy(update={"source": name}) for passage in found]
