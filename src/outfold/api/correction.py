"""Gather what the winner's correction needs: every candidate's sums over independent bundles."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np
from scipy import sparse

from outfold.api.search import Search
from outfold.core.arrays import Array, RowSets, encode
from outfold.core.losses import share_factors
from outfold.core.metric import Cells
from outfold.core.outputs import Outputs
from outfold.core.scores import ScoreTable
from outfold.run.jobs import Job
from outfold.run.sinks import cells_of
from outfold.stats.rules import pick
from outfold.stats.winner import out_of_bag_winners

# Past this many rows or groups, they are resampled in bundles. Sums of many independent units
# vary as the units do, so nothing is lost, and memory does not grow with the rows.
_BUNDLES = 1000
_MOST_SUMS = 10_000_000
_FOLDS_TO_RESAMPLE = 5
_MOST_PASSES = 9
_LEAST_SHARE_KEPT = 0.2


def _passes(tested: RowSets) -> Iterator[slice]:
    """Runs of consecutive splits that test each tested row once, until one falls short.

    Only within such a run are the splits' scores independent enough to be resampled.
    """
    count, start = np.count_nonzero(np.bincount(tested.rows)), 0
    while start < len(tested):
        stop = int(np.searchsorted(tested.offsets, tested.offsets[start] + count))
        if stop > len(tested):
            return
        rows = tested.between(start, stop).rows
        if len(rows) != count or np.bincount(rows).max() > 1:
            return
        yield slice(start, stop)
        start = stop


class Correction:
    """A sink that listens to the search if its fits are dear, and else reruns it on first use."""

    table: ScoreTable

    def __init__(self, search: Search) -> None:
        self.search, self.metric = search, search.metric
        self.schedule, self.data = search.study.schedule, search.study.data
        self._heard = np.zeros(len(search.roster.learners), dtype=np.intp)
        # A score within a fold cannot be cut into rows, so the folds themselves are resampled.
        is_within = self.metric.aggregation == "fold"
        self._passes = [*islice(_passes(self.schedule.tested), _MOST_PASSES)] if is_within else []
        folds = self._passes[0].stop if self._passes else 0
        self._by_fold = folds >= _FOLDS_TO_RESAMPLE or bool(self.metric.need.probes)

    def listener(self) -> "Correction | None":
        return None if self._by_fold or self.search.is_cheap(self.schedule) else self

    @cached_property
    def _bundle_of(self) -> Array:
        structure = self.data.structure
        affordable = _MOST_SUMS // (len(self._heard) * self.metric.width)
        most = min(_BUNDLES, max(affordable, _BUNDLES // 20))
        most = 2 * _FOLDS_TO_RESAMPLE if self.metric.aggregation == "fold" else most
        if self.schedule.design.kind not in ("rolling", "blocked"):
            return np.random.default_rng(0).permutation(structure.n_units)[structure.units] % most
        # Neighbours in time are alike, so bundles are runs of the tested times.
        ranks = np.arange(structure.n) if structure.times is None else structure.times.ranks
        tested = encode(ranks[self.schedule.tested.rows])[0]
        count = min(most, round(2 * np.sqrt(len(tested))), len(tested))
        return np.minimum(np.searchsorted(tested, ranks), len(tested) - 1) * count // len(tested)

    @cached_property
    def _sums(self) -> Array:
        return np.zeros((len(self._heard), int(self._bundle_of.max()) + 1, self.metric.width))

    @cached_property
    def _factors(self) -> Array | None:
        if self.schedule.shares is None:
            return None
        totals = cells_of(self.data, self.schedule.tested).totals
        return share_factors(totals, self.schedule.shares)

    def _cells(self, splits: range, tested: RowSets) -> Cells:
        """The tested rows, with their splits' shares in their weights."""
        cells = cells_of(self.data, tested)
        if self._factors is None:
            return cells
        factors = np.repeat(self._factors[splits.start : splits.stop], tested.sizes)
        return replace(cells, weights=factors if cells.weights is None else factors * cells.weights)

    def _regrouped(self, cells: Cells, bundles: Array) -> tuple[Array, Array, Cells]:
        """The rows in runs of one bundle (and split): their order, each run's bundle, the runs."""
        count = self._sums.shape[1]
        if self.metric.aggregation == "fold":
            bundles = bundles + count * np.repeat(np.arange(len(cells)), np.diff(cells.offsets))
        present, codes = encode(bundles)
        runs = RowSets.by_label(codes, len(present))
        weights = None if cells.weights is None else cells.weights[runs.rows]
        return runs.rows, present % count, Cells(cells.truth[runs.rows], weights, runs.offsets)

    def add(self, members: Array, splits: range, tested: RowSets, outputs: Outputs) -> None:
        if (outputs.scores if self.metric.need.scores else outputs.predicted) is None:
            return
        cells, bundles = self._cells(splits, tested), self._bundle_of[tested.rows]
        self._heard[members] += len(splits)
        if (losses := self.metric.row_losses(outputs, cells.truth)) is not None:
            each_row = np.arange(len(bundles) + 1)
            shape = (self._sums.shape[1], len(bundles))
            into_bundles = sparse.csc_array((np.ones(len(bundles)), bundles, each_row), shape)
            weighted = replace(cells, offsets=each_row).sum(losses)
            self._sums[members, :, 0] += (into_bundles @ weighted.T).T
        else:
            order, bundles, cells = self._regrouped(cells, bundles)
            rows = Outputs(outputs.predicted, outputs.scores).pick(slice(None), order)
            np.add.at(self._sums, (members[:, None], bundles), self.metric.tally(rows, cells))

    def _bundle_table(self, complete: Array) -> ScoreTable:
        everything, tested = range(len(self.schedule)), self.schedule.tested
        if len(unheard := np.flatnonzero(complete & (self._heard < len(self.schedule)))):
            self.data.require_unchanged()
            self._sums[unheard], self._heard[unheard] = 0, 0
            need = replace(self.metric.need, squares_suffice=False)
            job = Job(self.search.roster, self.schedule, need, self, [(everything, unheard)])
            self.search.study.runner.run([job])
        cells, bundles = self._cells(everything, tested), self._bundle_of[tested.rows]
        weights = cells.weights
        if self.metric.aggregation == "fold":
            whole = self.metric.cell_weights(cells).sum()
            _, bundles, cells = self._regrouped(cells, bundles)
            weights = self.metric.cell_weights(cells)
            # Tiny test sets, such as pairs, seldom have both classes within one bundle.
            weights = weights * (weights.sum() >= _LEAST_SHARE_KEPT * whole)
        totals = np.bincount(bundles, weights, self._sums.shape[1]).astype(float)
        return ScoreTable(
            self.metric, np.where(complete[:, None, None], self._sums, np.nan), totals
        )

    def draws(self) -> Array:
        """The winner's score on the units left out of each bootstrap draw."""
        margin, ranks = self.search.margin(self.table), self.search.complexity
        if self._by_fold:
            # Folds of different repeats share rows, so each repeat is resampled by itself.
            tables = [self.table.subset(splits) for splits in self._passes]
        else:
            tables = [self._bundle_table(np.isfinite(self.table.estimates))]
        seed = self.search.study.seed
        draws = (out_of_bag_winners(t, lambda own: pick(own, margin, ranks), seed) for t in tables)
        return np.concatenate([np.empty(0), *draws])
