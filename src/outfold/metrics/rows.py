"""Metrics that are the mean of one loss per row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from outfold.core.arrays import Array
from outfold.core.metric import Cells, Metric
from outfold.core.outputs import Outputs

RowLoss = Callable[[Array, Array], Array]


@dataclass(frozen=True, eq=False, kw_only=True)
class RowMetric(Metric):
    """``loss(truth, answers)`` gives (M, N) losses, or (M, N, targets) to be averaged."""

    aggregation: Literal["row"] = "row"
    shape: Literal["binary", "positive", "signed"] = "positive"
    bounds: tuple[float, float] = (0.0, np.inf)
    loss: RowLoss
    transform: Callable[[Array], Array] | None = None

    def row_losses(self, outputs: Outputs, truth: Array) -> Array:
        answers = outputs.scores if self.need.scores else outputs.predicted
        assert answers is not None
        with np.errstate(all="ignore"):
            losses = self.loss(truth, answers)
        return losses.mean(axis=2) if losses.ndim == 3 else losses

    def tally(self, outputs: Outputs, cells: Cells) -> Array:
        if self.need.squares_suffice and (squares := outputs.squared_errors) is not None:
            return squares if squares.shape[2] == 1 else squares.mean(axis=2, keepdims=True)
        return cells.sum(self.row_losses(outputs, cells.truth))[..., None]

    def value(self, means: Array) -> Array:
        return self.transform(means[..., 0]) if self.transform else means[..., 0]
