"""A metric is a function of the weighted means of a few statistics.

Sums add across cells, so any schedule aggregates rightly and a search need not keep rows.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from outfold.core.arrays import Array, segment_sums
from outfold.core.outputs import Need, Outputs


class Target(Protocol):
    """What a metric is bound to: a data set, or the layout of a finished result."""

    @property
    def truth(self) -> Array: ...

    @property
    def classes(self) -> Array | None: ...

    @property
    def weights(self) -> Array | None: ...


@dataclass(frozen=True, eq=False)
class Cells:
    """The truth and sample weights of test rows, cut into cells at ``offsets``."""

    truth: Array
    weights: Array | None
    offsets: Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def totals(self) -> Array:
        if self.weights is None:
            return np.diff(self.offsets).astype(float)
        return segment_sums(self.weights, self.offsets)

    def sum(self, values: Array) -> Array:
        """Weighted sums per cell of (M, N, ...) values. A row of weight 0 adds 0, even if NaN."""
        if self.weights is not None:
            weights = self.weights.reshape(-1, *[1] * (values.ndim - 2))
            values = np.where(weights > 0, values, 0.0) * weights
        return segment_sums(values, self.offsets, axis=1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric(ABC):
    """``aggregation`` says how splits combine.

    "row": the mean of one loss per row, then ``value`` (a root, or one minus it).
    "pooled": computed once from the predictions of all splits.
    "fold": computed within each split, then averaged.

    ``shape`` describes the row loss, and ``bounds`` the range of the final value.
    """

    name: str
    aggregation: Literal["row", "pooled", "fold"]
    need: Need = field(default_factory=Need)
    greater_is_better: bool = False
    needs_probabilities: bool = False
    shape: Literal["binary", "positive", "signed"] = "signed"
    bounds: tuple[float, float] = (-np.inf, np.inf)
    width: int = 1

    @property
    def sign(self) -> int:
        """The factor that turns a value into something to minimise."""
        return -1 if self.greater_is_better else 1

    @abstractmethod
    def tally(self, outputs: Outputs, cells: Cells) -> Array:
        """(M, cells, width) sums, to be divided by sums of ``cell_weights``."""

    def cell_weights(self, cells: Cells) -> Array:
        """How much each cell counts: 0 where the metric is undefined."""
        return cells.totals

    def value(self, means: Array) -> Array:
        """The metric from (..., width) means."""
        return means[..., 0]

    def row_losses(self, outputs: Outputs, truth: Array) -> Array | None:
        """(M, N) losses whose mean goes into ``value``, for a "row" metric."""
        return None

    def influence(self, outputs: Outputs, truth: Array, means: Array) -> Array | None:
        """(N,) first-order effect of each row on one model's value, for a "pooled" metric."""
        return None
