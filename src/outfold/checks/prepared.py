"""Signs that the data were scaled or filtered with all rows in view."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtr, ndtri

from outfold.core.arrays import Array
from outfold.core.findings import Finding

_LEAST_FILTERED = 5
_MOST_FILTERED = 2000


def scaling_findings(values: Array) -> Iterator[Finding]:
    """``values`` holds all rows of the numeric columns that have many distinct values."""
    with np.errstate(all="ignore"):
        spreads = [np.nanstd(values, axis=0, ddof=ddof) for ddof in (0, 1)]
        is_unit = (np.abs(spreads[0] - 1) < 1e-5) | (np.abs(spreads[1] - 1) < 1e-5)
        standard = is_unit & (np.abs(np.nanmean(values, axis=0)) < 1e-5)
        ranged = (np.nanmin(values, axis=0) == 0) & (np.abs(np.nanmax(values, axis=0) - 1) < 1e-9)
    for scaled, sign in (
        (standard, "mean 0 and standard deviation 1"),
        (ranged, "the range 0 to 1"),
    ):
        if scaled.sum() >= max(0.8 * len(scaled), 1 if scaled is standard else 3):
            yield Finding(
                "scaled-before-split",
                f"{scaled.sum()} of {len(scaled)} numeric columns have exactly {sign}, so they "
                "were scaled with the test rows in view. The effect is small, of the order of 1 "
                f"in {len(values):,}. Pass the raw columns, and scale in a Pipeline.",
            )


def filtering_findings(values: Array, truth: Array, is_classes: bool) -> Iterator[Finding]:
    """Features that were picked for their link to the target bunch just above a cut-off.

    Real effects cannot bunch so: sampling alone spreads their z scores by about 1.
    """
    from sklearn.feature_selection import f_classif, f_regression

    values = values[:, np.isfinite(values).all(axis=0)]
    count = values.shape[1]
    if not _LEAST_FILTERED <= count <= _MOST_FILTERED or not truth.var():
        return
    z = -ndtri((f_classif if is_classes else f_regression)(values, truth)[1] / 2)
    if not (z.min() > 1.5 and z.mean() < 5):
        return
    shared = (np.abs(np.corrcoef(values.T)).sum() - count) / (count * (count - 1))
    if chdtr(count - 1, count * z.var() / max(1 - shared, 1e-9)) < 2e-3:
        yield Finding(
            "selected-before-split",
            f"All {count} numeric columns are linked to the target, with z scores bunched between "
            f"{z.min():.1f} and {z.max():.1f}, as if picked from many with the test rows in view. "
            "That can make pure noise look predictable. Pass all columns, and select in a "
            "Pipeline.",
            serious=True,
        )
