"""Support vector machines that share a kernel: compute it once per split, with BLAS.

libsvm computes its entries one by one, again for every fit and every prediction. It keeps them in
single precision, so from a kernel that differs in the last digits it takes the same steps.
"""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas
from sklearn import config_context
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from outfold.core import tables
from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.engine import Block, Declined, Engine, Family, Request, is_exactly
from outfold.core.fitting import fresh, respond
from outfold.core.last_step import fit_last
from outfold.core.outputs import Outputs
from outfold.core.training import Training

# Each worker holds one kernel. This is about twice libsvm's own cache.
_MOST_ENTRIES = 50_000_000
_BLOCK_ROWS = 64
# Nanoseconds for an entry of the kernel, and more for each feature: in libsvm, and here.
_THEIR_COST = {"rbf": (24, 0.3), "linear": (10, 0.3)}
_OWN_COST = {"rbf": (8, 0.04), "linear": (4, 0.04)}
_FEATURES_PER_SPARSE_VALUE = 4
_SAMPLE_ROWS, _LARGEST_SAMPLE_C = 300, 30
_FEWEST_SUPPORT, _USUAL_SUPPORT = 0.02, 0.3
# Distances come from differences of squares. Beyond this exponent their rounding shows.
_LARGEST_EXPONENT = 1e3


