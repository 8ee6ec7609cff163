"""Scores of linear smoothers from their residuals and degrees of freedom."""

import numpy as np

from outfold.core.arrays import Array

CRITERIA = ("loo", "gcv", "aic", "aicc", "bic")
# A fit with fewer residual degrees of freedom than this passes through every row.
_INTERPOLATES = 1e-8


def criteria(
    residuals: Array, left_out: Array, freedom: Array, weights: Array | None
) -> dict[str, Array]:
    """Each of ``CRITERIA`` for M fits, from (M, n, t) residuals and the (M,) traces of H.

    Only rows with weight count. Each target has its own noise variance, which is a parameter.
    """
    _, n, t = residuals.shape
    n = n if weights is None else int(np.count_nonzero(weights))
    variance = np.average(residuals**2, axis=1, weights=weights)
    spare, d = np.where(n - freedom > _INTERPOLATES, n - freedom, np.nan), freedom + 1
    with np.errstate(divide="ignore"):
        misfit = np.where(np.isnan(spare), np.nan, n * np.log(variance).sum(axis=1))
        small_sample = 2 * d * (d + 1) / np.maximum(n - d - 1, 0)
    return {
        "loo": np.average(left_out**2, axis=1, weights=weights).mean(axis=1),
        "gcv": variance.mean(axis=1) * (n / spare) ** 2,
        "aic": misfit + 2 * t * d,
        "aicc": misfit + t * (2 * d + small_sample),
        "bic": misfit + t * d * np.log(n),
    }
