"""Kernel regression: a local weighted mean of the targets."""

from collections.abc import Iterator
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from outfold.core.arrays import Array

_CHUNK_VALUES = 100_000


class NadarayaWatson(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """The mean of the targets, weighted by ``exp(-distance**2 / (2 * bandwidth**2))``.

    Far from all training rows, the prediction tends to the nearest one's target.

    >>> NadarayaWatson(bandwidth=0.5).fit([[0], [2]], [1, 3]).predict([[1], [1000]])
    array([2., 3.])
    """

    _parameter_constraints: ClassVar = {"bandwidth": [Interval(Real, 0, None, closed="neither")]}

    def __init__(self, bandwidth: float = 1.0) -> None:
        self.bandwidth = bandwidth

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "NadarayaWatson":
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        weights = _check_sample_weight(sample_weight, X, ensure_non_negative=True)
        counted = weights > 0
        self.X_fit_, self.y_fit_, self.weights_ = X[counted], y[counted], weights[counted]
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        predicted, targets = [], self.y_fit_.reshape(len(self.y_fit_), -1)
        for _, distances in squared_distances(X, self.X_fit_):
            distances -= distances.min(axis=1, keepdims=True)
            predicted.append(local_means(distances, targets, self.weights_, self.bandwidth)[0])
        return np.concatenate(predicted).reshape(len(X), *self.y_fit_.shape[1:])


def squared_distances(points: Array, X: Array) -> Iterator[tuple[slice, Array]]:
    """Chunks of ``points``, each with its squared distances to the rows of ``X``."""
    from scipy.spatial.distance import cdist

    size = max(1, _CHUNK_VALUES // len(X))
    for start in range(0, len(points), size):
        chunk = slice(start, start + size)
        yield chunk, cdist(points[chunk], X, "sqeuclidean")


def local_means(
    distances: Array, targets: Array, weights: Array, bandwidth: float
) -> tuple[Array, Array]:
    """Weighted means of (n, t) targets, and the sums of their weights.

    Each row of squared distances must start from 0, so that not all its weights underflow.
    """
    kernel = distances * (-0.5 / bandwidth**2)
    np.exp(kernel, out=kernel)
    totals = kernel @ weights
    return kernel @ (targets * weights[:, None]) / totals[:, None], totals
