"""Intervals from fits on a schedule of their own. Each gives a centre and its spread."""

import numpy as np

from outfold.core.arrays import Array, encode
from outfold.core.losses import LossTable
from outfold.stats.published import units_of
from outfold.stats.spread import Spread


def conservative_z(table: LossTable, splits: int) -> tuple[float, Spread]:
    """Nadeau and Bengio (2003). The table holds runs of ``splits`` random holdouts: one run on
    all rows, then one on each half of each halving."""
    weights = table.split_weights.reshape(-1, splits, 1)
    means = table.split_means.reshape(len(weights), splits, -1)
    with np.errstate(all="ignore"):
        runs = (np.where(weights > 0, means, 0) * weights).sum(axis=1) / weights.sum(axis=1)
        values = runs[:, 0] if table.metric.aggregation == "row" else table.metric.value(runs)
    return float(values[0]), Spread(float(np.mean((values[1::2] - values[2::2]) ** 2) / 2), np.inf)


def bates(outer: LossTable, inner: LossTable) -> tuple[float, Spread]:
    """Bates, Hastie and Tibshirani (2024), as mlr3inferr has it.

    ``outer`` is repeated K-fold. ``inner`` holds, for each of its repeats, the fits without each
    two folds.
    """
    assert outer.row_losses is not None and inner.row_losses is not None
    folds, n = outer.layout.design.folds, outer.layout.n
    repeat = np.arange(len(inner.row_losses)) // (n * (folds - 1))
    fold_of = np.empty((outer.layout.design.repeats, n), dtype=np.intp)
    fold_of[outer.layout.split_of // folds, outer.layout.tested.rows] = (
        outer.layout.split_of % folds
    )
    # A row of one left-out fold serves the other as an inner loss.
    pair_sums = np.add(*np.triu_indices(folds, 1))
    serves = pair_sums[inner.layout.split_of % len(pair_sums)]
    serves += repeat * folds - fold_of[repeat, inner.layout.tested.rows]
    inside = np.bincount(serves, _weighted(inner)) / np.bincount(serves, inner.row_weights)
    counted = outer.split_weights > 0
    errors = (inside - outer.split_means[:, 0]) ** 2 - _variances_of_split_means(outer)
    floor = units_of(inner).single
    variance = np.clip((folds - 1) / folds * np.nanmean(errors[counted]), floor, folds * floor)
    bias = (1 + (folds - 2) / folds) * (inner.means[0] - outer.means[0])
    return float(inner.means[0] - bias), Spread(float(variance), np.inf)


def _weighted(table: LossTable) -> Array:
    assert table.row_losses is not None
    return np.where(table.row_weights > 0, table.row_losses, 0) * table.row_weights


def _variances_of_split_means(table: LossTable) -> Array:
    layout, splits = table.layout, table.layout.split_of
    units = layout.tested.rows if layout.groups is None else layout.groups[layout.tested.rows]
    visits, codes = encode(splits * layout.n + units)
    moves = _weighted(table) - table.row_weights * table.split_means[splits, 0]
    counts = np.bincount(visits // layout.n)
    squares = np.bincount(visits // layout.n, np.bincount(codes, moves) ** 2)
    with np.errstate(all="ignore"):
        variances = squares / table.split_weights**2 * counts / (counts - 1)
    return np.where(counts > 1, variances, 0.0)
