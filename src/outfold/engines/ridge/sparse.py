"""Sparse features: one run of conjugate gradients serves every penalty.

``Ridge`` solves each target by conjugate gradients from zero. A larger penalty only shifts the
matrix, which leaves its residuals multiples of the smallest penalty's. So each member takes the
estimator's own steps and stops where that stops, without a product of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.class_weight import compute_sample_weight

from outfold.core.arrays import Array
from outfold.core.engine import Block, Family, Request
from outfold.core.outputs import Outputs
from outfold.engines.gram.predict import rows_per_split
from outfold.engines.kernel.dual import Answer
from outfold.engines.ridge.classes import class_counts, class_outputs
from outfold.engines.ridge.problem import targets_of

_STEPS_PER_UNKNOWN = 10


@dataclass(frozen=True, eq=False)
class _Rows:
    """Rows less ``mean`` and times ``roots``, as a matrix that is never formed.

    Each row of a dense argument or result belongs to one target.
    """

    X: Any
    mean: Array
    roots: Array

    def times(self, slopes: Array) -> Array:
        return ((self.X @ slopes.T).T - (slopes @ self.mean)[:, None]) * self.roots

    def transposed_times(self, values: Array) -> Array:
        values = values * self.roots
        return (self._transposed @ values.T).T - values.sum(axis=1, keepdims=True) * self.mean

    @cached_property
    def _transposed(self) -> Any:
        return self.X.T


class SparseFamily(Family):
    """Members differ in their penalty alone."""

    placement = "threads"

    @cached_property
    def _features(self) -> Any:
        return sparse.csr_array(self.data.X, dtype=float)

    @cached_property
    def _targets(self) -> Array:
        return targets_of(self.data).reshape(self.data.n, -1)

    def declines(self, request: Request) -> str | None:
        return "one candidate takes one solve anyway" if len(request.members) == 1 else None

    def predict(self, request: Request) -> Block:
        data, (split,), tested = self.data, request.splits, rows_per_split(request)
        alphas = np.array([self.estimators[member].alpha for member in request.members], float)
        with np.errstate(all="ignore"):
            answer = self._answer(request.round.train(split), tested.rows, alphas).checked(tested)
        if data.classes is None:
            predicted = answer.predicted.reshape(len(alphas), -1, *data.truth.shape[1:])
            return Block(Outputs(predicted), answer.doubtful)
        counts = class_counts(data, request)
        return Block(*class_outputs(answer, counts, request, self.estimators[0]))

    def _weights(self, train: Array) -> Array:
        data, class_weight = self.data, getattr(self.estimators[0], "class_weight", None)
        weights = np.ones(len(train)) if data.weights is None else data.weights[train]
        if class_weight:
            weights = weights * compute_sample_weight(class_weight, data.y[train])
        return weights

    def _answer(self, train: Array, test: Array, alphas: Array) -> Answer:
        model, X, weights = self.estimators[0], self._features[train], self._weights(train)
        shares = weights / weights.sum() * model.fit_intercept
        rows = _Rows(X, shares @ X, np.sqrt(weights))
        new_rows = _Rows(self._features[test], rows.mean, np.ones(len(test)))
        level = shares @ self._targets[train]
        sides = (self._targets[train] - level).T * rows.roots

        def dual(direction: Array) -> tuple[Array, Array]:
            slopes = rows.transposed_times(direction)
            return rows.times(slopes), new_rows.times(slopes)

        def primal(direction: Array) -> tuple[Array, Array]:
            return rows.transposed_times(rows.times(direction)), new_rows.times(direction)

        n, p = X.shape
        if p > n:
            fitted, unmet = _descend(dual, sides, alphas, model.tol, _STEPS_PER_UNKNOWN * n)
        else:
            most = model.max_iter or _STEPS_PER_UNKNOWN * p
            fitted, unmet = _descend(primal, rows.transposed_times(sides), alphas, model.tol, most)
        return Answer(fitted.mT + level, unmet[:, None])


def _descend(
    apply: Callable[[Array], tuple[Array, Array]],
    sides: Array,
    alphas: Array,
    tol: float,
    most: int,
) -> tuple[Array, Array]:
    """(M, t, tested rows) predictions, and which of the M penalties missed the tolerance.

    ``apply`` gives the unpenalised matrix times some directions, and what those predict.
    Solutions and directions of the members are kept only as their predictions.
    """
    least, residual = alphas.min(), np.array(sides, order="C")
    direction, squares = residual.copy(), np.vecdot(residual, residual)
    shifts, enough = (alphas - least)[:, None], tol**2 * squares
    scale = ratio = np.ones((len(alphas), len(sides)))
    is_open = np.broadcast_to(squares != 0, scale.shape)
    step, carry = np.ones(len(sides)), np.zeros(len(sides))
    earlier = heading = fitted = np.zeros(())
    for _ in range(most):
        product, predicted = apply(direction)
        product = product + least * direction
        # The direction is the residual plus a multiple of the last, and so is what it predicts.
        of_residual, earlier = predicted - carry[:, None] * earlier, predicted
        heading = scale[..., None] * of_residual + (carry * ratio**2)[..., None] * heading
        is_live, last_step = is_open.any(axis=0), step
        step = np.where(is_live, squares / np.vecdot(direction, product), 0.0)
        memory = np.where(is_live, step * carry / last_step, 0.0)
        ratio = 1 / (1 + step * shifts + memory * (1 - ratio))
        fitted = fitted + (is_open * step * ratio)[..., None] * heading
        residual -= step[:, None] * product
        last_squares, squares = squares, np.vecdot(residual, residual)
        scale, carry = scale * ratio, np.where(is_live, squares / last_squares, 0.0)
        is_open = is_open & (scale**2 * squares >= enough)
        if not is_open.any():
            break
        direction = residual + carry[:, None] * direction
    return fitted, np.asarray(is_open.any(axis=1))