class SharedKernel(Family):
    placement = "workers"
    is_divisible = True

    @cached_property
    def _X(self) -> Any:
        return self.data.by_rows()

    def declines(self, request: Request) -> str | None:
        round = request.round
        rows = int(round.train_sizes.max())
        if rows * (rows + int(round.cell_sizes.max()) * round.cells_per_split) > _MOST_ENTRIES:
            return f"the kernel would have over {_MOST_ENTRIES:,} entries"
        if self._has_duplicates:
            return "libsvm does not add up the duplicate entries of a sparse X"
        # libsvm computes only the columns of its support vectors.
        needed = self._relative_cost / len(request.members)
        if needed > _USUAL_SUPPORT or (needed > _FEWEST_SUPPORT and needed > self._support(rows)):
            return "so few fits and support vectors do not repay the whole kernel"
        return None

    @cached_property
    def _has_duplicates(self) -> bool:
        X = self._X
        return sparse.issparse(X) and not X.has_canonical_format and X.tocoo().tocsr().nnz < X.nnz

    @cached_property
    def _relative_cost(self) -> float:
        X, kernel = self._X, self.estimators[0].kernel
        width = (
            _FEATURES_PER_SPARSE_VALUE * X.nnz / X.shape[0] if sparse.issparse(X) else X.shape[1]
        )
        own, theirs = (
            cost[kernel][0] + cost[kernel][1] * width for cost in (_OWN_COST, _THEIR_COST)
        )
        return float(own / theirs)

    def _support(self, rows: int) -> float:
        """A low guess at their share. The smaller it is, the faster it falls with more rows."""
        if rows < 2 * _SAMPLE_ROWS:
            return _USUAL_SUPPORT
        if self.estimators[0].kernel == "linear":
            # Even a sample can take long to fit. A hyperplane rests on more rows if it is wider.
            return float(max(self._X.shape[1] / (2 * rows), 2 * _FEWEST_SUPPORT))
        return float(
            self._sampled_share * (_SAMPLE_ROWS / rows) ** (0.6 * (1 - self._sampled_share))
        )

    @cached_property
    def _sampled_share(self) -> float:
        """From one short fit, which picks the route and has no part in any answer."""
        from sklearn.svm import SVC, SVR

        own = self.estimators[len(self.estimators) // 2]
        if type(own).__name__.startswith("Nu"):
            return float(own.nu)
        # No time limit covers this fit, and a large C could make it endless.
        settings = {"C": min(own.C, _LARGEST_SAMPLE_C), "gamma": own.gamma}
        is_classifier = isinstance(own, SVC)
        model = (
            SVC(random_state=0, **settings)
            if is_classifier
            else SVR(epsilon=own.epsilon, **settings)
        )
        rows = np.random.default_rng(0).permutation(self.data.n)[:_SAMPLE_ROWS]
        with suppress(ValueError):
            model.fit(tables.take(self._X, rows), self.data.y[rows])
            return len(model.support_) / len(rows)
        return 0.0

    def predict(self, request: Request) -> Block:
        (split,), model = request.splits, self.estimators[0]
        rows = request.round.train(split)
        train, test = (
            tables.take(self._X, own).astype(float, copy=False)
            for own in (rows, request.tested.rows)
        )
        gamma = None if model.kernel == "linear" else _gamma(model, train)
        largest = max(row_norms(own, squared=True).max() for own in (train, test))
        if not (largest < np.inf and (gamma or 0) * largest <= _LARGEST_EXPONENT):
            return Block(Outputs(), np.ones((len(request.members), 1), bool))
        training = Training(_own_kernel(train, gamma), self.data.y[rows], rows, self.data)
        across = _kernel(test, train, gamma)
        with config_context(assume_finite=True):
            answers = [
                self._answer(member, training, across, request) for member in request.members
            ]
        return Block(Outputs.concatenate(answers, axis=0), fits=len(answers))

    def _answer(self, member: int, training: Training, across: Array, request: Request) -> Outputs:
        model = fresh(self.estimators[member])
        model.kernel = "precomputed"
        return respond(fit_last(model, training), across, self.data, request.need)


def _gamma(model: Any, X: Any) -> float:
    if model.gamma != "scale":
        return float(1 / X.shape[1] if model.gamma == "auto" else model.gamma)
    variance = X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
    return float(1 / (X.shape[1] * variance)) if variance else 1.0


def _kernel(first: Any, second: Any, gamma: float | None) -> Array:
    """The RBF kernel of two sets of rows; without a ``gamma``, the linear one."""
    if gamma is None:
        return safe_sparse_dot(first, second.T, dense_output=True)
    kernel = safe_sparse_dot(2 * gamma * first, second.T, dense_output=True)
    kernel -= gamma * row_norms(first, squared=True)[:, None]
    kernel -= gamma * row_norms(second, squared=True)
    return np.exp(kernel, out=kernel)


def _own_kernel(X: Any, gamma: float | None) -> Array:
    """The kernel of rows with themselves, of which one triangle is computed."""
    kernel = np.empty((X.shape[0], X.shape[0]))
    for start in range(0, len(kernel), _BLOCK_ROWS):
        stop = start + _BLOCK_ROWS
        block = _kernel(X[start:stop], X[:stop], gamma)
        kernel[start:stop, :stop], kernel[:stop, start:stop] = block, block.T
    # libsvm keeps the diagonal in double precision, and breaks ties by it.
    np.fill_diagonal(kernel, 1.0 if gamma is not None else _squares(X))
    return kernel


def _squares(X: Any) -> Any:
    """The squared length of each row, summed in libsvm's own order."""
    return row_norms(X, squared=True) if sparse.issparse(X) else [blas.ddot(x, x) for x in X]


class SvmEngine(Engine):
    name = "svm"

    def key(self, estimator: Any, data: Dataset) -> Hashable | Declined | None:
        if not is_exactly(estimator, "sklearn.svm", "SVC", "NuSVC", "SVR", "NuSVR"):
            return None
        if estimator.kernel not in _OWN_COST:
            return Declined("it knows the RBF and linear kernels")
        if not data.is_matrix:
            return Declined("X is not a matrix of numbers")
        if data.weights is not None and not data.weights.all():
            return Declined("libsvm misreads a precomputed kernel when some weight is 0")
        return estimator.kernel, estimator.kernel == "rbf" and estimator.gamma

    def family(self, estimators: Sequence[Any], data: Dataset) -> Family:
        return SharedKernel(estimators, data)
