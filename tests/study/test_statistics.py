import krippendorff
import numpy as np
import pytest

from drkqg.study.statistics import Estimate, estimate, krippendorff_alpha


@pytest.mark.parametrize("seed", range(20))
def test_alpha_equals_the_krippendorff_packages(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(2, 6), random.integers(15, 60)
    table = (
        np.where(random.random(shape) < seed / 20, random.integers(0, 3, shape[1]), random.integers(0, 3, shape)) / 2
    )
    table[random.random(shape) < 0.3] = np.nan
    raters, replies = np.nonzero(~np.isnan(table))
    expected = krippendorff.alpha(table, level_of_measurement="interval")
    assert krippendorff_alpha(table[raters, replies], replies) == pytest.approx(expected, abs=1e-12)


def test_alpha_is_unknown_without_second_ratings_that_vary():
    assert krippendorff_alpha([0, 1], [0, 1]) is None
    assert krippendorff_alpha([1, 1, 0], [0, 0, 1]) is None


def test_one_conversation_gives_no_interval():
    assert estimate([0, 1, 1, 1], [0, 0, 0, 0]) == Estimate(0.75, None, None)


@pytest.mark.parametrize(("conversations", "truth"), [(30, 0.63), (30, 0.85), (10, 0.5)])
def test_intervals_cover_the_truth_95_times_in_100(conversations, truth):
    """Conversations differ widely in quality, so an interval that took their turns as independent would fail."""
    random, studies = np.random.default_rng(0), 600
    covered = covered_ignoring_conversations = 0
    for _ in range(studies):
        quality = random.beta(3 * truth, 3 * (1 - truth), conversations)
        of_conversation = np.repeat(np.arange(conversations), random.integers(7, 11, conversations))
        values = random.binomial(2, quality[of_conversation]) / 2
        result = estimate(values, of_conversation)
        covered += result.low <= truth <= result.high
        covered_ignoring_conversations += abs(values.mean() - truth) <= 1.96 * values.std() / np.sqrt(len(values))
    assert 0.92 <= covered / studies <= 0.98
    assert covered_ignoring_conversations / studies < 0.85
