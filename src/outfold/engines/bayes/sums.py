"""Sums over the rows of each class in each training set."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from outfold.core.arrays import Array, RowSets
from outfold.core.data import Dataset
from outfold.core.rounds import HeldOut, Partition, Round

_CHUNK_VALUES = 100_000
_MOST_PARTS = 32
MOST_VALUES = 4_000_000


@dataclass(frozen=True, eq=False)
class Sums:
    """Of one training set: (classes,) ``weights``, and (classes, width) ``values``.

    ``magnitude`` is what the values were before any were taken off, which sets their rounding.
    """

    weights: Array
    values: Array
    magnitude: Array


def chunk_rows(width: float) -> int:
    """How many rows of so many values stay in cache together."""
    return int(_CHUNK_VALUES / max(width, 1)) + 1


class ClassSums:
    """``read(rows)`` gives ``width`` values for each row, as an array or a CSR matrix."""

    def __init__(self, data: Dataset, read: Callable[[Array], Any], width: int) -> None:
        assert data.classes is not None
        self.labels, self.classes, self.weights = data.truth, len(data.classes), data.weights
        self.read, self.width = read, width
        self.chunk = chunk_rows(data.X.nnz / data.n if sparse.issparse(data.X) else width)
        self._parts = lru_cache(2)(self._of_parts)
        self._whole = lru_cache(2)(lambda partition: self._of_sets(RowSets.of([partition.rows])))

    def of(self, round: Round, splits: range) -> Iterator[Sums]:
        form = round.training
        if not isinstance(form, HeldOut) or len(form) == 1:
            for split in splits:
                yield _unpacked(*self._of_sets(RowSets.of([form.train(split)])))
            return
        held, partition = form.held[splits.start : splits.stop], form.partition
        if partition.count <= min(_MOST_PARTS, MOST_VALUES // (self.classes * self.width)):
            # Adding up the others leaves an exact 0 where only held-out rows have a value.
            for own in held:
                kept = np.bincount(own, minlength=partition.count) == 0
                yield _unpacked(np.tensordot(kept, self._parts(partition), 1))
            return
        (whole,), out = self._whole(partition), partition.parts.pick(held.ravel())
        for sums in self._of_sets(RowSets(out.rows, out.offsets[:: held.shape[1]])):
            yield _unpacked(whole - sums, whole)

    def _of_parts(self, partition: Partition) -> Array:
        return self._summed(partition.rows, partition.labels, partition.count)

    def _of_sets(self, sets: RowSets) -> Array:
        return self._summed(sets.rows, np.repeat(np.arange(len(sets)), sets.sizes), len(sets))

    def _summed(self, rows: Array, sets: Array, count: int) -> Array:
        """(count, classes, width + 1), with the weights last. ``rows[i]`` is in set ``sets[i]``."""
        cells = sets.astype(np.intp) * self.classes + self.labels[rows]
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        sums = np.zeros((count * self.classes, self.width + 1))
        sums[:, -1] = np.bincount(cells, weights, len(sums))
        size = max(self.chunk, len(sums))
        for some in (slice(start, start + size) for start in range(0, len(rows), size)):
            _add(sums, cells[some], weights[some], self.read(rows[some]))
        return sums.reshape(count, self.classes, -1)


def _add(sums: Array, cells: Array, weights: Array, values: Any) -> None:
    """Add each row of ``values``, times its weight, to the start of its cell's row."""
    if sparse.issparse(values):
        lengths = np.diff(values.indptr)
        places = np.repeat(cells * sums.shape[1], lengths) + values.indices
        np.add.at(sums.reshape(-1), places, np.repeat(weights, lengths) * values.data)
    else:
        members = weights, cells, np.arange(len(cells) + 1)
        sums[:, :-1] += sparse.csc_array(members, (len(sums), len(cells))) @ values


def _unpacked(sums: Array, whole: Array | None = None) -> Sums:
    values = sums[:, :-1]
    return Sums(sums[:, -1], values, values if whole is None else whole[:, :-1])
