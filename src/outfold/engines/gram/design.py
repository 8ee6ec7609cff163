"""Read rows of ``[X y 1]`` as float64, shifted to near zero, a cache-sized chunk at a time."""

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import blas

from outfold.core import tables
from outfold.core.arrays import Array
from outfold.engines.threads import share_out

_CHUNK_VALUES = 50_000
_CHUNK_ROWS = 384
# A long set is summed in pieces, for threads to share.
_MOST_PIECES = 8
# Sets of up to this many rows are multiplied out together, not by a BLAS call each.
_SHORT = 32
# Up to this size the shifted rows are kept, so that row-wise steps run once.
_KEPT_VALUES = 500_000


class Design:
    """The ``p`` features (``matrix`` after ``steps``), ``t`` targets and a column of ones.

    Without ``centred`` the model has no intercept: nothing is shifted, and means count as 0.
    """

    def __init__(
        self,
        matrix: Array,
        steps: Sequence[Any],
        targets: Array,
        weights: Array | None,
        centred: bool = True,
    ) -> None:
        self.matrix, self.weights, self.centred = matrix, weights, centred
        self.targets = targets.reshape(len(targets), -1)
        self.steps, first = [], matrix[:1]
        for step in steps:
            self.steps.append(copy.deepcopy(step))
            first = np.asarray(self.steps[-1].fit_transform(first.copy()))
        self.n, self.p, self.t = len(matrix), first.shape[1], self.targets.shape[1]
        self.width = self.p + self.t + 1
        self.is_single = first.dtype == np.float32

    def features_alone(self, weights: Any) -> "Design":
        """The same features and shift, without targets, under weights that rows can index."""
        other = copy.copy(self)
        other.targets, other.t, other.width = self.targets[:, :0], 0, self.p + 1
        other.weights, other.shift, other._kept = weights, self.shift[: self.p], None
        return other

    def weights_of(self, rows: Array) -> Array:
        return np.ones(rows.shape) if self.weights is None else self.weights[rows]

    def features(self, rows: Array) -> Array:
        """The features of some rows, unshifted and in their own dtype."""
        values = tables.take(self.matrix, rows)
        for step in self.steps:
            values = np.asarray(step.transform(values))
        return values

    @cached_property
    def shift(self) -> Array:
        return self.middle(np.arange(0, self.n, 1 + self.n // 100))

    def middle(self, rows: Array) -> Array:
        """A rough median of each column, which ignores outliers and zeroes a constant exactly."""
        if not self.centred:
            return np.zeros(self.width - 1)
        sample = rows[np.arange(1, 18, 2) * len(rows) // 18]
        values = np.hstack([self.features(sample), self.targets[sample]], dtype=np.float64)
        return _middle_of(*_middle_of(*values.reshape(3, 3, -1)))

    @cached_property
    def _kept(self) -> Array | None:
        is_small = self.n * self.width <= _KEPT_VALUES * (8 if self.steps else 1)
        return self._read(np.arange(self.n), self.shift) if is_small else None

    def read(self, rows: Array, shift: Array | None = None) -> Array:
        """A new (rows, width) array, less the design's own shift or the given one."""
        if shift is None and self._kept is not None:
            return self._kept.take(rows, axis=0)
        return self._read(rows, self.shift if shift is None else shift)

    def read_features(self, rows: Array) -> Array:
        """The first ``p`` columns of ``read``."""
        if self._kept is not None:
            return self.read(rows)[:, : self.p]
        values = self.features(rows).astype(float, copy=False)
        values -= self.shift[: self.p]
        return values

    def _read(self, rows: Array, shift: Array) -> Array:
        values, p = np.empty((len(rows), self.width)), self.p
        np.subtract(self.features(rows), shift[:p], out=values[:, :p])
        values[:, p:-1], values[:, -1] = self.targets[rows] - shift[p:], 1
        return values

    def read_weighted(self, rows: Array, shift: Array | None = None) -> Array:
        """Rows times the roots of their weights."""
        values = self.read(rows, shift)
        if self.weights is not None:
            values *= np.sqrt(self.weights[rows])[:, None]
        return values

    def chunks(self, count: int) -> Iterator[slice]:
        # A wide chunk leaves the cache, but adding up its Gram matrix must not dominate.
        size = max(_CHUNK_VALUES // self.width, _CHUNK_ROWS, min(self.width, 2048))
        return (slice(start, min(start + size, count)) for start in range(0, count, size))

    def gram(self, rows: Array, shift: Array | None = None) -> Array:
        """The weighted (width, width) Gram matrix of some rows."""
        count = min(_MOST_PIECES, len(rows) // max(8 * self.width, 2000))
        if count < 2:
            return self._long_grams([rows], shift)[0]
        return self._long_grams(np.array_split(rows, count), shift).sum(axis=0)

    def _long_grams(self, sets: Sequence[Array], shift: Array | None) -> Array:
        if self.weights is not None:
            sets = [rows[self.weights[rows] > 0] for rows in sets]
        grams = np.zeros((len(sets), self.width, self.width))

        def accumulate(share: Sequence[int]) -> None:
            add = _add_in_place if len(share) == len(sets) else _add_unlocked
            # Folds interleave, so taking a chunk of each in turn reads a column-major X only once.
            for chunk in self.chunks(max(map(len, sets))):
                for index in share:
                    if len(rows := sets[index][chunk]):
                        add(grams[index], self.read_weighted(rows, shift))

        share_out(accumulate, range(len(sets)), sum(map(len, sets)) * self.width, self.width)
        is_above = ~np.tri(self.width, dtype=bool)
        for gram in grams:
            np.copyto(gram, gram.T, where=is_above)
        return grams

    def grams(self, rows: Array, offsets: Array, shift: Array | None = None) -> Array:
        """One Gram matrix for each ``rows[offsets[i]:offsets[i + 1]]``, which may be empty."""
        sizes = np.diff(offsets)
        long = np.flatnonzero(sizes > _SHORT)
        sets = [rows[offsets[index] : offsets[index + 1]] for index in long]
        if len(long) == len(sizes):
            return self._long_grams(sets, shift)
        grams = np.zeros((len(sizes), self.width, self.width))
        if sets:
            grams[long] = self._long_grams(sets, shift)
        for size in np.unique(sizes[(sizes <= _SHORT) & (sizes > 0)]):
            alike = np.flatnonzero(sizes == size)
            own = rows[(offsets[alike, None] + np.arange(size)).ravel()]
            values = self.read_weighted(own, shift).reshape(len(alike), size, -1)
            grams[alike] = np.matmul(values.mT.copy(), values) if size > 1 else values.mT * values
        return grams


def _add_in_place(gram: Array, values: Array) -> None:
    """Add to the lower triangle alone. This is the faster way, but it holds the GIL."""
    blas.dsyrk(1.0, values.T, 1.0, gram.T, overwrite_c=1)


def _add_unlocked(gram: Array, values: Array) -> None:
    gram += values.T @ values  # NumPy sees the symmetry and calls syrk.


def _middle_of(first: Array, second: Array, third: Array) -> Array:
    return np.clip(third, np.minimum(first, second), np.maximum(first, second))
