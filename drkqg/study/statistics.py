"""The two pieces of statistics in a report: intervals that respect conversations, and agreement between raters."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float | None  # The 95% interval; None with a single conversation.
    high: float | None


def estimate(values: ArrayLike, conversations: ArrayLike) -> Estimate:
    """The mean, with an interval from resampling whole conversations, since the turns of one are not independent.

    `conversations` numbers each value's conversation from 0.
    """
    totals = np.column_stack(
        [np.bincount(np.asarray(conversations), weights) for weights in (np.asarray(values), None)]
    )
    n = len(totals)
    mean = float(totals[:, 0].sum() / totals[:, 1].sum())
    if n < 2:
        return Estimate(mean, None, None)
    # Conversations with the same sum and size are interchangeable, so it is enough to draw how often each kind occurs.
    kinds, counts = np.unique(totals, axis=0, return_counts=True)
    sums, sizes = (np.random.default_rng(0).multinomial(n, counts / n, RESAMPLES) @ kinds).T
    # Plain percentiles are too narrow in a small sample; these are widened as Student's t is (expanded percentiles).
    tail = ndtr(np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.025))
    low, high = np.quantile(sums / sizes, [tail, 1 - tail])
    return Estimate(mean, float(low), float(high))


def krippendorff_alpha(scores: ArrayLike, replies: ArrayLike) -> float | None:
    """Krippendorff's α for interval data. None when no reply has two ratings, or those ratings are all the same.

    `replies` numbers each score's reply from 0.
    """
    units, values = np.asarray(replies), np.asarray(scores, dtype=float)
    sizes, sums, squares = (np.bincount(units, weights) for weights in (None, values, values**2))
    paired = sizes > 1
    sizes, sums, squares = sizes[paired], sums[paired], squares[paired]
    # The squared differences between all pairs of m values add up to m·Σx² − (Σx)².
    overall = sizes.sum() * squares.sum() - sums.sum() ** 2
    if overall == 0:
        return None
    within = ((sizes * squares - sums**2) / (sizes - 1)).sum()
    return float(1 - (sizes.sum() - 1) * within / overall)
