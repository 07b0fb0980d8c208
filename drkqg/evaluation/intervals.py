"""Bootstrap intervals. Whole dialogues are resampled, since the turns of one rise and fall together."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

RESAMPLES = 2000
PERCENTILES = (2.5, 97.5)

Formula = Callable[..., np.ndarray]  # From the sums of each count to a figure.


class Figure(NamedTuple):
    value: float
    turns: int
    resampled: np.ndarray

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.percentile(self.resampled, PERCENTILES)
        return float(low), float(high)

    def minus(self, other: "Figure") -> "Figure":
        """Figures over the same turns are resampled alike, so the interval of their difference is a paired one."""
        return Figure(self.value - other.value, self.turns, self.resampled - other.resampled)


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)


def estimate(counts: Sequence[Sequence[float]], dialogues: Sequence[Hashable], formula: Formula = ratio) -> Figure:
    """`counts` has a row for each turn, and `dialogues` says which dialogue each is from."""
    places = {dialogue: place for place, dialogue in enumerate(dict.fromkeys(dialogues))}
    sums = np.zeros((len(places), len(counts[0])))
    np.add.at(sums, [places[dialogue] for dialogue in dialogues], np.array(counts, float))
    rng = np.random.default_rng(0)
    resampled = (sums[rng.integers(len(sums), size=len(sums))].sum(0) for _ in range(RESAMPLES))
    values = formula(*np.array([sums.sum(0), *resampled]).T)
    return Figure(float(values[0]), len(counts), values[1:])
