"""Nested subsets of each training set, for learning curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.data import Structure
from outfold.core.rounds import Listed, Round
from outfold.core.schedule import Schedule
from outfold.plans.strata import strata_of, stratified_order, unit_strata


@dataclass(frozen=True, eq=False)
class Queue:
    """The order in which whole units join a growing training set.

    Forward in time the latest come first. Otherwise the order is random, with the strata taking
    turns in proportion to their sizes.
    """

    units: Array
    order: Array
    strata: Array | None = None

    @classmethod
    def of(cls, structure: Structure, schedule: Schedule, seed: int) -> "Queue":
        if schedule.design.kind == "rolling":
            ranks = np.arange(structure.n) if structure.times is None else structure.times.ranks
            return cls(ranks, np.arange(ranks.max(), -1, -1))
        rng = np.random.default_rng(seed)
        strata = unit_strata(strata_of("auto", structure), structure)
        order = stratified_order(structure.n_units, strata, rng)
        if strata is not None:
            sizes, ordered = np.bincount(strata), strata[order]
            place = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[ordered]
            order = order[np.argsort((place + rng.random(len(order))) / sizes[ordered])]
        return cls(structure.units, order, strata)

    def head(self, train: Array, size: float | int) -> Array:
        """The rows of the first units in ``train`` that come nearest to a count or a share."""
        wanted = size * len(train) if isinstance(size, float) else size
        if wanted >= len(train):
            return train
        units = self.units[train]
        counts = np.bincount(units, minlength=len(self.order))
        order = self._each_stratum_first(self.order[counts[self.order] > 0])
        reached = np.cumsum(counts[order])
        taken = max(int(np.searchsorted(reached - counts[order] / 2, wanted)), 1)
        chosen = np.zeros(len(counts), dtype=bool)
        chosen[order[:taken]] = True
        return train[chosen[units]]

    def _each_stratum_first(self, order: Array) -> Array:
        if self.strata is None:
            return order
        first = np.full(self.strata.max() + 1, len(order))
        np.minimum.at(first, self.strata[order], np.arange(len(order)))
        first = np.sort(first[first < len(order)])
        return np.concatenate([order[first], np.delete(order, first)])

    def shrink(self, schedule: Schedule, size: float | int) -> Schedule:
        """The same test rows, with each training set cut to ``size``."""
        if isinstance(size, float) and size == 1:
            return schedule
        rounds = tuple(
            Listed(_Heads(round, self, size), round.tested(range(len(round))))
            for round in schedule.rounds
        )
        return replace(schedule, rounds=rounds)


@dataclass(frozen=True, eq=False)
class _Heads(Sequence[Array]):
    round: Round
    queue: Queue
    size: float | int

    def __len__(self) -> int:
        return len(self.round)

    def __getitem__(self, split: Any) -> Any:
        return self.queue.head(self.round.train(split), self.size)
