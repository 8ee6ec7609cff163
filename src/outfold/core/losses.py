"""The loss table: all that statistics may know of one procedure on one schedule."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outfold.core.arrays import Array, RowSets
from outfold.core.data import Dataset
from outfold.core.metric import Cells, Metric
from outfold.core.outputs import Outputs
from outfold.core.schedule import Design, Schedule


@dataclass(frozen=True, eq=False)
class Layout:
    """Which rows each split tested, with plain arrays only.

    ``truth``, ``weights``, ``groups`` (codes) and ``times`` (ranks) have one entry per row of
    the data; index them by ``tested.rows``.
    """

    design: Design
    tested: RowSets
    train_sizes: Array
    shares: Array | None
    truth: Array
    classes: Array | None
    weights: Array | None
    groups: Array | None
    times: Array | None

    @classmethod
    def of(cls, schedule: Schedule, data: Dataset) -> "Layout":
        times = data.structure.times
        return cls(
            schedule.design,
            schedule.tested,
            schedule.train_sizes,
            schedule.shares,
            data.truth,
            data.classes,
            data.weights,
            data.structure.groups,
            None if times is None else times.ranks,
        )

    @property
    def n(self) -> int:
        return len(self.truth)

    @cached_property
    def cells(self) -> Cells:
        rows = self.tested.rows
        weights = None if self.weights is None else self.weights[rows]
        return Cells(self.truth[rows], weights, self.tested.offsets)

    @property
    def split_of(self) -> Array:
        """The split of each tested row."""
        return np.repeat(np.arange(len(self.tested)), self.tested.sizes)

    @property
    def train_size(self) -> int:
        return round(float(np.average(self.train_sizes, weights=self.shares)))

    @property
    def target(self) -> str:
        """What the estimate is an estimate of, in words."""
        if self.design.kind == "rolling":
            low, high = self.train_sizes.min(), self.train_sizes.max()
            size = f"{low:,}" if low == high else f"{low:,} to {high:,}"
            return f"performance over the tested period when trained on the {size} rows before"
        new = self.design.tested_on
        if len(self.tested) == 1:
            return f"performance on {new} of the one model trained on {self.train_size:,} rows"
        rows = "resampled rows" if self.design.kind == "bootstrap" else "rows"
        return f"expected performance on {new} after training on {self.train_size:,} {rows}"


def share_factors(cell_weights: Array, shares: Array | None) -> Array | None:
    """What to multiply each cell's sums by, so that it counts for its given share."""
    if shares is None:
        return None
    return np.divide(shares, cell_weights, out=np.zeros(len(shares)), where=cell_weights > 0)


@dataclass(frozen=True, eq=False)
class LossTable:
    """One procedure's outputs (M = 1) on every tested row, read through one metric.

    ``coupling`` says how far a linear model ties the losses of different rows together (1: not at
    all). It is None if it was not measured.
    """

    layout: Layout
    outputs: Outputs
    metric: Metric
    coupling: float | None = None

    def under(self, metric: Metric) -> "LossTable":
        return replace(self, metric=metric)

    @cached_property
    def _totals(self) -> Array:
        return self.metric.cell_weights(self.layout.cells)

    @cached_property
    def split_means(self) -> Array:
        """(splits, width) means of the metric's statistics; NaN for a split that has no weight."""
        with np.errstate(all="ignore"):
            return self.metric.tally(self.outputs, self.layout.cells)[0] / self._totals[:, None]

    @cached_property
    def split_weights(self) -> Array:
        """Each split's part in the estimate. They sum to 1."""
        shares = self.layout.shares
        weights = self._totals if shares is None else shares * (self._totals > 0)
        return weights / weights.sum()

    @cached_property
    def split_scores(self) -> Array:
        with np.errstate(all="ignore"):
            return self.metric.value(self.split_means)

    @cached_property
    def means(self) -> Array:
        counted = self.split_weights > 0
        shares = self._totals if self.layout.shares is None else self.layout.shares
        # Summed in one order above and below, so that a rate of exactly 1 stays 1.
        sums = (shares[counted] * self.split_means[counted].T.copy()).sum(axis=1)
        return sums / shares[counted].sum()

    @cached_property
    def estimate(self) -> float:
        with np.errstate(all="ignore"):
            return float(self.metric.value(self.means))

    @cached_property
    def row_losses(self) -> Array | None:
        """One loss per tested row, for a "row" metric."""
        losses = self.metric.row_losses(self.outputs, self.layout.cells.truth)
        return None if losses is None else losses[0]

    @cached_property
    def row_influence(self) -> Array | None:
        """Each tested row's first-order effect on the estimate, for a "pooled" metric."""
        return self.metric.influence(self.outputs, self.layout.cells.truth, self.means)

    @cached_property
    def row_weights(self) -> Array:
        """Each tested row's part in the estimate. They sum to 1."""
        cells = self.layout.cells
        factors = share_factors(cells.totals, self.split_weights)
        assert factors is not None
        weights = np.repeat(factors, self.layout.tested.sizes)
        return weights if cells.weights is None else weights * cells.weights
