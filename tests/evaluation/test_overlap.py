"""The paper's figures and their intervals, against independent libraries."""

import random
from statistics import fmean

import numpy as np
import pytest
from nltk import ngrams
from sacrebleu import BLEU, CHRF
from scipy.stats import bootstrap

from drkqg.evaluation.intervals import estimate
from drkqg.evaluation.overlap import Pair, overlap_figures

WORDS = ["北京", "门票", "故宫", "长城", "owl", "night", "60"]


def corpus(longest):
    rng = random.Random(longest)

    def text(least, most):
        return " ".join(rng.choices(WORDS, k=rng.randint(least, most)))

    return [Pair(n // 3, text(0, longest), text(1, 6)) for n in range(60)]


@pytest.mark.parametrize("longest", [3, 12])  # With a brevity penalty, and without.
@pytest.mark.parametrize("level", ["", "_char"])
def test_figures_match_other_libraries(longest, level):
    pairs = corpus(longest)
    ours = {name: figure.value for name, figure in overlap_figures("D", pairs).items()}
    _, written, references = zip(*pairs, strict=True)
    f1 = CHRF(char_order=1 if level else 0, word_order=0 if level else 1, beta=1)  # chrF over single tokens is F1.
    assert ours[f"D_F1_pooled{level}"] == pytest.approx(f1.corpus_score(written, [references]).score / 100)
    each = (f1.sentence_score(pair.written, [pair.reference]).score / 100 for pair in pairs)
    assert ours[f"D_F1{level}"] == pytest.approx(fmean(each))
    if level:
        written, references = ([" ".join(text.replace(" ", "")) for text in side] for side in (written, references))
    for n in (1, 2):
        bleu = BLEU(tokenize="none", smooth_method="none", max_ngram_order=n).corpus_score(written, [references])
        assert ours[f"D_BLEU-{n}{level}"] == pytest.approx(bleu.score / 100)
        used = [ngram for text in written for ngram in ngrams(text.split(), n)]
        assert ours[f"D_DISTINCT-{n}{level}"] == pytest.approx(len(set(used)) / len(used))


def test_every_figure_lies_in_its_interval():
    assert all(f.interval[0] <= f.value <= f.interval[1] for f in overlap_figures("D", corpus(8)).values())


def test_writing_nothing_scores_nothing():
    assert {figure.value for figure in overlap_figures("D", [Pair(0, "", "owl")]).values()} == {0}


def test_an_interval_is_scipys_over_dialogues():
    scores = np.random.default_rng(1).random(80)
    expected = bootstrap((scores,), np.mean, method="percentile", rng=0).confidence_interval
    # Five turns that agree are worth no more than one.
    figure = estimate([(score, 1) for score in scores.repeat(5)], np.arange(80).repeat(5).tolist())
    assert figure.interval == pytest.approx(tuple(expected), abs=0.005)


def test_a_difference_is_paired():
    scores = np.random.default_rng(1).random(30)
    before, after = (estimate([(score + gain, 1) for score in scores], range(30)) for gain in (0, 0.01))
    assert after.minus(before).interval == pytest.approx((0.01, 0.01))
