"""Weighted means and centred cross-products of a batch of training sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.engines.gram.design import Design

_EPS = np.finfo(float).eps
# A sum of squares this far below the terms that made it has lost five digits.
_CANCELLATION = 1e-5


@dataclass(frozen=True, eq=False)
class Moments:
    """S training sets of the q = p + t columns ``[X y]``.

    total: (S,) sums of weights.
    mean: (S, q), less the design's shift.
    scatter: (S, q, q) weighted sums of products about the mean.
    magnitude: (S, q) sums of squares before anything was subtracted, which set the rounding.
    """

    total: Array
    mean: Array
    scatter: Array
    magnitude: Array

    @classmethod
    def of_grams(cls, design: Design, grams: Array, shift: Array | None = None) -> "Moments":
        """From (S, width, width) Gram matrices about the design's shift, or the given one."""
        total, sums, raw = grams[:, -1, -1], grams[:, -1, :-1], grams[:, :-1, :-1]
        mean = sums * (design.centred / np.where(total > 0, total, np.inf))[:, None]
        scatter = np.einsum("si,sj->sij", sums, -mean)
        scatter += raw
        if shift is not None:
            mean += shift - design.shift
        return cls(total.copy(), mean, scatter, diagonals(raw).copy())

    @classmethod
    def of_rows(cls, design: Design, rows: Array) -> "Moments":
        """One training set, from its own rows alone."""
        counted = rows if design.weights is None else rows[design.weights[rows] > 0]
        shift = design.middle(counted if len(counted) else rows)
        return cls.of_grams(design, design.gram(rows, shift)[None], shift)

    @classmethod
    def join(cls, batches: Sequence["Moments"]) -> "Moments":
        if len(batches) == 1:
            return batches[0]
        return cls(*map(np.concatenate, zip(*(vars(b).values() for b in batches), strict=True)))

    def __len__(self) -> int:
        return len(self.total)

    def __getitem__(self, sets: Any) -> "Moments":
        return Moments(*(values[sets] for values in vars(self).values()))

    def __setitem__(self, sets: Any, other: "Moments") -> None:
        for name, values in vars(self).items():
            values[sets] = getattr(other, name)

    @property
    def lossy(self) -> Array:
        """(S,) whether cancellation has eaten into some column's sum of squares."""
        return np.any(diagonals(self.scatter) < _CANCELLATION * self.magnitude, axis=1)

    @property
    def unusable(self) -> Array:
        """(S,) whether the set has no weight, or holds a value that is not finite."""
        return ~(np.isfinite(self.magnitude).all(axis=1) & (self.total > 0))

    def scales(self, design: Design) -> Array:
        """(S, p) what ``StandardScaler`` would divide each feature by."""
        p, total = design.p, self.total[:, None]
        variance = diagonals(self.scatter)[:, :p] / total
        return standard_scales(variance, self.mean[:, :p] + design.shift[:p], total)


def standard_scales(variance: Array, mean: Array, total: Any) -> Array:
    """Standard deviations, but 1 where the variance is within the rounding of a constant."""
    rounding = total * _EPS * variance + (total * _EPS * mean) ** 2
    return np.sqrt(np.where(variance > rounding, variance, 1.0))


def diagonals(matrices: Array) -> Array:
    """A writable view of the diagonal of each matrix."""
    return np.einsum("...ii->...i", matrices)
