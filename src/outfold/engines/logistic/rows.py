"""L-BFGS's own steps for wide sparse features, with vectors as long as the rows, not the columns.

Every gradient, and so every step, is X'a for some a with one entry per row. A vector is kept as a
beside its logits XX'a. The inner product of two is then one's a times the other's logits.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from outfold.core.arrays import Array
from outfold.engines.logistic.lbfgs import Geometry, Iterate, Solution, minimize
from outfold.engines.logistic.objective import Objective, product, to_residuals


def repays_rows(features: Any) -> bool:
    return sparse.issparse(features) and features.shape[1] >= 2 * features.shape[0]


@dataclass(frozen=True, eq=False)
class _OverRows:
    """A vector has the shape (2, logits, rows + 1). Both of its halves end with the intercept."""

    objective: Objective

    @property
    def shape(self) -> tuple[int, int, int]:
        return 2, self.objective.batch.logits, len(self.objective.batch.labels) + 1

    @property
    def geometry(self) -> Geometry:
        half = self.shape[1] * self.shape[2]
        return Geometry(slice(half), slice(half, None))

    def __call__(self, theta: Array, which: Array) -> Iterate:
        objective, batch = self.objective, self.objective.batch
        shaped = theta.reshape(-1, *self.shape)
        own, images = shaped[:, 0, :, :-1], shaped[:, 1, :, :-1]
        residuals = images + shaped[:, 0, :, -1:]
        value = to_residuals(residuals, batch.labels, batch.shares[objective.splits[which]])
        shrinkage = own * objective.strength(which)[:, None, None]
        value += np.vecdot(shrinkage, images).sum(axis=1) / 2
        gradient = np.empty_like(shaped)
        gradient[..., -1] = by_intercepts = residuals.sum(axis=2)[:, None] * batch.intercept
        residuals += shrinkage
        gradient[:, 0, :, :-1] = residuals
        # The wide side stays in the layout that both sparse products want.
        by_slopes = batch.features.T @ residuals.reshape(-1, own.shape[2]).T
        gradient[:, 1, :, :-1] = (batch.features @ by_slopes).T.reshape(own.shape)
        is_flat = np.abs(by_intercepts).max(axis=(1, 2)) <= objective.tol
        for problem in np.flatnonzero(is_flat):
            slopes = by_slopes.reshape(len(by_slopes), len(theta), -1)[:, problem]
            is_flat[problem] = max(slopes.max(), -slopes.min()) <= objective.tol
        return Iterate(theta, value, gradient.reshape(theta.shape), is_flat)

    def over_columns(self, theta: Array) -> Array:
        own = theta.reshape(-1, *self.shape)[:, 0]
        slopes = product(own[..., :-1], self.objective.batch.features)
        return np.concatenate([slopes, own[..., -1:]], axis=2).reshape(len(theta), -1)


def minimize_over_rows(objective: Objective, max_iter: int) -> Solution:
    """``minimize`` from zero."""
    problems, count = _OverRows(objective), len(objective.splits)
    solution = minimize(problems, np.zeros((count, np.prod(problems.shape))), max_iter)
    # Rounding may part the two halves, so the end is judged again from its coefficients.
    end = objective(problems.over_columns(solution.end.theta), np.arange(count))
    return replace(solution, end=end, converged=solution.converged & end.is_flat)
