"""Metrics for class labels and class probabilities."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from outfold.core.arrays import Array
from outfold.core.metric import Cells, Metric
from outfold.core.outputs import Need, Outputs
from outfold.metrics.rows import RowMetric

SCORES = Need(predicted=False, scores=True)
SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)


def is_wrong(truth: Array, predicted: Array) -> Array:
    wrong = predicted != truth
    return (wrong.any(axis=2) if wrong.ndim == 3 else wrong).astype(float)


def one_minus(error: Array) -> Array:
    return 1 - error


def _of_true_class(truth: Array, probabilities: Array) -> Array:
    return probabilities[:, np.arange(len(truth)), truth]


def log_loss(truth: Array, probabilities: Array) -> Array:
    chosen = _of_true_class(truth, probabilities)
    return -np.log(np.clip(chosen, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))


def brier(truth: Array, probabilities: Array) -> Array:
    if probabilities.shape[2] == 2:
        return (probabilities[..., 1] - truth) ** 2
    squares = np.einsum("mnc,mnc->mn", probabilities, probabilities)
    return squares - 2 * _of_true_class(truth, probabilities) + 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Confusion(Metric):
    """F1 or balanced accuracy. Per class, the statistics are hits, true and predicted rows."""

    aggregation: Literal["pooled"] = "pooled"
    greater_is_better: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)

    def tally(self, outputs: Outputs, cells: Cells) -> Array:
        assert outputs.predicted is not None
        classes = self.width // 3
        weights = np.ones(len(cells.truth)) if cells.weights is None else cells.weights
        first = np.repeat(np.arange(len(cells)) * classes, np.diff(cells.offsets))

        def count(labels: Array, weights: Array) -> Array:
            return np.bincount(first + labels, weights, len(cells) * classes).reshape(-1, classes)

        true = count(cells.truth, weights)
        return np.array(
            [
                np.hstack(
                    [count(said, weights * (said == cells.truth)), true, count(said, weights)]
                )
                for said in outputs.predicted
            ]
        )

    def _parts(self, means: Array) -> tuple[Array, Array, Array, float]:
        """Hits, their denominators, each class's part in the average, and how much the
        predicted rows count in a denominator."""
        hits, true, said = np.split(means, 3, axis=-1)
        mix = 0.5 if self.name == "f1" else 0.0
        base = (1 - mix) * true + mix * said
        counted = base > 0
        if self.name == "f1" and self.width == 6:
            counted = counted & np.array([False, True])
        part = counted / counted.sum(axis=-1, keepdims=True)
        return hits, np.where(base > 0, base, 1.0), part, mix

    def value(self, means: Array) -> Array:
        hits, base, part, _ = self._parts(means)
        return (part * hits / base).sum(axis=-1)

    def influence(self, outputs: Outputs, truth: Array, means: Array) -> Array:
        assert outputs.predicted is not None
        said = outputs.predicted[0]
        hits, base, part, mix = self._parts(means)
        gain, cost = part / base, part * hits / base**2
        return gain[truth] * (said == truth) - (1 - mix) * cost[truth] - mix * cost[said]


def classification_metric(name: str, classes: int) -> Metric:
    if name in ("error", "accuracy"):
        is_accuracy = name == "accuracy"
        return RowMetric(
            name=name,
            loss=is_wrong,
            shape="binary",
            bounds=(0.0, 1.0),
            greater_is_better=is_accuracy,
            transform=one_minus if is_accuracy else None,
        )
    if name == "log_loss":
        return RowMetric(name=name, loss=log_loss, need=SCORES, needs_probabilities=True)
    if name == "brier":
        bounds = (0.0, 1.0 if classes == 2 else 2.0)
        return RowMetric(
            name=name, loss=brier, need=SCORES, needs_probabilities=True, bounds=bounds
        )
    return Confusion(name=name, width=3 * classes)
