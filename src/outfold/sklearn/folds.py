"""The splits that scikit-learn would use, drawn once and kept by their small side."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import LeaveOneOut

from outfold import plans
from outfold.core.data import Structure
from outfold.core.intake import read_structure
from outfold.core.schedule import Schedule
from outfold.core.tables import count_rows
from outfold.plans.compact import compact

# A plain list holds splits that the runner would refuse, such as ones that test on training rows.
Folds: TypeAlias = Schedule | list[tuple[Any, Any]]


def draw_folds(cv: Any, X: Any, y: Any, groups: Any) -> Folds:
    n = count_rows(X)
    if isinstance(cv, plans.Plan):
        return cv.schedule(read_structure(X, y, groups))
    if type(cv) is LeaveOneOut and n > 2:
        return plans.LeaveOneOut().schedule(Structure(n))
    return as_folds(cv.split(X, y, groups=groups), n, type(cv).__name__)


def as_folds(pairs: Iterable[Any], n: int, name: str) -> Folds:
    rest = iter(pairs)
    odd: list[Any] = []

    def ordinary() -> Iterator[Any]:
        for train, test in rest:
            if not _is_ordinary(np.asarray(train), np.asarray(test), n):
                odd.append((train, test))
                return
            yield np.asarray(train, dtype=np.intp), np.asarray(test, dtype=np.intp)

    leading = ordinary()
    if (first := next(leading, None)) is None:
        return [*odd, *rest]
    schedule = compact(chain([first], leading), Structure(n), name.strip("_"))
    return [*schedule, *odd, *rest] if odd else schedule


def _is_ordinary(train: Any, test: Any, n: int) -> bool:
    for rows in (train, test):
        if rows.ndim != 1 or rows.dtype.kind not in "iu" or not rows.size:
            return False
        if rows.min() < 0 or rows.max() >= n:
            return False
    trained = np.zeros(n, dtype=bool)
    trained[train] = True
    return not trained[test].any()
