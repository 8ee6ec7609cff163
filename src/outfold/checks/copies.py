"""Find rows that are equal beyond what chance explains."""

from collections.abc import Iterator

import numpy as np

from outfold.core import tables
from outfold.core.arrays import Array, encode
from outfold.core.data import Dataset

# Copies are declared when equal pairs outnumber those expected by chance this many times.
_EXCESS = 10


def find_copies(data: Dataset) -> Array | None:
    """A code per row that copies share; None if there are no copies."""
    rows, codes = np.arange(data.n), np.zeros(data.n, dtype=np.intp)
    for column in _columns(data):
        codes = encode(codes * data.n + encode(column[rows])[1])[1]
        repeated = np.bincount(codes)[codes] > 1
        rows, codes = rows[repeated], codes[repeated]
        if not len(rows):
            return None
    if not codes.any() and len(rows) == data.n:
        return None
    labels = np.arange(data.n)
    labels[rows] = data.n + codes
    labels = encode(labels)[1]
    chance = np.prod([_pairs(encode(c)[1]) / _pairs(np.zeros(data.n, int)) for c in _columns(data)])
    expected = chance * data.n * (data.n - 1) / 2
    return labels if _pairs(labels) > _EXCESS * expected else None


def _pairs(codes: Array) -> float:
    counts = np.bincount(codes).astype(float)
    return float(counts @ (counts - 1) / 2)


def _columns(data: Dataset) -> Iterator[Array]:
    if tables.is_table(data.X):
        for name in tables.column_names(data.X):
            yield np.asarray(data.X[name]).astype(str)
    elif data.matrix is not None:
        yield from data.matrix.T
