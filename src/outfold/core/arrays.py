"""Array aliases, and sets of rows packed into two arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

_FEW_LABELS = 4


@dataclass(frozen=True, eq=False)
class RowSets:
    """A sequence of sets of rows: set ``i`` is ``rows[offsets[i]:offsets[i + 1]]``."""

    rows: Array
    offsets: Array

    @classmethod
    def of(cls, sets: Iterable[Array]) -> "RowSets":
        listed = list(sets)
        return cls(np.concatenate(listed), offsets_of([len(rows) for rows in listed]))

    @classmethod
    def by_label(cls, labels: Array, count: int) -> "RowSets":
        """The positions that carry each label from 0 to ``count - 1``, in their order."""
        # NumPy sorts 8- and 16-bit keys by radix, in linear time.
        labels = labels.astype(np.min_scalar_type(count), copy=False)
        if count <= _FEW_LABELS and len(labels) > 1000:
            return cls.of((labels == label).nonzero()[0] for label in range(count))
        order = np.argsort(labels, kind="stable")
        return cls(order, offsets_of(np.bincount(labels, minlength=count)))

    @classmethod
    def of_ranges(cls, source: Array, starts: Array, stops: Array) -> "RowSets":
        """The sets ``source[start:stop]``."""
        sizes = stops - starts
        offsets = offsets_of(sizes)
        if np.array_equal(starts[1:], stops[:-1]):
            return cls(source[starts[0] : stops[-1]], offsets)
        positions = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
        return cls(source[positions], offsets)

    @classmethod
    def join(cls, pieces: Iterable["RowSets"]) -> "RowSets":
        listed = list(pieces)
        if len(listed) == 1:
            return listed[0]
        sizes = np.concatenate([piece.sizes for piece in listed])
        return cls(np.concatenate([piece.rows for piece in listed]), offsets_of(sizes))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Array:
        return self.rows[self.offsets[index] : self.offsets[index + 1]]

    @property
    def sizes(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def pick(self, indices: Array) -> "RowSets":
        return RowSets.of_ranges(self.rows, self.offsets[indices], self.offsets[indices + 1])

    def between(self, start: int, stop: int) -> "RowSets":
        offsets = self.offsets[start : stop + 1]
        return RowSets(self.rows[offsets[0] : offsets[-1]], offsets - offsets[0])


def offsets_of(sizes: Any) -> Array:
    offsets = np.zeros(len(sizes) + 1, dtype=np.intp)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def segment_sums(values: Array, offsets: Array, axis: int = 0) -> Array:
    """Sums of ``values`` between consecutive offsets. No segment may be empty."""
    if len(offsets) - 1 == values.shape[axis]:
        return values
    return np.add.reduceat(values, offsets[:-1], axis=axis)


def distinct(values: Array) -> Array:
    """As ``np.unique``, whose hash table is many times slower than a sort on large arrays."""
    ordered = np.sort(values, axis=None)
    return ordered[
        np.concatenate([np.ones(min(len(ordered), 1), bool), ordered[1:] != ordered[:-1]])
    ]


def encode(values: Array) -> tuple[Array, Array]:
    """The sorted distinct values, and each element's position among them."""
    if values.dtype.kind in "iub" and values.size:
        low, high = int(values.min()), int(values.max())
        if high - low <= 2 * values.size and high < 2**62:
            shifted = values.astype(np.intp, copy=False)
            shifted = shifted - low if low else shifted
            present = np.bincount(shifted.ravel()) > 0
            kept = (np.flatnonzero(present) + low).astype(values.dtype)
            return kept, shifted if present.all() else (np.cumsum(present) - 1)[shifted]
    if values.dtype.kind == "O":
        import pandas as pd

        codes, kept = pd.factorize(values.ravel(), sort=True)
        return kept, codes.reshape(values.shape)
    kept, codes = np.unique(values, return_inverse=True)
    return kept, codes.reshape(values.shape)
