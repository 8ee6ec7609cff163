"""What the out-of-fold predictions show of how a model leans on its training rows."""

from dataclasses import dataclass

import numpy as np

from outfold.core.arrays import Array
from outfold.core.losses import LossTable
from outfold.core.outputs import Outputs
from outfold.stats.effects import Effects, effects_from
from outfold.stats.serial import is_temporal

# The half-width of the triangle of probabilities that count as near one half.
_NEAR = 0.15
_STEEPEST_SLOPE = 1.5
_LEAST_CURVATURE = 0.05


@dataclass(frozen=True, eq=False)
class Calibration:
    """Of one numeric target, by tested row. ``predicted`` is centred."""

    predicted: Array
    residuals: Array
    weights: Array

    @classmethod
    def of(cls, table: LossTable) -> "Calibration | None":
        layout, predicted = table.layout, table.outputs.predicted
        if predicted is None or not has_one_number(table):
            return None
        weights = table.row_weights
        own, truth = (np.where(weights > 0, v, 0.0) for v in (predicted[0], layout.cells.truth))
        return cls(own - weights @ own, truth - own, weights)

    def _ratio(self, values: Array) -> float:
        size = self.weights @ values**2
        return float(self.weights @ (self.predicted * self.residuals) / size) if size > 0 else 0.0

    @property
    def own_noise(self) -> float:
        """The share of the squared error that the predictions' own noise makes: a half for 1-NN."""
        return max(-self._ratio(self.residuals), 0.0)

    @property
    def excess_kurtosis(self) -> float:
        """Of the residuals, or 0 if their tails are lighter than a normal law's."""
        squares = self.residuals**2
        if not (mean := self.weights @ squares) > 0:
            return 0.0
        return float(max(self.weights @ (squares / mean) ** 2 - 3, 0))

    @property
    def slope(self) -> float:
        """Of the truth on the predictions. It exceeds 1 if they are shrunk."""
        return 1 + self._ratio(self.predicted)


def has_one_number(table: LossTable) -> bool:
    """Whether it holds predictions of one numeric target."""
    predicted = table.outputs.predicted
    return table.layout.classes is None and predicted is not None and predicted.ndim == 2


def chances(table: LossTable) -> Array | None:
    """The probabilities of the second of two classes, if the model gave any."""
    scores = table.outputs.scores
    if scores is None or scores.shape[2] != 2:
        return None
    # Decision scores come as -d and d, which sum to 0.
    return scores[0, :, 1] if abs(scores[0, 0].sum() - 1) < 1e-3 else None


def both_have_chances(a: LossTable, b: LossTable) -> bool:
    return chances(a) is not None and chances(b) is not None


def density_at_threshold(table: LossTable) -> float | None:
    """How thickly the probabilities lie around one half, where a decision turns."""
    if (own := chances(table)) is None:
        return None
    return float(table.row_weights @ np.maximum(1 - np.abs(own - 0.5) / _NEAR, 0)) / _NEAR


def shyness(table: LossTable) -> Array:
    """For each class, from 0 to 1: how much more seldom it is predicted than it occurs.

    F1 and balanced accuracy then rest on a few decisions, which its share in the sample tips.
    """
    _, true, said = np.split(table.means, 3)
    return np.maximum(true - said, 0) / np.where(true > 0, true, 1)


def with_training(effects: Effects, table: LossTable) -> Effects:
    """Add each row's first-order effect on a pooled metric by way of the models that it trains.

    Most of a row's own effect on such a metric cancels, so this part can be the larger one.
    """
    layout = table.layout
    if table.metric.aggregation != "pooled" or len(layout.tested) == 1 or is_temporal(layout):
        return effects
    learned = _through_scale(table) if table.metric.name == "r2" else _through_threshold(table)
    if learned is None:
        return effects
    return effects_from(table.row_influence + learned, effects.weights)


def _through_scale(table: LossTable) -> Array | None:
    """A row that agrees with a shrunk model also makes it bolder, and so better on all rows."""
    if (own := Calibration.of(table)) is None:
        return None
    shortfall = np.clip(own.slope, 1, _STEEPEST_SLOPE) - 1
    _, mean, square = table.means
    return 2 * shortfall * own.predicted * own.residuals / (square - mean**2)


def _through_threshold(table: LossTable) -> Array | None:
    """A row's label shifts all probabilities, and turns the decisions of those near one half."""
    own, density = chances(table), density_at_threshold(table)
    if own is None or density is None:
        return None
    said, truth = np.array([[1, 1, 0, 0]]), np.array([0, 1, 0, 1])
    influence = table.metric.influence(Outputs(said), truth, table.means)
    assert influence is not None
    per_turn = influence @ [0.5, 0.5, -0.5, -0.5]
    # As for the intercept of a logistic model.
    shift = 0.25 / max(table.row_weights @ (own * (1 - own)), _LEAST_CURVATURE)
    return per_turn * density * shift * (table.layout.cells.truth - own)
