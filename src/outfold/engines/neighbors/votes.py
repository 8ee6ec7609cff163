"""Predictions for many k from one list of neighbours, and which of them a tie could change."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outfold.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Poll:
    """The targets, distances and rounding errors of each query's neighbours, nearest first.

    The lists go past the largest of the ascending ``ks``, unless they are ``complete``: they
    hold every training row. ``tolerance`` is the relative error allowed in a weight.
    Results have one entry per k and query.
    """

    targets: Array
    distances: Array
    errors: Array
    complete: bool
    ks: Array
    by_distance: bool
    tolerance: float

    @cached_property
    def weights(self) -> Array:
        distances = self.distances[:, : self.ks[-1]]
        if not self.by_distance:
            return np.ones(distances.shape)
        # Rows at distance 0 take all the weight.
        with np.errstate(divide="ignore"):
            return np.where(distances[:, :1] == 0, distances == 0, 1 / distances)

    @cached_property
    def totals(self) -> Array:
        return self.weights.cumsum(axis=1).T[self.ks - 1]

    def means(self) -> Array:
        targets = self.targets[:, : self.ks[-1]]
        columns = targets.reshape(*self.weights.shape, -1) * self.weights[..., None]
        sums = columns.cumsum(axis=1).transpose(1, 0, 2)[self.ks - 1]
        return (sums / self.totals[..., None]).reshape(*self.totals.shape, *targets.shape[2:])

    def shares(self, classes: int) -> Array:
        """The share of the vote for each class, with the classes on the first axis."""
        queries, depth = self.weights.shape
        first_k = np.searchsorted(self.ks, np.arange(1, depth + 1))
        bins = (self.targets[:, :depth] * len(self.ks) + first_k) * queries
        bins += np.arange(queries)[:, None]
        votes = np.bincount(bins.ravel(), self.weights.ravel(), classes * self.totals.size)
        return votes.reshape(classes, len(self.ks), queries).cumsum(axis=1) / self.totals

    @cached_property
    def swing(self) -> Array:
        """The largest share of the vote that could go to another target, by ties or rounding."""
        swing = np.zeros(self.totals.shape)
        level = np.diff(self.distances, axis=1) <= self.errors[:, 1:] + self.errors[:, :-1]
        if len(tied := np.flatnonzero(level.any(axis=1))):
            places = self._contested_places(level[tied], self.targets[tied])
            swing[:, tied] = (places * self.weights[tied][:, self.ks - 1]).T / self.totals[:, tied]
        if self.by_distance:
            swing[:, self.errors[:, 0] > self.tolerance * self.distances[:, 0]] = 1
        return swing

    def is_close(self, shares: Array) -> Array:
        """Whether ties or rounding could change the winning class."""
        reach = 2 * self.swing + 4 * self.tolerance * (self.by_distance | (self.swing > 0))
        return (shares > shares.max(axis=0) - reach).sum(axis=0) > 1

    def _contested_places(self, level: Array, targets: Array) -> Array:
        """How many of the k places could go to other rows of a run of equal distances."""
        queries, depth = len(level), level.shape[1] + 1
        places, edge = np.arange(depth), np.ones((queries, 1), dtype=bool)
        starts = np.where(np.hstack([edge, ~level]), places, 0)
        lasts = np.where(np.hstack([~level, edge]), places, depth)
        start = np.maximum.accumulate(starts, axis=1)[:, self.ks - 1]
        last = np.minimum.accumulate(lasts[:, ::-1], axis=1)[:, depth - self.ks]
        differs = (targets[:, 1:] != targets[:, :-1]).reshape(*level.shape, -1).any(axis=2)
        changes = np.hstack([edge, differs]).cumsum(axis=1)
        is_mixed = np.take_along_axis(changes, last, 1) > np.take_along_axis(changes, start, 1)
        inside, outside = self.ks - start, last + 1 - self.ks
        is_open = (last == depth - 1) & (not self.complete)
        return np.where(is_open, inside, np.minimum(inside, outside) * is_mixed)
