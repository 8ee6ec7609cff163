"""Rounds: runs of splits that share one compact form, which engines can exploit.

A split is one training set. Its test rows form one or more *cells*, each scored apart: the fit
without folds i and j has a cell for each. Rows may repeat (inside a bootstrap draw), and
training rows keep the order that they have in the data.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outfold.core.arrays import Array, RowSets, segment_sums


class Round(ABC):
    @property
    def cells_per_split(self) -> int:
        return 1

    @property
    def training(self) -> "Round":
        """The round whose form describes the training sets. If it is not this one, the tested
        rows need not be the rows that it holds out."""
        return self

    def __len__(self) -> int:
        return len(self.train_sizes)

    @property
    @abstractmethod
    def train_sizes(self) -> Array: ...

    @property
    @abstractmethod
    def cell_sizes(self) -> Array: ...

    @abstractmethod
    def train(self, split: int) -> Array: ...

    @abstractmethod
    def tested(self, splits: range) -> RowSets:
        """The test rows of consecutive splits, one set per cell."""

    @abstractmethod
    def within(self, rows: Array) -> "Round":
        """This round of a subset, in the ids of the data that ``rows`` were taken from."""

    def test(self, split: int) -> Array:
        return self.tested(range(split, split + 1)).rows


@dataclass(frozen=True, eq=False)
class Partition:
    """``rows`` dealt into ``count`` parts, none empty; ``rows[i]`` is in part ``labels[i]``.

    Outer and inner rounds share one instance, so an engine may key its sums on it.
    """

    rows: Array
    labels: Array
    count: int

    @cached_property
    def parts(self) -> RowSets:
        positions = RowSets.by_label(self.labels, self.count)
        return RowSets(self.rows_at(positions.rows), positions.offsets)

    @cached_property
    def _is_whole(self) -> bool:
        return bool(self.rows[-1] == len(self.rows) - 1 and (self.rows[1:] > self.rows[:-1]).all())

    def rows_at(self, positions: Array) -> Array:
        return positions if self._is_whole else self.rows[positions]


@dataclass(frozen=True, eq=False)
class HeldOut(Round):
    """Split s tests on the parts ``held[s]`` and trains on all others.

    This is K-fold, holdout, leave-one-out and leave-p-out. With ``apart``, each held part is a
    cell of its own.
    """

    partition: Partition
    held: Array
    apart: bool = False

    @classmethod
    def each_part(cls, labels: Array, count: int) -> "HeldOut":
        return cls(Partition(np.arange(len(labels)), labels, count), np.arange(count)[:, None])

    @property
    def cells_per_split(self) -> int:
        return self.held.shape[1] if self.apart else 1

    def __len__(self) -> int:
        return len(self.held)

    @cached_property
    def train_sizes(self) -> Array:
        return len(self.partition.rows) - self.partition.parts.sizes[self.held].sum(axis=1)

    @cached_property
    def cell_sizes(self) -> Array:
        sizes = self.partition.parts.sizes[self.held]
        return sizes.ravel() if self.apart else sizes.sum(axis=1)

    def train(self, split: int) -> Array:
        labels, held = self.partition.labels, self.held[split].tolist()
        kept = np.isin(labels, held, invert=True) if len(held) > 8 else labels != held[0]
        for part in held[1:8]:
            kept &= labels != part
        return self.partition.rows_at(kept.nonzero()[0])

    def tested(self, splits: range) -> RowSets:
        held = self.held[splits.start : splits.stop]
        if held.size == 1:
            return self.partition.parts.between(held.item(), held.item() + 1)
        sets = self.partition.parts.pick(held.ravel())
        return sets if self.apart else RowSets(sets.rows, sets.offsets[:: held.shape[1]])

    def within(self, rows: Array) -> "HeldOut":
        return replace(self, partition=replace(self.partition, rows=rows[self.partition.rows]))


@dataclass(frozen=True, eq=False)
class Windows(Round):
    """Split s trains on ``order[train_start[s]:train_stop[s]]``, and tests likewise.

    This is rolling origin, with ``order`` the rows sorted by time.
    """

    order: Array
    train_start: Array
    train_stop: Array
    test_start: Array
    test_stop: Array

    @cached_property
    def train_sizes(self) -> Array:
        return self.train_stop - self.train_start

    @cached_property
    def cell_sizes(self) -> Array:
        return self.test_stop - self.test_start

    def train(self, split: int) -> Array:
        return np.sort(self.order[self.train_start[split] : self.train_stop[split]], kind="stable")

    def tested(self, splits: range) -> RowSets:
        chosen = slice(splits.start, splits.stop)
        return RowSets.of_ranges(self.order, self.test_start[chosen], self.test_stop[chosen])

    def within(self, rows: Array) -> "Windows":
        return replace(self, order=rows[self.order])


@dataclass(frozen=True, eq=False)
class Draws(Round):
    """Split s trains on ``counts[s, i]`` copies of ``rows[i]``, and tests on the undrawn rows."""

    rows: Array
    counts: Array

    @cached_property
    def train_sizes(self) -> Array:
        return self.counts.sum(axis=1, dtype=np.intp)

    @cached_property
    def cell_sizes(self) -> Array:
        return np.array([len(counts) - np.count_nonzero(counts) for counts in self.counts])

    def train(self, split: int) -> Array:
        return np.repeat(self.rows, self.counts[split])

    def tested(self, splits: range) -> RowSets:
        return RowSets.of(self.rows.compress(self.counts[split] == 0) for split in splits)

    def within(self, rows: Array) -> "Draws":
        return replace(self, rows=rows[self.rows])


@dataclass(frozen=True, eq=False)
class Listed(Round):
    """Any splits at all. ``trains`` may compute each training set on request."""

    trains: Sequence[Array]
    tests: RowSets
    origin: Array | None = None

    def __len__(self) -> int:
        return len(self.tests)

    @cached_property
    def train_sizes(self) -> Array:
        return np.array([len(self.trains[split]) for split in range(len(self))])

    @cached_property
    def cell_sizes(self) -> Array:
        return self.tests.sizes

    def train(self, split: int) -> Array:
        rows = self.trains[split]
        return rows if self.origin is None else self.origin[rows]

    def tested(self, splits: range) -> RowSets:
        return self.tests.between(splits.start, splits.stop)

    def within(self, rows: Array) -> "Listed":
        tests = RowSets(rows[self.tests.rows], self.tests.offsets)
        return Listed(self.trains, tests, rows if self.origin is None else rows[self.origin])


@dataclass(frozen=True, eq=False)
class _Retested(Round):
    """The training sets of ``inner``, with other test rows."""

    inner: Round

    @property
    def training(self) -> Round:
        return self.inner

    def __len__(self) -> int:
        return len(self.inner)

    @property
    def train_sizes(self) -> Array:
        return self.inner.train_sizes

    def train(self, split: int) -> Array:
        return self.inner.train(split)


class WithTraining(_Retested):
    """Each split with two cells: its test rows, then its own training rows."""

    @property
    def cells_per_split(self) -> int:
        return 2

    @cached_property
    def cell_sizes(self) -> Array:
        return np.column_stack([self.inner.cell_sizes, self.train_sizes]).ravel()

    def tested(self, splits: range) -> RowSets:
        pairs = ((self.inner.test(split), self.train(split)) for split in splits)
        return RowSets.of(rows for pair in pairs for rows in pair)

    def within(self, rows: Array) -> "WithTraining":
        return WithTraining(self.inner.within(rows))


@dataclass(frozen=True, eq=False)
class OnAllRows(_Retested):
    """Each split tested on all of ``rows``, trained on or not."""

    rows: Array

    @cached_property
    def cell_sizes(self) -> Array:
        return np.full(len(self), len(self.rows))

    def tested(self, splits: range) -> RowSets:
        return RowSets.of(self.rows for _ in splits)

    def within(self, rows: Array) -> "OnAllRows":
        return OnAllRows(self.inner.within(rows), rows[self.rows])


def training_totals(round: Round, values: Array) -> Array:
    """The sum of per-row ``values`` over each training set, in linear time where it can be."""
    form = round.training
    if isinstance(form, HeldOut):
        parts = form.partition.parts
        sums = segment_sums(values[parts.rows], parts.offsets)
        return sums.sum(axis=0) - sums[form.held].sum(axis=1)
    if isinstance(form, Windows):
        running = np.insert(np.cumsum(values[form.order], axis=0), 0, 0, axis=0)
        return running[form.train_stop] - running[form.train_start]
    return np.array([values[form.train(split)].sum(axis=0) for split in range(len(form))])
