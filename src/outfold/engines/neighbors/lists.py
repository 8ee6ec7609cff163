"""The neighbours of tested rows among their training rows, from as few searches as will do."""

import math
from threading import Lock
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.engine import Request
from outfold.core.rounds import HeldOut, Round
from outfold.engines.neighbors.search import Index, Neighbors, Space

# The neighbours of all rows are kept for later splits if they are no more than this many.
_KEPT_NEIGHBORS = 8_000_000
# Parts up to this size are cheaper to strike from a longer list than to search without.
_SMALL_PART = 64


class Lists:
    """A search among all rows serves every split that holds out few of them: its own
    neighbours are the first that it trains on."""

    def __init__(self, space: Space) -> None:
        self.space, self.n = space, space.points.shape[0]
        self.index: Index | None = None
        self.kept: Neighbors | None = None
        self.lock = Lock()

    def shared_depth(self, round: Round, count: int) -> int | None:
        """How long the lists among all rows must be for this round; None if they do not pay."""
        if not isinstance(round, HeldOut) or np.any(np.diff(round.partition.rows) <= 0):
            return None
        share = round.train_sizes.min() / self.n
        held = len(round.partition.rows) - round.train_sizes.min()
        is_small = held <= _SMALL_PART and len(round) > 20 and 4 * round.cell_sizes.sum() >= self.n
        spare = held if is_small else 1
        depth = min(math.ceil((count + 4 * math.sqrt(count * (1 - share))) / share) + spare, self.n)
        is_kept = self.kept is not None and self.kept.ids.shape[1] >= depth
        repays = round.cell_sizes.sum() >= 3 * self.n and self.n * depth <= _KEPT_NEIGHBORS
        return depth if share > 0.4 and (is_small or is_kept or repays) else None

    def nearest(self, request: Request, count: int) -> Neighbors:
        """``count`` neighbours of each tested row. Every training set must have as many rows."""
        rows, splits = request.tested.rows, split_of_rows(request)
        found = Neighbors(np.empty((len(rows), count), np.intp), np.empty((len(rows), count)))
        waiting = np.ones(len(rows), dtype=bool)
        if depth := self.shared_depth(request.round, count):
            among_all = self._among_all(rows, depth)
            allowed = self._is_training(request.round, splits, among_all.ids)
            waiting = allowed.sum(axis=1) < count
            _fill(found, ~waiting, among_all.take(~waiting).first(allowed[~waiting], count))
        for split, own in by_split(splits, waiting).items():
            _fill(
                found, own, self.space.index(request.round.train(split)).nearest(rows[own], count)
            )
        return found

    def _among_all(self, rows: Array, depth: int) -> Neighbors:
        with self.lock:
            self.index = self.index or self.space.index(np.arange(self.n))
            if self.n * depth <= _KEPT_NEIGHBORS:
                if self.kept is None or self.kept.ids.shape[1] < depth:
                    self.kept = self.index.nearest(np.arange(self.n), depth)
                return self.kept.take(rows)
        return self.index.nearest(rows, depth)

    def _is_training(self, round: Any, splits: Array, ids: Array) -> Array:
        part_of = np.full(self.n, -1)
        part_of[round.partition.rows] = round.partition.labels
        parts = part_of[ids]
        allowed = parts >= 0
        for held in round.held[splits].T:
            allowed &= parts != held[:, None]
        return allowed


def _fill(found: Neighbors, queries: Any, part: Neighbors) -> None:
    found.ids[queries], found.distances[queries] = part.ids, part.distances


def split_of_rows(request: Request) -> Array:
    """The split that tests each of a request's rows."""
    sizes = np.diff(request.tested.offsets[:: request.round.cells_per_split])
    return np.repeat(np.arange(request.splits.start, request.splits.stop), sizes)


def by_split(splits: Array, chosen: Array) -> dict[int, Array]:
    """The positions of the chosen rows, under their ascending ``splits``."""
    positions = np.flatnonzero(chosen)
    distinct, starts = np.unique(splits[positions], return_index=True)
    return dict(zip(distinct.tolist(), np.split(positions, starts[1:]), strict=False))
