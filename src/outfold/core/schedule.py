"""The lazy, weighted sequence of splits that a plan makes for one data set."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from outfold.core.arrays import Array, RowSets, offsets_of
from outfold.core.rounds import Round, WithTraining

DesignKind = Literal[
    "kfold",  # each repeat tests every row once, in ``folds`` folds
    "loo",  # the same with one row or group per fold
    "lpo",
    "holdout",  # one split, or ``repeats`` random ones
    "rolling",  # forward in time, splits in order of their origin
    "blocked",  # purged K-fold over blocks of time
    "bootstrap",
    "custom",
]


@dataclass(frozen=True)
class Design:
    """What kind of schedule this is, for statistics and for the reader."""

    kind: DesignKind
    description: str
    folds: int = 1
    repeats: int = 1
    stratified: bool = False
    tested_on: str = "new rows"


@dataclass(frozen=True, eq=False)
class Schedule:
    """Rounds in sequence. A split weighs as its test rows do, unless ``shares`` says otherwise."""

    rounds: tuple[Round, ...]
    design: Design
    shares: Array | None = None

    @cached_property
    def starts(self) -> Array:
        """The number of each round's first split, and last the number of splits."""
        return offsets_of([len(round) for round in self.rounds])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        for round in self.rounds:
            for split in range(len(round)):
                yield round.train(split), round.test(split)

    @property
    def cells_per_split(self) -> int:
        return self.rounds[0].cells_per_split

    @cached_property
    def train_sizes(self) -> Array:
        return np.concatenate([round.train_sizes for round in self.rounds])

    @cached_property
    def cell_sizes(self) -> Array:
        return np.concatenate([round.cell_sizes for round in self.rounds])

    @cached_property
    def tested(self) -> RowSets:
        """All test rows, one set per cell."""
        return RowSets.join(round.tested(range(len(round))) for round in self.rounds)

    def pieces(self, splits: range) -> Iterator[tuple[Round, range, int]]:
        """Each round that ``splits`` meets, its own numbers for them, and its first split."""
        index = int(np.searchsorted(self.starts, splits.start, side="right")) - 1
        while index < len(self.rounds) and (first := int(self.starts[index])) < splits.stop:
            round = self.rounds[index]
            own = range(max(splits.start - first, 0), min(splits.stop - first, len(round)))
            yield round, own, first
            index += 1

    def train(self, split: int) -> Array:
        round, own, _ = next(self.pieces(range(split, split + 1)))
        return round.train(own.start)

    def within(self, rows: Array) -> "Schedule":
        """This schedule of a subset, in the ids of the data that ``rows`` were taken from."""
        return replace(self, rounds=tuple(round.within(rows) for round in self.rounds))

    def with_training(self) -> "Schedule":
        """The same fits, with a second cell per split that holds its training rows."""
        shares = None if self.shares is None else np.repeat(self.shares, 2)
        return Schedule(tuple(WithTraining(round) for round in self.rounds), self.design, shares)
