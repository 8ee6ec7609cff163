"""One 64-bit hash per row, equal for equal rows."""

import numpy as np
from scipy import sparse

from outfold.checks.columns import Columns
from outfold.core.arrays import Array

_VALUES_AT_ONCE = 2**16


def mix(values: Array, columns: Array) -> Array:
    """A hash of each value together with its column number."""
    canonical = np.where(np.isnan(values), np.nan, values + 0.0)  # -0.0 and odd NaNs
    bits = canonical.view(np.uint64) + (columns + 1).astype(np.uint64) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for _ in range(2):
        bits ^= bits >> np.uint64(31)
        bits *= np.uint64(0xD6E8FEB86659FD93)
    return bits ^ (bits >> np.uint64(32))


def hash_target(truth: Array) -> Array:
    values = truth.reshape(len(truth), -1).astype(float, copy=False)
    return mix(values, -2 - np.arange(values.shape[1])).sum(axis=1)


def hash_rows(columns: Columns, rows: Array, which: Array) -> Array:
    """Hashes over the columns ``which``. Those over different columns may be added."""
    if sparse.issparse(columns.X):
        packed = columns.X[rows][:, which]
        packed.sum_duplicates()
        terms = mix(packed.data.astype(float), which[packed.indices]) * (packed.data != 0)
        running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms)])
        return np.diff(running[packed.indptr])
    step = max(_VALUES_AT_ONCE // len(which), 1)
    pieces = (rows[start : start + step] for start in range(0, len(rows), step))
    return np.concatenate([mix(columns.block(piece, which), which).sum(axis=1) for piece in pieces])
