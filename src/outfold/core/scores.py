"""Sums of a metric for many candidates, without their rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outfold.core.arrays import Array
from outfold.core.metric import Metric


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """(candidates, cells, width) ``sums``, NaN where a candidate has no result.

    The cells are the folds of ``repeats`` passes over the rows.
    """

    metric: Metric
    sums: Array
    weights: Array
    repeats: int = 1

    def subset(self, cells: Array | slice) -> "ScoreTable":
        return replace(self, sums=self.sums[:, cells], weights=self.weights[cells])

    @cached_property
    def estimates(self) -> Array:
        with np.errstate(all="ignore"):
            return self.metric.value(self.sums.sum(axis=1) / self.weights.sum())

    @cached_property
    def cell_scores(self) -> Array:
        with np.errstate(all="ignore"):
            return self.metric.value(self.sums / self.weights[:, None])

    @cached_property
    def standard_errors(self) -> Array:
        """The spread of the folds' scores over the root of their number in one pass.

        It serves the one-standard-error rule, as a convention. It is too small for inference.
        """
        table = self.subset(self.weights > 0)
        folds = len(table.weights)
        if folds < 2:
            return np.full(len(self.sums), np.nan)
        if self.metric.aggregation == "pooled":
            # A small fold has no R2 or F1 of its own, so leave each fold out in turn instead.
            others = table.sums.sum(axis=1, keepdims=True) - table.sums
            rest = ScoreTable(self.metric, others, table.weights.sum() - table.weights)
            return np.sqrt(self.repeats * (folds - 1) * rest.cell_scores.var(axis=1))
        shares = table.weights / table.weights.sum()
        deviations = table.cell_scores - (table.cell_scores @ shares)[:, None]
        return np.sqrt(self.repeats * deviations**2 @ shares / (folds - 1))
