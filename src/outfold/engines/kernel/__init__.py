"""The engine for ``KernelRidge``: each kernel is computed and decomposed once."""

from collections.abc import Hashable, Sequence
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np

from outfold.core import tables
from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.engine import Block, Declined, Engine, Family, Request, is_exactly
from outfold.core.outputs import Outputs
from outfold.engines.gram.predict import rows_per_split
from outfold.engines.kernel.dual import MAX_KERNEL_ROWS, Dual

# Those that are positive semidefinite, or that the user vouches for.
_KERNELS = ("linear", "poly", "polynomial", "rbf", "laplacian", "cosine", "chi2", "precomputed")
# A refit solves the same system, so up to here it is no more accurate.
_CONDITION, _SINGLE_CONDITION = 1e10, 1e6


def kernel_matrix(model: Any, X: Any, rows: Array, count: int) -> Array:
    """The model's kernel of some rows of ``X`` against the first ``count`` of them."""
    from sklearn.metrics.pairwise import pairwise_kernels

    if model.kernel == "precomputed":
        return X[np.ix_(rows, rows[:count])].astype(np.float64, copy=False)
    own = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
    features = tables.take(X, rows)
    others = None if count == len(rows) else features[:count]
    kernel = pairwise_kernels(features, others, model.kernel, filter_params=True, **own)
    return np.ascontiguousarray(kernel, dtype=np.float64)


def kernel_dual(model: Any, X: Any, targets: Array, weights: Array | None) -> Dual:
    limit = _SINGLE_CONDITION if X.dtype == np.float32 else _CONDITION
    return Dual(partial(kernel_matrix, model, X), targets, weights, False, limit)


def unsuited_kernel(model: Any) -> str | None:
    if model.kernel not in _KERNELS:
        return f"the kernel {model.kernel!r} may not be positive semidefinite"
    return None if isinstance(model.alpha, Real) else "alpha is not a single number"


class KernelFamily(Family):
    """Members differ in their penalty alone."""

    @cached_property
    def _features(self) -> Any:
        return self.data.by_rows()

    @cached_property
    def _dual(self) -> Dual:
        return kernel_dual(self.estimators[0], self._features, self.data.truth, self.data.weights)

    @cached_property
    def _unsuitable(self) -> str | None:
        model, X = self.estimators[0], self._features
        if model.kernel == "precomputed":
            is_square = isinstance(X, np.ndarray) and X.shape[0] == X.shape[1]
            is_symmetric = is_square and np.allclose(X, X.T, rtol=1e-12, atol=0)
            return None if is_symmetric else "the precomputed kernel is not a symmetric array"
        if model.kernel == "rbf":
            # Distances come from differences of squares, whose rounding depends on the batch.
            gamma = 1 / X.shape[1] if model.gamma is None else model.gamma
            if not gamma * max(float(X.max()), -float(X.min())) ** 2 < 1e7:
                return "the features are too far from zero for the kernel to be reproducible"
        return None

    def declines(self, request: Request) -> str | None:
        if request.round.train_sizes.max() > MAX_KERNEL_ROWS:
            return f"a training set has more than {MAX_KERNEL_ROWS:,} rows"
        return self._unsuitable

    def step(self, request: Request) -> int:
        return self._dual.step(request)

    def predict(self, request: Request) -> Block:
        alphas = np.array([self.estimators[member].alpha for member in request.members], float)
        with np.errstate(all="ignore"):
            answer = self._dual.answer(request, alphas).checked(rows_per_split(request))
        predicted = answer.predicted.reshape(len(alphas), -1, *self.data.truth.shape[1:])
        return Block(Outputs(predicted), answer.doubtful)


class KernelEngine(Engine):
    name = "kernel"

    def key(self, estimator: Any, data: Dataset) -> Hashable | Declined | None:
        if not is_exactly(estimator, "sklearn.kernel_ridge", "KernelRidge"):
            return None
        if reason := unsuited_kernel(estimator):
            return Declined(reason)
        if not data.is_matrix:
            return Declined("X is not a matrix of numbers")
        return estimator.kernel, estimator.gamma, estimator.degree, estimator.coef0

    def family(self, estimators: Sequence[Any], data: Dataset) -> Family:
        return KernelFamily(estimators, data)
