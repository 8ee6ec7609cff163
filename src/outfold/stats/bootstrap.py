"""The .632 and .632+ estimates of Efron and Tibshirani, and the no-information rate."""

from collections.abc import Iterator

import numpy as np

from outfold.core.arrays import Array
from outfold.core.metric import Cells, Metric
from outfold.core.outputs import Outputs

# Up to this many pairs of a truth and a prediction all are scored; past it, a sample is.
_EXACT_PAIRS = 400_000_000
_SAMPLED_PAIRS = 20_000_000


def e632(apparent: float, out_of_bag: float) -> float:
    return 0.368 * apparent + 0.632 * out_of_bag


def e632plus(apparent: float, out_of_bag: float, no_information: float) -> float:
    """All three are losses. The relative overfitting is clamped to lie between 0 and 1."""
    gap = min(out_of_bag, no_information) - apparent
    overfitting = gap / (no_information - apparent) if gap > 0 else 0.0
    return e632(apparent, out_of_bag) + gap * 0.368 * 0.632 * overfitting / (
        1 - 0.368 * overfitting
    )


def no_information_means(metric: Metric, outputs: Outputs, cells: Cells) -> Array:
    """The metric's means if each prediction met each truth, in O(n) memory."""
    n = len(cells.truth)
    weights = np.ones(n) if cells.weights is None else cells.weights
    if metric.need.squares_suffice:
        assert outputs.predicted is not None
        truth, said = cells.truth.reshape(n, -1), outputs.predicted.reshape(n, -1)
        centre = np.average(truth, axis=0, weights=weights)
        squares = weights @ ((truth - centre) ** 2 + (said - centre) ** 2)
        return _means(metric, Outputs(squared_errors=squares[None, None]), cells)
    if metric.aggregation == "fold":
        truths, shares = zip(*_pairings(cells.truth, weights, 2_000_000, 2_000_000), strict=True)
        tiled = outputs.pick(slice(None), np.tile(np.arange(n), len(truths)))
        offsets = np.array([0, n * len(truths)])
        return _means(metric, tiled, Cells(np.concatenate(truths), np.concatenate(shares), offsets))
    sums, total = np.zeros(metric.width), 0.0
    for truth, share in _pairings(cells.truth, weights, _EXACT_PAIRS, _SAMPLED_PAIRS):
        sums += metric.tally(outputs, Cells(truth, share, cells.offsets))[0, 0]
        total += share.sum()
    return sums / total


def _means(metric: Metric, outputs: Outputs, cells: Cells) -> Array:
    return metric.tally(outputs, cells)[0, 0] / metric.cell_weights(cells)[0]


def _pairings(
    truth: Array, weights: Array, exact: int, sampled: int
) -> Iterator[tuple[Array, Array]]:
    """Truths to set against all predictions in turn, each with the weights of those pairs."""
    n = len(truth)
    distinct, codes = np.unique(truth, axis=0, return_inverse=True)
    if len(distinct) * n <= max(exact, 2 * n):
        for value, weight in zip(distinct, np.bincount(codes.ravel(), weights), strict=True):
            yield np.broadcast_to(value, truth.shape), weights * weight
        return
    rng = np.random.default_rng(0)
    for _ in range(max(sampled // n, 2)):
        order = rng.permutation(n)
        yield truth[order], weights * weights[order]
