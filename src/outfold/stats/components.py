"""The three parts of the variance of K-fold cross-validation (Bengio and Grandvalet, 2004)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from outfold.core.arrays import Array, segment_sums
from outfold.core.losses import LossTable


class Components(NamedTuple):
    """The variance of one loss, and the covariance of two losses in one fold and in two."""

    single: float
    within_fold: float
    between_folds: float


def variance_components(tables: Sequence[LossTable], chances: Array | None = None) -> Components:
    """From the first repeat on each of many data sets, which may have unequal ``chances``.

    With n rows in folds of m, the mean loss has the variance
    ``(single + (m - 1) * within_fold + (n - m) * between_folds) / n``.
    """
    repeats = [_first_repeat(table) for table in tables]
    centre = np.average([losses.mean() for losses, _ in repeats], weights=chances)
    sums, counts = (
        np.average(
            [_products(values, offsets) for values, offsets in side], axis=0, weights=chances
        )
        for side in (
            [(losses - centre, offsets) for losses, offsets in repeats],
            [(np.ones(len(losses)), offsets) for losses, offsets in repeats],
        )
    )
    return Components(*np.divide(sums, counts, out=np.zeros(3), where=counts > 0).tolist())


def _first_repeat(table: LossTable) -> tuple[Array, Array]:
    assert table.row_losses is not None
    offsets = table.layout.tested.offsets[: table.layout.design.folds + 1]
    return table.row_losses[: offsets[-1]], offsets


def _products(values: Array, offsets: Array) -> Array:
    """Sums of products of a value with itself, with its fold's others, and with all the rest."""
    folds = segment_sums(values, offsets)
    return np.diff([0.0, values @ values, folds @ folds, folds.sum() ** 2])
