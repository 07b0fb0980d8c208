"""The paper's figures: F1, BLEU-1/2 and DISTINCT-1/2, by word and by character."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from drkqg.evaluation.intervals import Figure, Formula, estimate, ratio
from drkqg.text import whole_words

Tokens = Sequence[str]


class Pair(NamedTuple):
    dialogue: Hashable
    written: str
    reference: str


def characters(text: str) -> Tokens:
    return "".join(unicodedata.normalize("NFKC", text).lower().split())


LEVELS: dict[str, Callable[[str], Tokens]] = {"": whole_words, "_char": characters}  # By the end of a figure's name.


def word_f1(written: str, reference: str) -> float:
    return _f1(whole_words(written), whole_words(reference))


def overlap_figures(prefix: Literal["Q", "D"], pairs: Sequence[Pair]) -> dict[str, Figure]:
    dialogues = [pair.dialogue for pair in pairs]
    figures = {}
    for level, split in LEVELS.items() if pairs else ():
        texts = [(split(pair.written), split(pair.reference)) for pair in pairs]
        counted: dict[str, tuple[Sequence[Sequence[float]], Formula]] = {
            "F1": ([(_f1(*text), 1) for text in texts], ratio),
            "F1_pooled": ([(2 * _shared(*text, 1), sum(map(len, text))) for text in texts], ratio),
            **{f"BLEU-{n}": ([_bleu_counts(*text, n) for text in texts], _bleu) for n in (1, 2)},
        }
        if prefix == "D":
            counted |= {f"DISTINCT-{n}": (_distinct_counts([ours for ours, _ in texts], n), ratio) for n in (1, 2)}
        for name, (counts, formula) in counted.items():
            figures[f"{prefix}_{name}{level}"] = estimate(counts, dialogues, formula)
    return figures


def _ngrams(tokens: Tokens, n: int) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(tokens[start:] for start in range(n)), strict=False))


def _shared(ours: Tokens, theirs: Tokens, n: int) -> int:
    return (_ngrams(ours, n) & _ngrams(theirs, n)).total()


def _f1(ours: Tokens, theirs: Tokens) -> float:
    return 2 * _shared(ours, theirs, 1) / max(len(ours) + len(theirs), 1)


def _bleu_counts(ours: Tokens, theirs: Tokens, order: int) -> tuple[float, ...]:
    by_order = ((_shared(ours, theirs, n), _ngrams(ours, n).total()) for n in range(1, order + 1))
    return len(ours), len(theirs), *(count for pair in by_order for count in pair)


def _bleu(length: np.ndarray, reference_length: np.ndarray, *counts: np.ndarray) -> np.ndarray:
    """Over the corpus, with no smoothing."""
    precisions = ratio(np.array(counts[::2]), np.array(counts[1::2]))
    brevity = np.exp(np.minimum(1 - ratio(reference_length, length), 0))
    return brevity * precisions.prod(0) ** (1 / len(precisions))


def _distinct_counts(texts: Sequence[Tokens], n: int) -> list[tuple[float, ...]]:
    """Each n-gram's one count is split among its uses. Counted afresh, a resample's repeats would drag it down."""
    by_text = [_ngrams(tokens, n) for tokens in texts]
    uses = Counter(ngram for ngrams in by_text for ngram in ngrams.elements())
    return [(sum(count / uses[ngram] for ngram, count in ngrams.items()), ngrams.total()) for ngrams in by_text]
