"""The variance of an estimate whose rows, or groups, are independent."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from outfold.core.arrays import Array, encode
from outfold.core.losses import Layout
from outfold.stats.effects import Effects


class NoInterval(Exception):
    """The data cannot support an interval. The message says why."""


@dataclass(frozen=True)
class Spread:
    """A variance with its degrees of freedom.

    ``trials`` is the number of independent observations that the estimate is worth, which still
    bounds a rate when all losses are equal. ``tail`` and ``lumpiness`` are from ``shape_of``.
    """

    variance: float
    freedom: float
    trials: float = np.nan
    tail: float = 0.0
    lumpiness: float = 0.0

    @property
    def se(self) -> float:
        return float(np.sqrt(self.variance))

    def quantile(self, level: float) -> float:
        return float(stdtrit(self.freedom, (1 + level) / 2))

    def p_value(self, value: float) -> float:
        """Two-sided, against a true value of 0."""
        return (
            float(2 * stdtr(self.freedom, -abs(value) / max(self.se, 1e-100 * abs(value))))
            if value
            else 1.0
        )

    def with_noisy_variance(self) -> "Spread":
        """With no more degrees of freedom than there are units that carry the variance."""
        return replace(self, freedom=min(self.freedom, 1 / max(self.lumpiness, 1e-12)))

    def inflated(self, factor: float) -> "Spread":
        return replace(self, variance=factor * self.variance, trials=self.trials / factor)


@dataclass(frozen=True, eq=False)
class Units:
    """Effects summed over each independent unit: a group, or else a row.

    ``single`` is the variance as if every unit had been tested once. Repeats cannot shrink it.
    """

    weights: Array
    moves: Array
    single: float

    @classmethod
    def of(cls, effects: Effects, layout: Layout) -> "Units":
        units, weights, moves = layout.tested.rows, effects.weights, effects.moves
        if layout.groups is not None:
            count = int(layout.groups.max()) + 1
            visits, codes = encode(layout.split_of * count + layout.groups[units])
            units, weights, moves = (
                visits % count,
                *(np.bincount(codes, v) for v in (weights, moves)),
            )
        totals = np.bincount(units, weights)
        if np.count_nonzero(totals) < 2 or totals.max() > 1 - 1e-9:
            unit = "row" if layout.groups is None else "group"
            raise NoInterval(f"one tested {unit} shows no spread. Test on more {unit}s")
        # A unit pulls the mean towards itself. With equal weights this is the usual n / (n - 1).
        unbias = 1 / (1 - totals)
        squares = np.divide(moves**2, weights, out=np.zeros(len(moves)), where=weights > 0)
        single = float(np.bincount(units, squares) @ (totals * unbias))
        return cls(totals, np.bincount(units, moves) * np.sqrt(unbias), single)

    @property
    def count(self) -> float:
        """How many units of equal weight these are worth."""
        return float(1 / (self.weights @ self.weights))

    @property
    def spread(self) -> Spread:
        """The spread if the tested units had no part in each other's training."""
        return Spread(self.single, max(self.count - 1, 1), self.count, *shape_of(self.moves))


def shape_of(moves: Array) -> tuple[float, float]:
    """The tail, and the lumpiness: one over the number of units that carry the variance.

    The tail is the skewness of the moves times that of their sum, with its sign. A sample that
    missed the rare large losses shows too small a mean and too small a spread. The tail is large
    where that is likely: with few units, or very skewed ones.
    """
    if not moves.any():
        return 0.0, 0.0
    scaled = moves / np.abs(moves).max()
    squares = scaled * scaled
    skew = float(squares @ scaled / squares.sum() ** 1.5)
    lumpiness = float(squares @ squares / squares.sum() ** 2)
    return skew * abs(skew) * np.count_nonzero(moves) ** 0.5, lumpiness


def overlap(layout: Layout) -> float:
    """Tested rows per training row: K / (K - 1) for K-fold. It is 0 for a single split, whose
    target is the one model that was fitted."""
    if len(layout.tested) == 1:
        return 0.0
    return distinct_tested(layout) / float(layout.train_sizes.mean())


def distinct_tested(layout: Layout) -> float:
    """How many rows, each tested equally often, the schedule is worth."""
    visits = np.bincount(layout.tested.rows).astype(float)
    return float(visits.sum() ** 2 / (visits @ visits))
