"""Metrics for numeric targets."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError, plural
from outfold.core.metric import Cells, Metric
from outfold.core.outputs import Need, Outputs
from outfold.metrics.rows import RowMetric

SQUARES = Need(squares_suffice=True)


def squared_error(truth: Array, predicted: Array) -> Array:
    residuals = predicted - truth
    return np.square(residuals, out=residuals)


def absolute_error(truth: Array, predicted: Array) -> Array:
    return np.abs(predicted - truth)


def relative_error(truth: Array, predicted: Array) -> Array:
    return np.abs((predicted - truth) / truth)


def poisson_deviance(truth: Array, predicted: Array) -> Array:
    ratio = np.where(truth > 0, truth / predicted, 1.0)
    return np.where(predicted > 0, 2 * (truth * np.log(ratio) - truth + predicted), np.nan)


@dataclass(frozen=True)
class Pinball:
    """The loss of a forecast of one quantile, for ``metric=Pinball(0.9)``."""

    quantile: float = 0.5

    def __post_init__(self) -> None:
        if not 0 < self.quantile < 1:
            raise OutfoldError(f"The quantile must lie between 0 and 1, not {self.quantile!r}.")

    def __call__(self, truth: Array, predicted: Array) -> Array:
        residuals = truth - predicted
        return np.maximum(self.quantile * residuals, (self.quantile - 1) * residuals)


@dataclass(frozen=True, eq=False, kw_only=True)
class R2(Metric):
    """Per target, the statistics are the squared error, and y and its square about ``centre``."""

    name: str = "r2"
    aggregation: Literal["pooled"] = "pooled"
    need: Need = SQUARES
    greater_is_better: bool = True
    bounds: tuple[float, float] = (-np.inf, 1.0)
    centre: Array

    def _centred(self, truth: Array) -> Array:
        return truth.reshape(len(truth), -1) - self.centre

    def tally(self, outputs: Outputs, cells: Cells) -> Array:
        squares = outputs.squared_errors
        if squares is None:
            assert outputs.predicted is not None
            squares = np.atleast_3d(cells.sum(squared_error(cells.truth, outputs.predicted)))
        y = self._centred(cells.truth)[None]
        moments = [np.broadcast_to(cells.sum(power), squares.shape) for power in (y, y * y)]
        return np.concatenate([squares, *moments], axis=2)

    def value(self, means: Array) -> Array:
        error, first, second = np.split(means, 3, axis=-1)
        variance = second - first**2
        return np.where(variance > 1e-13 * second, 1 - error / variance, np.nan).mean(axis=-1)

    def influence(self, outputs: Outputs, truth: Array, means: Array) -> Array:
        assert outputs.predicted is not None
        error, first, second = np.split(means, 3)
        variance = second - first**2
        errors = squared_error(truth, outputs.predicted[0]).reshape(len(truth), -1)
        spread = (self._centred(truth) - first) ** 2
        return ((spread * error / variance - errors) / variance).mean(axis=1)


def regression_metric(name: str, truth: Array, weights: Array | None) -> Metric:
    counted = truth if weights is None else truth[weights > 0]
    if name == "r2":
        if (counted == counted[0]).all(axis=0).any():
            raise OutfoldError("y is constant, so r2 is undefined. Use mse.")
        centre = np.atleast_1d(counted.mean(axis=0))
        return R2(centre=centre, width=3 * len(centre))
    if name in ("mse", "rmse"):
        root = np.sqrt if name == "rmse" else None
        return RowMetric(name=name, loss=squared_error, need=SQUARES, transform=root)
    if name == "mape" and (zeros := int((counted == 0).sum())):
        raise OutfoldError(f"mape divides by y, which is 0 in {plural(zeros, 'row')}. Use mae.")
    if name == "poisson_deviance" and (counted < 0).any():
        raise OutfoldError("poisson_deviance needs y of 0 or more, but y is negative. Use mse.")
    return RowMetric(name=name, loss=_LOSSES[name])


_LOSSES = {"mae": absolute_error, "mape": relative_error, "poisson_deviance": poisson_deviance}
