"""AUC and average precision. Two models' scores need not share a scale, so each is computed
within a fold. Several classes give the plain mean over classes of one against the rest."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from outfold.core.arrays import Array
from outfold.core.metric import Cells, Metric
from outfold.core.outputs import Need, Outputs
from outfold.metrics.classification import SCORES


def by_threshold(scores: Array, positive: Array, weights: Array) -> tuple[Array, Array]:
    """The weight of positive and of negative rows at each distinct score, highest first."""
    order = np.argsort(-scores)
    ranked = scores[order]
    starts = np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1]]))
    hits = np.add.reduceat((weights * positive)[order], starts)
    return hits, np.add.reduceat((weights * ~positive)[order], starts)


def auc(scores: Array, positive: Array, weights: Array) -> float:
    hits, misses = by_threshold(scores, positive, weights)
    return float(misses @ (np.cumsum(hits) - hits / 2) / (hits.sum() * misses.sum()))


def average_precision(scores: Array, positive: Array, weights: Array) -> float:
    hits, misses = by_threshold(scores, positive, weights)
    precision = np.cumsum(hits) / np.maximum(np.cumsum(hits + misses), 1e-300)
    return float(hits @ precision / hits.sum())


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranking(Metric):
    aggregation: Literal["fold"] = "fold"
    need: Need = SCORES
    greater_is_better: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)

    def cell_weights(self, cells: Cells) -> Array:
        """Folds count alike, and only those that hold two classes or more."""
        counted = True if cells.weights is None else cells.weights > 0
        starts = cells.offsets[:-1]
        highest = np.maximum.reduceat(np.where(counted, cells.truth, -1), starts)
        lowest = np.minimum.reduceat(np.where(counted, cells.truth, cells.truth.max()), starts)
        return (highest > lowest).astype(float)

    def tally(self, outputs: Outputs, cells: Cells) -> Array:
        assert outputs.scores is not None
        weights = np.ones(len(cells.truth)) if cells.weights is None else cells.weights
        sums = np.zeros((len(outputs.scores), len(cells), 1))
        for cell in np.flatnonzero(self.cell_weights(cells)):
            rows = slice(cells.offsets[cell], cells.offsets[cell + 1])
            for member, scores in enumerate(outputs.scores[:, rows]):
                sums[member, cell] = self._score(scores, cells.truth[rows], weights[rows])
        return sums

    def _score(self, scores: Array, truth: Array, weights: Array) -> float:
        if np.isnan(scores).any():
            return np.nan
        measure = auc if self.name == "auc" else average_precision
        present = [1] if scores.shape[1] == 2 else np.flatnonzero(np.bincount(truth, weights))
        return sum(measure(scores[:, c], truth == c, weights) for c in present) / len(present)
