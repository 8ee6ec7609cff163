"""What one column alone says about the target: leaks, and identifiers."""

import math
from functools import lru_cache

import numpy as np

from outfold.checks.columns import Column
from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.findings import Finding

_LEAK_UNEXPLAINED = 0.01
# One label in a hundred out of place makes about this share of the changes of class.
_LEAK_CHANGES = 0.045
_MOST_TARGETS = 10
_LEAST_ROWS = 20


def first_target(data: Dataset) -> Array:
    return data.truth.reshape(data.n, -1)[:, 0]


def unexplained(column: Column, data: Dataset) -> float:
    """The share of a target's variation that is left between neighbours in the column.

    It is near 1 for an unrelated column, and near 0 if a target is any plain function of it.
    A column that is mostly present is judged by the rows that have it.
    """
    rows, present = _shuffled(data.n), np.isfinite(column.values)
    if len(column.distinct) > 1 and present.mean() >= 0.5:
        rows = rows[present[rows]]
    rows = rows[np.argsort(column.values[rows], kind="stable")]
    targets = data.truth[rows].reshape(len(rows), -1).T[:_MOST_TARGETS]
    if data.classes is not None:
        return min(map(_class_changes, targets))
    return min(_left_over(column.values[rows], target) for target in targets)


@lru_cache(1)
def _shuffled(n: int) -> Array:
    """An order that breaks ties between equal values without regard to the target."""
    return np.random.default_rng(0).permutation(n)


def _class_changes(ordered: Array) -> float:
    shares = np.bincount(ordered) / len(ordered)
    unavoidable = int(np.count_nonzero(shares)) - 1
    by_chance = len(ordered) * (1 - float(shares @ shares)) - unavoidable
    changes = int(np.count_nonzero(np.diff(ordered))) - unavoidable
    return changes / by_chance if by_chance > 1e-9 else 1.0


def _left_over(values: Array, ordered: Array) -> float:
    y, x = ordered - ordered.mean(), values - values.mean()
    if not (variation := float(y @ y)):
        return 1.0
    steps, spread = np.diff(y), float(x @ x)
    by_line = 1 - float(x @ y) ** 2 / spread / variation if spread > 0 else 1.0
    return min(float(steps @ steps) / (2 * variation), by_line)


def identifier_finding(column: Column, data: Dataset) -> Finding | None:
    if not column.is_identifier:
        return None
    explained = 1 - unexplained(column, data) if column.kind == "number" else 0.0
    leaks = explained > max(0.1, 4 / math.sqrt(data.n))
    effect = (
        "The rows are in an order that follows the target, so it alone explains "
        f"{explained:.0%} of it"
        if leaks
        else "A model can only memorise it, or read the order of the rows from it"
    )
    what = "counts the rows" if column.is_row_counter else "is different in nearly every row"
    message = f"{column.name!r} {what}. {effect}. Leave it out of the features."
    return Finding("id-column", message, serious=leaks)


def leak_finding(column: Column, data: Dataset, columns_tried: int) -> Finding | None:
    if data.n < _LEAST_ROWS or not _could_tell(data, columns_tried):
        return None
    left = unexplained(column, data)
    if left > (_LEAK_UNEXPLAINED if data.classes is None else _LEAK_CHANGES):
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
