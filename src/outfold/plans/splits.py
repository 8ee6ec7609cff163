"""The user's own splits, listed or from a scikit-learn splitter, checked one by one."""

import copy
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from outfold.core import tables
from outfold.core.arrays import Array
from outfold.core.data import Structure
from outfold.core.errors import OutfoldError, listing
from outfold.core.schedule import Schedule
from outfold.plans.compact import compact
from outfold.plans.leave_out import MAX_SUBSETS, LeaveOneOut
from outfold.plans.plan import Plan
from outfold.plans.rolling import RollingOrigin


@dataclass(frozen=True, repr=False, eq=False)
class Splits(Plan):
    """Any (train, test) pairs of row positions or masks.

    ``weights`` gives each split's part in the estimate; by default a split weighs as its test
    rows do.
    """

    respects_time: ClassVar[bool] = True

    pairs: Any
    weights: Any = None

    def __post_init__(self) -> None:
        try:
            pairs = tuple((np.array(train), np.array(test)) for train, test in self.pairs)
        except (TypeError, ValueError):
            raise OutfoldError("Each split must be a pair: (training rows, test rows).") from None
        if not pairs:
            raise OutfoldError(
                "cv holds no splits. A generator can be used once only: pass a list."
            )
        object.__setattr__(self, "pairs", pairs)
        if self.weights is not None:
            weights = np.array(self.weights, dtype=float)
            total = weights.sum()
            if weights.shape != (len(pairs),) or weights.min() < 0 or not 0 < total < np.inf:
                raise OutfoldError(
                    f"weights must be {len(pairs)} finite numbers of 0 or more, one per split, "
                    "and not all 0."
                )
            object.__setattr__(self, "weights", weights / total)

    def _fixed_count(self) -> int:
        return len(self.pairs)

    def _build(self, structure: Structure, seed: int) -> Schedule:
        if structure.origin is not None:
            raise OutfoldError(
                "Listed splits cannot be inner folds, because each outer training set has other "
                "rows. Give Tuned a number of folds, a plan or a splitter."
            )
        schedule = compact(_checked(self.pairs, structure), structure, "given splits")
        return replace(schedule, shares=self.weights)


@dataclass(frozen=True, repr=False, eq=False)
class FromSplitter(Plan):
    """A scikit-learn splitter. One that shuffles without a seed gets the verb's."""

    respects_time: ClassVar[bool] = True

    splitter: Any

    def __repr__(self) -> str:
        return " ".join(repr(self.splitter).split())

    def inner(self, folds: int | None) -> Plan | None:
        if type(self.splitter).__name__ != "TimeSeriesSplit":
            return None
        return RollingOrigin(window=self.splitter.max_train_size, gap=self.splitter.gap).inner(
            folds
        )

    def _build(self, structure: Structure, seed: int) -> Schedule:
        splitter = copy.copy(self.splitter)
        kind = type(splitter)
        is_plain = structure.groups is None and structure.times is None
        if is_plain and kind.__name__ == "LeaveOneOut" and kind.__module__.startswith("sklearn."):
            return LeaveOneOut().schedule(structure)
        if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
            splitter.random_state = seed
        return compact(_checked(self._pairs(splitter, structure), structure), structure, repr(self))

    def _pairs(self, splitter: Any, structure: Structure) -> Iterator[tuple[Any, Any]]:
        X, rows, names = structure.table, structure.origin, structure.group_names
        X = X if rows is None else tables.take(X, rows)
        groups = structure.groups if names is None else names[structure.groups]
        try:
            count = splitter.get_n_splits(X, structure.target, groups)
            if count > MAX_SUBSETS:
                raise OutfoldError(
                    f"it makes {count:,} splits, and the limit is {MAX_SUBSETS:,}. Draw some of "
                    "them, for example with outfold.LeavePOut(p, sample=1000)."
                )
            with warnings.catch_warnings():
                # A splitter that ignores groups is caught by the check of its splits.
                warnings.filterwarnings("ignore", "The groups parameter is ignored")
                pairs = iter(splitter.split(X, structure.target, groups))
            yield from pairs
        except ValueError as error:
            raise OutfoldError(f"{self!r} cannot split these rows: {error}") from error


def _checked(pairs: Iterable[Any], structure: Structure) -> Iterator[tuple[Array, Array]]:
    for number, pair in enumerate(pairs):
        train, test = (_positions(side, number, structure.n) for side in pair)
        if len(shared := _in_both(train, test, structure.n)):
            raise OutfoldError(
                f"Split {number} tests on rows that it trains on: {listing(shared)}. "
                "Take them out of one side."
            )
        if structure.times is not None:
            _require_forward(structure.times.ranks, train, test, number)
        elif structure.groups is not None:
            _require_whole_groups(structure, train, test, number)
        yield train, test


def _positions(side: Any, number: int, n: int) -> Array:
    rows = np.asarray(side)
    if rows.dtype == bool and rows.shape == (n,):
        rows = np.flatnonzero(rows)
    if rows.size == 0:
        raise OutfoldError(f"Split {number} has an empty side. Give it training and test rows.")
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n:
        raise OutfoldError(
            f"Split {number} must hold row positions from 0 to {n - 1}, or a mask of {n} values."
        )
    return rows.astype(np.intp, copy=False)


def _in_both(first: Array, second: Array, count: int) -> Array:
    present = np.zeros(count, dtype=bool)
    present[first] = True
    return second[present[second]]


def _require_forward(ranks: Array, train: Array, test: Array, number: int) -> None:
    if ranks[train].max() >= ranks[test].min():
        raise OutfoldError(
            f"time is declared, and split {number} trains on times that are not before its test "
            "rows. Leave cv unset, or use RollingOrigin or PurgedKFold."
        )


def _require_whole_groups(structure: Structure, train: Array, test: Array, number: int) -> None:
    groups, names = structure.units, structure.group_names
    if len(cut := _in_both(groups[train], groups[test], structure.n_units)):
        what = "the copies of a row" if names is None else f"group {str(names[cut[0]])!r}"
        raise OutfoldError(
            f"Split {number} cuts {what} in two, with rows on both sides. "
            "Use a number of folds or outfold.KFold, which keep groups whole."
        )
