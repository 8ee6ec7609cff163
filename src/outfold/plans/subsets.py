"""Nested subsets of each training set, for learning curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from outfold.core.arrays import Array, RowSets
from outfold.core.data import Structure
from outfold.core.rounds import Listed, Round
from outfold.core.schedule import Schedule
from outfold.plans.strata import strata_of, stratified_order, unit_strata

_BITS_KEPT = 10**9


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

    def heads(self, train: Array, sizes: Sequence[float]) -> Array:
        """For each count or share, a mask of the first units in ``train`` that come nearest."""
        units = self.units[train]
        counts = np.bincount(units, minlength=len(self.order))
        order = self._each_stratum_first(self.order[counts[self.order] > 0])
        middles, queued = np.zeros(len(counts)), counts[order]
        middles[order[1:]] = (np.cumsum(queued) - queued / 2)[1:]
        wanted = [size * len(train) if isinstance(size, float) else size for size in sizes]
        return middles[units] < np.array(wanted)[:, None]

    def _each_stratum_first(self, order: Array) -> Array:
        if self.strata is None:
            return order
        first = np.full(self.strata.max() + 1, len(order))
        np.minimum.at(first, self.strata[order], np.arange(len(order)))
        first = np.sort(first[first < len(order)])
        return np.concatenate([order[first], np.delete(order, first)])

    def shrink(self, schedule: Schedule, sizes: Sequence[float]) -> list[Schedule]:
        """For each size, the same test rows with every training set cut to that size."""
        is_small = len(schedule) * len(self.units) * len(sizes) <= _BITS_KEPT
        cut = [_Subsets(round, self, sizes, {} if is_small else None) for round in schedule.rounds]

        def rounds(index: int) -> tuple[Round, ...]:
            return tuple(Listed(_OneSize(one, index), one.tested) for one in cut)

        return [
            schedule
            if isinstance(size, float) and size == 1
            else replace(schedule, rounds=rounds(index))
            for index, size in enumerate(sizes)
        ]


@dataclass(frozen=True, eq=False)
class _Subsets:
    """All sizes of one round. A split's subsets are found together, and kept as bits."""

    round: Round
    queue: Queue
    sizes: Sequence[float]
    kept: dict[int, Array] | None

    @cached_property
    def tested(self) -> RowSets:
        return self.round.tested(range(len(self.round)))

    def rows(self, split: int, index: int) -> Array:
        train, kept = self.round.train(split), {} if self.kept is None else self.kept
        if split not in kept:
            kept[split] = np.packbits(self.queue.heads(train, self.sizes), axis=1)
        return train.compress(np.unpackbits(kept[split][index], count=len(train)).view(bool))


@dataclass(frozen=True, eq=False)
class _OneSize(Sequence[Array]):
    subsets: _Subsets
    index_of_size: int

    def __len__(self) -> int:
        return len(self.subsets.round)

    def __getitem__(self, split: Any) -> Any:
        return self.subsets.rows(split, self.index_of_size)
