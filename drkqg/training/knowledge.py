"""Chooses the passages that a training example reads: the evidence, among the distractors a search would bring."""

import random
from collections.abc import Callable, Sequence
from functools import cache

from drkqg.dialogue import Dialogue, Passage, Turn
from drkqg.retrieval.passages import split_article
from drkqg.retrieval.source import Source
from drkqg.text import contains, content_words

PASSAGE_COUNTS = (1, 2, 2, 2, 3, 3, 3)
EVIDENCE_FIRST = 0.5  # Otherwise the order is shuffled.
RERANKED = 12


class KnowledgePicker:
    """With a source, evidence is read as that source cuts it, and distractors come from its search."""

    def __init__(self, source: Source | None, rng: random.Random, *, rerank: bool = False) -> None:
        self._source = source
        self._rerank = rerank
        self._rng = rng
        # Each pass over a file meets the same turns, and searching is most of the cost of preparing them.
        self._splits: dict[int, tuple[list[Passage], list[Passage]]] = {}
        self._scores: dict[tuple[str, str], float] = {}
        self._search: Callable[[str], list[Passage]] = cache(source.search) if source else lambda _: []

    def with_answer(self, dialogue: Dialogue, turn: Turn, query: str) -> list[Passage]:
        evidence, others = self._split(dialogue, turn, query)
        distractors = others[: max(self._rng.choice(PASSAGE_COUNTS) - len(evidence), 0)]
        passages = evidence + distractors
        if self._rerank:
            return self._reranked(passages, query)
        if self._rng.random() > EVIDENCE_FIRST:
            self._rng.shuffle(passages)
        return passages

    def without_answer(self, dialogue: Dialogue, turn: Turn, query: str) -> list[Passage]:
        if turn.answerable is False:
            # The label holds for what the writer saw. A search might well find the answer.
            seen = turn.knowledge or [self._as_indexed(passage) for passage in _closest(dialogue.passages, query)[:3]]
            others = _closest(_cut(seen), query)
        else:
            others = self._split(dialogue, turn, query)[1]
        return others[: self._rng.choice(PASSAGE_COUNTS)]

    def _split(self, dialogue: Dialogue, turn: Turn, query: str) -> tuple[list[Passage], list[Passage]]:
        """The evidence, and the passages that look relevant but lack the answer."""
        if id(turn) in self._splits:
            return self._splits[id(turn)]
        given = _closest(_cut([self._as_indexed(passage) for passage in turn.knowledge]), query)
        evidence = given if turn.response else [p for p in given if contains(p.text, turn.answers)][:1]
        found = self._search(query)
        if not {passage.title for passage in found} & {passage.title for passage in given}:
            found = _closest(dialogue.passages, query) + found  # The source does not cover this subject.
        others = {
            passage.text: passage
            for passage in given + found
            if not contains(f"{passage.title} {passage.text}", turn.answers)
            and not any(passage.text in known.text or known.text in passage.text for known in evidence)
        }
        distractors = list(others.values())[:RERANKED]
        self._splits[id(turn)] = evidence, self._reranked(distractors, query) if self._rerank else distractors
        return self._splits[id(turn)]

    def _reranked(self, passages: Sequence[Passage], query: str) -> list[Passage]:
        from drkqg.retrieval.reranker import load_reranker  # Training needs no ONNX Runtime otherwise.

        new = [passage for passage in passages if (query, passage.text) not in self._scores]
        self._scores.update(zip([(query, p.text) for p in new], load_reranker().score(query, new), strict=True))
        return sorted(passages, key=lambda passage: -self._scores[query, passage.text])

    def _as_indexed(self, passage: Passage) -> Passage:
        found = self._search(f"{passage.title} {passage.text[:200]}")
        return next((candidate for candidate in found if passage.text in candidate.text), passage)


def _cut(passages: Sequence[Passage]) -> list[Passage]:
    return list({piece.text: piece for whole in passages for piece in split_article(whole.title, whole.text)}.values())


def _closest(passages: Sequence[Passage], query: str) -> list[Passage]:
    wanted = set(content_words(query))
    return sorted(passages, key=lambda passage: -len(wanted & set(content_words(f"{passage.title} {passage.text}"))))
