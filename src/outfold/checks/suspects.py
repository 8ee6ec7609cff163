"""Cheap screens for structure that was not declared. The audit then measures each suspect."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from outfold.checks.columns import Column
from outfold.checks.single import first_target, unexplained
from outfold.core.arrays import Array, encode
from outfold.core.data import Dataset

_LEAST_GROUPS = 8
_SUSPECTS = 3
_NEIGHBOURS = 40


def group_codes(column: Column) -> Array:
    return encode(np.nan_to_num(column.values, nan=np.inf))[1]


def group_suspects(columns: Sequence[Column], data: Dataset) -> list[Column]:
    """Columns of labels whose rows have like targets, the likeliest first."""
    labels = [
        column
        for column in columns
        if column.kind != "date"
        and _LEAST_GROUPS <= len(column.distinct) <= data.n / 1.8
        and (column.is_named_as_identifier or not _is_measurement(column, data))
    ]
    left = {column: unexplained(column, data) for column in labels}
    alike = [column for column in labels if left[column] < min(0.95, 1 - 2.5 / np.sqrt(data.n))]
    return sorted(alike, key=lambda c: (not c.is_named_as_identifier, left[c]))[:_SUSPECTS]


def _is_measurement(column: Column, data: Dataset) -> bool:
    """Whether its values are fractional, or the target follows their order, as no label's does."""
    if column.kind == "text":
        return False
    if not column.is_whole:
        return True
    codes, truth = group_codes(column), first_target(data)
    if data.classes is not None:
        truth = truth == np.bincount(truth).argmax()
    means = np.bincount(codes, truth) / np.bincount(codes)
    return bool(np.mean(np.diff(means) ** 2) < 0.5 * means.var())


def time_suspects(columns: Sequence[Column]) -> list[Column]:
    """Columns of dates, or named as times."""
    # Fractional numbers in no order are more likely a duration.
    named = [
        c for c in columns if c.is_named_as_time and (c.is_whole or (np.diff(c.values) >= 0).all())
    ]
    usable = [c for c in columns if (c.kind == "date" or c in named) and len(c.distinct) >= 10]
    return sorted(usable, key=lambda c: (c.kind != "date", -len(c.distinct)))[:2]


def near_copies(values: Array) -> Array | None:
    """A code per row that near copies share: rows far closer than the local density explains.

    ``values`` holds distinct rows of continuous columns.
    """
    from scipy.sparse.csgraph import connected_components
    from sklearn.neighbors import NearestNeighbors

    n = len(values)
    if n < 30 or values.shape[1] < 2:
        return None
    far = min(_NEIGHBOURS, n // 2)
    # Ranks keep an outlier or a long tail from squeezing all other rows together.
    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in values.T])
    distances, neighbours = NearestNeighbors(n_neighbors=far).fit(ranks).kneighbors()
    reach = np.maximum(distances[:, far // 2 - 1], 1e-9)
    dimension = np.log(2) / max(np.mean(np.log(np.maximum(distances[:, -1], 1e-9) / reach)), 1e-9)
    # By chance, a share 0.005 of rows has a neighbour within this part of the reach.
    radius = min((0.01 / far) ** (1 / dimension), 0.25) * reach
    rows, places = np.nonzero(distances < radius[:, None])
    if len(np.unique(rows)) < max(0.05 * n, 10):
        return None
    links = sparse.coo_array((np.ones(len(rows)), (rows, neighbours[rows, places])), shape=(n, n))
    return connected_components(links, directed=False)[1]
