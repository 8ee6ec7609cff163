"""What one column alone says about the target: leaks, and identifiers."""

import math

import numpy as np

from outfold.checks.columns import Column
from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.findings import Finding

_LEAK_UNEXPLAINED = 0.01
_LEAST_ROWS = 20


def first_target(data: Dataset) -> Array:
    return data.truth.reshape(data.n, -1)[:, 0]


def unexplained(column: Column, data: Dataset) -> float:
    """The share of the target's variation that is left between neighbours in the column.

    It is near 1 for an unrelated column, and near 0 if the target is any plain function of it.
    """
    shuffled = np.random.default_rng(0).permutation(data.n)
    truth = first_target(data)
    ordered = truth[shuffled[np.argsort(column.values[shuffled], kind="stable")]]
    if data.classes is not None:
        shares = np.bincount(truth) / data.n
        unavoidable = np.count_nonzero(shares) - 1
        changes = int(np.count_nonzero(np.diff(ordered)) - unavoidable)
        return float(changes / max(float(data.n * (1 - shares @ shares) - unavoidable), 1e-9))
    if not truth.var():
        return 1.0
    left = np.mean(np.diff(ordered) ** 2) / (2 * truth.var())
    is_linear_too = len(column.distinct) > 1 and np.isfinite(column.values).all()
    return float(
        min(left, 1 - np.corrcoef(column.values, truth)[0, 1] ** 2) if is_linear_too else left
    )


def identifier_finding(column: Column, data: Dataset) -> Finding | None:
    if not column.is_identifier:
        return None
    explained = 1 - unexplained(column, data) if column.kind == "number" else 0.0
    leaks = explained > max(0.1, 4 / math.sqrt(data.n))
    effect = (
        "The rows are in an order that follows the target, so it alone explains "
        f"{explained:.0%} of it"
        if leaks
        else "It explains next to nothing here, and a model can only memorise it"
    )
    what = "counts the rows" if column.is_row_counter else "is different in nearly every row"
    message = f"{column.name!r} {what}. {effect}. Leave it out of the features."
    return Finding("id-column", message, serious=leaks)


def leak_finding(column: Column, data: Dataset, columns_tried: int) -> Finding | None:
    if data.n < _LEAST_ROWS or not _could_tell(data, columns_tried):
        return None
    if (left := unexplained(column, data)) > _LEAK_UNEXPLAINED:
        return None
    message = (
        f"{column.name!r} alone explains {1 - left:.1%} of the target. If it is derived from the "
        "target, or is not known when a prediction is needed, leave it out."
    )
    return Finding("target-leak", message, serious=True)


def _could_tell(data: Dataset, columns_tried: int) -> bool:
    """Whether the classes are large enough that no column sorts them by luck."""
    if data.classes is None:
        return True
    counts = np.bincount(first_target(data)).tolist()
    orders = math.lgamma(data.n + 1) - sum(math.lgamma(count + 1) for count in counts)
    return orders - math.lgamma(len(counts) + 1) > math.log(1e5 * columns_tried)
