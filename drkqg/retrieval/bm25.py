"""Picks the passages worth reranking, by their words. One tantivy index serves for a corpus or for one article."""

from collections.abc import Iterable, Sequence
from typing import Any

import tantivy
from tantivy import Occur, Query

from drkqg.dialogue import Passage
from drkqg.retrieval.chinese import character_pairs
from drkqg.retrieval.passages import Excerpt
from drkqg.retrieval.source import CANDIDATES, interleave
from drkqg.retrieval.spelling import respell
from drkqg.retrieval.terms import (
    ANALYZER,
    MAX_TERMS,
    indexable,
    keywords,
    longest_names,
    name_key,
    phrases,
    stems,
    subject,
    title_keys,
)
from drkqg.text import content_words, words

TITLE_WEIGHT = 0.2
LIKELY_ARTICLES = 2  # Of those that the query names, and again of those with the best passages.
OPENINGS = 4
BEST_OF_ARTICLE = 10
START_OF_ARTICLE = 5

SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("body", tokenizer_name="stems", index_option="freq")  # Title, heading and text.
    .add_text_field("title", tokenizer_name="stems", index_option="freq")
    .add_text_field("article", tokenizer_name="raw", index_option="basic")  # The exact title.
    .add_text_field("names", tokenizer_name="raw", index_option="basic")  # The title's keys, on openings alone.
    .add_text_field("file", tokenizer_name="raw", index_option="basic")
    .add_unsigned_field("position", fast=True)
    .add_bytes_field("passage", stored=True)
    .build()
)


def open_tantivy(folder: str | None = None) -> tantivy.Index:
    index = tantivy.Index(SCHEMA, folder)
    index.register_tokenizer("stems", ANALYZER)
    return index


def as_document(passage: Excerpt, file: str = "") -> tantivy.Document:
    document = tantivy.Document()
    body = f"{passage.title} {passage.location} {passage.text}"
    document.add_text("body", " ".join([indexable(body), *character_pairs(body)]))
    document.add_text("title", indexable(passage.title))
    document.add_text("article", passage.title)
    document.add_text("file", file)
    document.add_unsigned("position", passage.position)
    document.add_bytes("passage", passage.model_dump_json(exclude_defaults=True).encode())
    for key in title_keys(passage.title) if passage.position == 0 else ():
        document.add_text("names", key)
    return document


class Bm25Source:
    """Blends the best passages overall with the best and the first of each likely article."""

    def __init__(self, name: str, index: tantivy.Index) -> None:
        self.name = name
        self._index = index

    def search(self, query: str) -> list[Passage]:
        return self.follow_up(query, ())

    def follow_up(self, query: str, titles: Sequence[str]) -> list[Passage]:
        search = _Search(self._index.searcher(), query)
        overall = search.overall()
        named = search.named_openings()
        articles = dict.fromkeys([*titles, *(p.title for p in named[:LIKELY_ARTICLES] + overall[:LIKELY_ARTICLES])])
        within = interleave(search.within(title) for title in articles)
        starts = interleave(search.start_of(title) for title in articles)
        return list(dict.fromkeys([*named, *interleave([overall, within, starts])]))[:CANDIDATES]


def in_memory(name: str, passages: Iterable[Excerpt]) -> Bm25Source:
    index = open_tantivy()
    index.config_reader("manual")
    writer = index.writer(num_threads=1)
    for passage in passages:
        writer.add_document(as_document(passage))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return Bm25Source(name, index)


class _Search:
    """One query, against one state of the index."""

    def __init__(self, searcher: tantivy.Searcher, query: str) -> None:
        self._searcher = searcher
        self._words = [respell(word, self._count) for word in words(subject(query))[: 2 * MAX_TERMS]]
        self._text = " ".join(self._words)
        self._terms = stems(" ".join(keywords(self._text))) + character_pairs(subject(query))[:MAX_TERMS]
        self._query = _any(
            [_term("body", term) for term in self._terms]
            + [Query.boost_query(_term("title", term), TITLE_WEIGHT) for term in self._terms]
        )

    def overall(self) -> list[Passage]:
        return self._top(self._query, CANDIDATES)

    def within(self, title: str) -> list[Passage]:
        """An article's best passages. Its own name says little about which of them answers."""
        own = {*stems(title), *character_pairs(title)}
        scorer = _any(_term("body", term) for term in self._terms if term not in own)
        return self._best_of(_term("article", title), scorer, BEST_OF_ARTICLE)

    def start_of(self, title: str) -> list[Passage]:
        """An article's first passages, which hold its main facts, often in other words than the query's."""
        return self._top(_term("article", title), START_OF_ARTICLE, order_by_field="position", order=tantivy.Order.Asc)

    def named_openings(self) -> list[Passage]:
        """The openings of the articles whose titles the query holds, bar titles that are part of a longer one."""
        runs = (" ".join(self._words[start:end]) for start, end in phrases(self._words))
        guesses = (name_key(run) for run in runs if run == self._text or content_words(run))
        keys = longest_names(key for key in guesses if self._searcher.doc_freq("names", key))
        return self._best_of(Query.term_set_query(SCHEMA, "names", keys), self._query, OPENINGS) if keys else []

    def _best_of(self, among: Query, scorer: Query, limit: int) -> list[Passage]:
        clauses = [(Occur.Must, Query.const_score_query(among, 0.0)), (Occur.Should, scorer)]
        return self._top(Query.boolean_query(clauses), limit)

    def _top(self, query: Query, limit: int, **order: Any) -> list[Passage]:
        hits = self._searcher.search(query, limit, count=False, **order).hits
        return [Excerpt.model_validate_json(self._searcher.doc(address)["passage"][0]) for _, address in hits]

    def _count(self, word: str) -> int:
        return sum(self._searcher.doc_freq("body", stem) for stem in stems(word))


def _term(field: str, value: str) -> Query:
    return Query.term_query(SCHEMA, field, value, "freq")


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])
