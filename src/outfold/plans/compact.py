"""Recognise the form of listed splits, so that they get shortcuts and the right interval."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from outfold.core.arrays import Array, RowSets, distinct
from outfold.core.data import Structure
from outfold.core.errors import OutfoldError
from outfold.core.rounds import HeldOut, Listed, Round, Windows
from outfold.core.schedule import Design, DesignKind, Schedule
from outfold.plans.plan import require_size

# A training set is stored by its small side: None for "all rows but the tested", or a range.
_Train = Array | range | None


@dataclass(frozen=True, eq=False)
class _Trains(Sequence[Array]):
    stored: list[_Train]
    tests: RowSets
    n: int

    def __len__(self) -> int:
        return len(self.stored)

    def __getitem__(self, split: Any) -> Any:
        train = self.stored[split]
        if train is None:
            return np.delete(np.arange(self.n), self.tests[split])
        return np.arange(train.start, train.stop) if isinstance(train, range) else train


def compact(pairs: Iterable[tuple[Array, Array]], structure: Structure, name: str) -> Schedule:
    n = structure.n
    trains: list[_Train] = []
    tests, tested, covering, forward = [], 0, True, True
    for train, test in pairs:
        covering &= len(train) + len(test) == n
        forward &= bool(train.max() < test.min())
        trains.append(_small_side(train, test, n))
        tests.append(test)
        tested += len(test)
        require_size(len(tests), tested, "Use fewer splits.")
    if not tests:
        raise OutfoldError("cv holds no splits. Pass a plan that makes at least one.")
    packed = RowSets.of(tests)
    rounds: Sequence[Round] = [Listed(_Trains(trains, packed, n), packed)]
    partitions = _partitions(packed, n) if covering else []
    if partitions:
        rounds = partitions if all(train is None for train in trains) else rounds
        folds = len(partitions[0])
        kind: DesignKind = "loo" if folds == structure.n_units else "kfold"
        design = Design(kind, name, folds, len(partitions))
    elif structure.times is not None or (forward and len(tests) > 1):
        rounds = _windows(trains, tests, n) or rounds
        design = Design("rolling", name, len(tests))
    else:
        design = Design("holdout" if covering or len(tests) == 1 else "custom", name, 1, len(tests))
    return Schedule(tuple(rounds), design)


def _as_range(rows: Array) -> range | None:
    is_run = rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all()
    return range(rows[0], rows[-1] + 1) if is_run else None


def _small_side(train: Array, test: Array, n: int) -> _Train:
    is_rest = len(train) + len(test) == n and (train[1:] > train[:-1]).all()
    if is_rest and ((test[1:] > test[:-1]).all() or len(distinct(test)) == len(test)):
        return None
    return _as_range(train) or train


def _partitions(tests: RowSets, n: int) -> list[HeldOut]:
    """The repeats of K-fold that the test sets form, if they do."""
    repeats, extra = divmod(len(tests.rows), n)
    if extra or len(tests) % repeats:
        return []
    folds, rounds = len(tests) // repeats, []
    for first in range(0, len(tests), folds):
        sets = tests.between(first, first + folds)
        labels = np.full(n, -1)
        labels[sets.rows] = np.repeat(np.arange(folds), sets.sizes)
        if labels.min() < 0:
            return []
        rounds.append(HeldOut.each_part(labels, folds))
    return rounds


def _windows(trains: list[_Train], tests: list[Array], n: int) -> list[Round]:
    edges = []
    for train, rows in zip(trains, tests, strict=True):
        test = _as_range(rows)
        if train is None and test is not None and test.stop == n:
            train = range(test.start)
        if test is None or not isinstance(train, range):
            return []
        edges.append((train.start, train.stop, test.start, test.stop))
    return [Windows(np.arange(n), *np.array(edges).T)]
