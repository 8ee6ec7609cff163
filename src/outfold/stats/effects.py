"""An estimate as a sum of small effects, one for each tested row.

Every default interval and test starts here, so that none of them needs to know the metric.
"""

from dataclasses import dataclass

import numpy as np

from outfold.core.arrays import Array
from outfold.core.losses import LossTable


@dataclass(frozen=True, eq=False)
class Effects:
    """Each tested row's ``weight`` in an estimate, and how far it moved it. They sum to 1 and 0."""

    weights: Array
    moves: Array

    def scaled(self, factor: float) -> "Effects":
        return Effects(self.weights, factor * self.moves)

    def minus(self, other: "Effects") -> "Effects":
        return Effects(self.weights, self.moves - other.moves)


def has_effects(table: LossTable) -> bool:
    """Of the metrics that are computed within a fold, only AUC can be cut into rows."""
    return table.metric.aggregation != "fold" or table.metric.name == "auc"


def effects_of(table: LossTable) -> Effects | None:
    """Effects on the mean loss of a "row" metric, else on the metric; None if it has none."""
    if table.metric.aggregation == "fold":
        return auc_effects(table) if has_effects(table) else None
    values = table.row_influence if table.row_losses is None else table.row_losses
    return None if values is None else effects_from(values, table.row_weights)


def effects_from(values: Array, weights: Array) -> Effects:
    counted = weights > 0
    # Shifting by a value of their own keeps equal losses at a spread of exactly 0.
    values = np.where(counted, values - values[counted.argmax()], 0.0)
    return Effects(weights, weights * (values - weights @ values))


def effects_on_metric(table: LossTable) -> Effects | None:
    """Effects in the metric's own units."""
    effects = effects_of(table)
    return None if effects is None else effects.scaled(slope_of(table))


def slope_of(table: LossTable) -> float:
    """How fast the metric moves with the mean loss: -1 for accuracy, 1 / (2 RMSE) for RMSE."""
    if table.metric.aggregation != "row":
        return 1.0
    mean = float(table.means[0])
    step = 2.0**-17 * (1.0 if table.metric.shape == "binary" else abs(mean) or 1.0)
    with np.errstate(invalid="ignore"):
        low, high = table.metric.value(np.array([[mean - step], [mean + step]]))
    return float(np.nan_to_num((high - low) / (2 * step)))


def auc_effects(table: LossTable) -> Effects:
    """From the share of its fold's other class that each row outranks.

    Shares are measured from the overall AUC. From their own fold's, a lone positive row would
    seem to have no effect.
    """
    assert table.outputs.scores is not None
    cells, scores = table.layout.cells, table.outputs.scores[0]
    sample = np.ones(len(cells.truth)) if cells.weights is None else cells.weights
    weights, moves = np.zeros(len(sample)), np.zeros(len(sample))
    for split in np.flatnonzero(table.split_weights):
        rows = slice(cells.offsets[split], cells.offsets[split + 1])
        truth = cells.truth[rows]
        present = [1] if scores.shape[1] == 2 else np.flatnonzero(np.bincount(truth, sample[rows]))
        for label in present:
            won, parts = placements(scores[rows, label], truth == label, sample[rows])
            parts *= table.split_weights[split] / len(present)
            weights[rows] += parts / 2
            moves[rows] += parts * (won - table.estimate)
    return Effects(weights, moves)


def placements(scores: Array, positive: Array, weights: Array) -> tuple[Array, Array]:
    """The share of its pairs that each row has in the right order, and its share of its class."""
    ranks = np.unique(scores, return_inverse=True)[1]
    parts = weights / np.where(positive, weights @ positive, weights @ ~positive)
    hits, misses = (np.bincount(ranks, parts * side) for side in (positive, ~positive))
    below, above = np.cumsum(misses) - misses / 2, 1 - np.cumsum(hits) + hits / 2
    return np.where(positive, below[ranks], above[ranks]).round(12), parts
