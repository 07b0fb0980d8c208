"""Matching for Chinese, which has no spaces to find words by and which the English reranker cannot read.

Pairs of neighbouring characters stand in for words: unlike a segmenter, they never cut a name two ways.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence

from drkqg.retrieval.terms import stems
from drkqg.text import UNSPACED, content_words

BEST_SCORE = 11.0  # The reranker's logits run from about minus this to this.
LENGTH_PENALTY = 0.5  # In logits, for each doubling: a long passage holds more of any query by chance.

_PAIR = re.compile(f"(?=([{UNSPACED}]{{2}}))")


def character_pairs(text: str) -> list[str]:
    return [] if text.isascii() else _PAIR.findall(text)


def overlap_scores(query: str, texts: Sequence[str]) -> list[float]:
    """How much of the query each text holds, on the reranker's scale. What few of the texts hold counts most."""
    wanted = _terms(query)
    held = [wanted & _terms(text) for text in texts]
    counts = Counter(term for terms in held for term in terms)
    weights = {term: math.log(1 + len(texts) / count) for term, count in counts.items()}
    whole = math.fsum(weights.values()) or 1
    return [
        BEST_SCORE * (2 * math.fsum(map(weights.__getitem__, terms)) / whole - 1)
        - LENGTH_PENALTY * math.log2(len(text))
        for terms, text in zip(held, texts, strict=True)
    ]


def _terms(text: str) -> set[str]:
    return {*stems(" ".join(content_words(text))), *character_pairs(text)}
