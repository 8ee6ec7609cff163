"""The moments of training sets, by the cheapest sum that the form of their round allows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from outfold.core.arrays import Array, RowSets, encode
from outfold.core.rounds import Draws, HeldOut, Partition, Round, Windows
from outfold.engines.gram.design import Design
from outfold.engines.gram.moments import Moments

_BATCH_VALUES = 500_000
_BLOCK_VALUES = 4_000_000
_MOST_BLOCKS = 128
# Up to this width, all draws' Gram matrices are one product of counts and outer products.
_NARROW = 48
_SETS_AT_ONCE = 5
_ROWS_PER_BLOCK = 200


class TrainingSets:
    """Keeps the sums of the latest partitions, run of listed splits and expanding window."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.blocks = lru_cache(2)(partial(_blocks, design))
        self.whole = lru_cache(2)(lambda partition: design.gram(partition.rows))
        self._run = lru_cache(1)(partial(_overlapping, design))
        self._grown: tuple[Windows, Array, int, Array] | None = None

    @property
    def step(self) -> int:
        """How many splits to ask for at once."""
        return max(1, _BATCH_VALUES // self.design.width**2)

    def moments(self, round: Round, splits: range | Array) -> Moments:
        """The moments of ascending splits. One spoilt by cancellation is summed again alone."""
        splits = np.asarray(splits)
        moments = self.unchecked(round, splits)
        for index in np.flatnonzero(moments.lossy):
            moments[index : index + 1] = Moments.of_rows(self.design, round.train(splits[index]))
        return moments

    def has_blocks(self, round: Round) -> bool:
        """Whether the round's tested rows are parts whose Gram matrices are kept."""
        if not isinstance(round, HeldOut) or len(round) == 1:
            return False
        return _has_room(self.design, round.partition)

    def unchecked(self, round: Round, splits: Array) -> Moments:
        design, form = self.design, round.training
        if isinstance(form, HeldOut) and len(form) > 1:
            return self._held_out(form.partition, form.held[splits])
        if isinstance(form, Windows):
            return Moments.join(list(self._windows(form, splits)))
        if isinstance(form, Draws) and design.width <= _NARROW and len(splits) >= 8:
            return Moments.of_grams(design, self._drawn(form.rows, form.counts[splits]))
        size = min(_SETS_AT_ONCE, self.step)
        runs = (divmod(split, size) for split in splits.tolist())
        everyone = range(len(form))
        grams = [self._run(form, everyone[run * size :][:size])[place] for run, place in runs]
        return Moments.of_grams(design, np.array(grams))

    def _held_out(self, partition: Partition, held: Array) -> Moments:
        design, blocks = self.design, self.blocks(partition)
        if blocks is not None:
            # Adding up the others keeps the digits that subtracting an outlier's block loses.
            kept = np.ones((len(held), partition.count))
            np.put_along_axis(kept, held, 0.0, axis=1)
            return Moments.of_grams(design, np.tensordot(kept, blocks, 1))
        whole, out = self.whole(partition), partition.parts.pick(held.ravel())
        grams = design.grams(out.rows, out.offsets[:: held.shape[1]])
        moments = Moments.of_grams(design, np.subtract(whole, grams, out=grams))
        return replace(moments, magnitude=np.tile(whole.diagonal()[:-1], (len(held), 1)))

    def _drawn(self, rows: Array, counts: Array) -> Array:
        design = self.design
        grams = np.zeros((len(counts), design.width, design.width))
        for start in range(0, len(rows), 256):
            values = design.read_weighted(rows[start : start + 256])
            products = np.einsum("ri,rj->rij", values, values)
            grams += np.tensordot(counts[:, start : start + 256].astype(float), products, 1)
        return grams

    def _windows(self, form: Windows, splits: Array) -> Iterator[Moments]:
        """Runs of windows that share a core, each as that core plus its two fringes."""
        starts, stops = form.train_start[splits], form.train_stop[splits]
        is_forward = (np.diff(starts) >= 0).all() and (np.diff(stops) >= 0).all()
        low = 0
        while low < len(splits):
            high = int(np.searchsorted(starts, stops[low])) if is_forward else low + 1
            yield self.windows_around(form, starts[low:high], stops[low:high])
            low = high

    def windows_around(self, form: Windows, starts: Array, stops: Array) -> Moments:
        """Windows with ascending starts and stops that all hold ``starts[-1]:stops[0]``."""
        design = self.design
        shift, core = self._core(form, int(starts[-1]), int(stops[0]))
        grams = design.grams(form.order, np.append(stops[0], stops), shift)
        grams[0] = core
        _accumulate(grams)
        if starts[0] < starts[-1]:
            earlier = design.grams(form.order, starts, shift)
            grams[:-1] += _accumulate(earlier[::-1])[::-1]
        elif starts[0] == form.train_start[0]:
            self._grown = (form, shift, int(stops[-1]), grams[-1].copy())
        return Moments.of_grams(design, grams, shift)

    def _core(self, form: Windows, start: int, stop: int) -> tuple[Array, Array]:
        """A shift from inside the rows, since a series may drift far, and their Gram matrix."""
        if self._grown is not None and start == form.train_start[0]:
            known, shift, reached, gram = self._grown
            if known is form and reached <= stop:
                return shift, gram + self.design.gram(form.order[reached:stop], shift)
        rows = form.order[start:stop]
        shift = self.design.middle(rows)
        return shift, self.design.gram(rows, shift)


def _overlapping(design: Design, form: Round, splits: range) -> Array:
    """Gram matrices of a few sets. Rows that are in the same sets are summed once for all."""
    sets = [form.train(split) for split in splits]
    total = sum(map(len, sets))
    if len(sets) > 1 and total >= max(design.n / 4, _ROWS_PER_BLOCK * 2 ** len(sets)):
        marks = np.zeros(design.n, np.uint8)
        for bit, rows in enumerate(sets):
            marks[rows] |= 1 << bit
        kinds, labels = encode(marks)
        is_small = len(kinds) * design.width**2 <= _BLOCK_VALUES
        # A row that is in one set twice would be counted once.
        if is_small and np.bitwise_count(marks).sum() == total:
            blocks, first = RowSets.by_label(labels, len(kinds)), int(kinds[0] == 0)
            grams = design.grams(blocks.rows, blocks.offsets[first:])
            return np.tensordot(kinds[first:] >> np.arange(len(sets))[:, None] & 1, grams, 1)
    return np.array([design.gram(rows) for rows in sets])


def _blocks(design: Design, partition: Partition) -> Array | None:
    """The Gram matrix of each part, or None if they would take too much memory."""
    parts = partition.parts
    return design.grams(parts.rows, parts.offsets) if _has_room(design, partition) else None


def _has_room(design: Design, partition: Partition) -> bool:
    room = max(_BLOCK_VALUES, design.n * design.p // 2)
    return partition.count <= _MOST_BLOCKS and partition.count * design.width**2 <= room


def _accumulate(grams: Array) -> Array:
    """Running sums in place. ``cumsum`` would stride through memory once per entry."""
    if grams[0].size < 150:
        return np.cumsum(grams, axis=0, out=grams)
    for previous, gram in zip(grams, grams[1:], strict=False):  # noqa: RUF007
        gram += previous
    return grams
