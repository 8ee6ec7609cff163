"""Walk up the values of C, each from the last, with one Hessian preconditioning all splits."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.linalg import lapack

from outfold.core.arrays import Array
from outfold.engines.logistic.batch import Batch
from outfold.engines.logistic.lbfgs import Solution, minimize
from outfold.engines.logistic.objective import Objective, probabilities
from outfold.engines.threads import one_thread

_MAX_ITER = 60
_CHUNK_VALUES = 131_072
# The path ends once a gradient within the tolerance could hide this share of the loss.
_HIDDEN_SHARE = 1e-3
# However tight the tolerance, a direction this flat has no optimum worth the name.
_LEAST_SLACK = 1e-5


def follow_path(batch: Batch, Cs: Array, tol: float) -> Iterator[Array]:
    """For rising ``Cs``, every split's optimal parameters.

    It ends early where the tolerance no longer pins the model down. There the estimator's answer
    depends on its solver's route, and the optimum would describe another model.
    """
    splits = np.arange(len(batch.totals))
    theta = np.zeros((len(splits), batch.size))
    shrinkage, curvature, overdue = np.zeros_like(theta), _Curvature(batch, theta), 0
    for C in Cs:
        objective = Objective(batch, splits, np.full(len(splits), C), tol)
        precondition = partial(_apply, curvature.inverse_root(C))
        start = theta - precondition(objective.shrinkage(theta, splits) - shrinkage)
        solution = minimize(objective, start, _MAX_ITER, precondition)
        # The gradient is known, so one more Newton step costs next to nothing.
        theta = solution.end.theta - precondition(solution.end.gradient)
        shrinkage = objective.shrinkage(theta, splits)
        overdue += solution.evaluations - 1
        if overdue >= curvature.cost or not np.isfinite(C):
            curvature, overdue = _Curvature(batch, theta), 0
        if not (solution.converged.all() and _is_pinned(solution, curvature.inverse_root(C), tol)):
            return
        yield theta


def _apply(root: Array, gradients: Array) -> Array:
    return gradients @ root.T @ root


def _is_pinned(solution: Solution, root: Array, tol: float) -> bool:
    hidden = max(tol, _LEAST_SLACK) ** 2 * np.einsum("ij,ij", root, root)
    return bool(hidden <= _HIDDEN_SHARE * solution.end.value.min())


class _Curvature:
    """The Hessian of the loss for the average split, at the average parameters."""

    def __init__(self, batch: Batch, theta: Array) -> None:
        self.batch = batch
        self.hessian = _hessian(batch, theta.mean(axis=0).reshape(batch.logits, -1))
        self._latest: tuple[float, Array] | None = None

    @property
    def cost(self) -> float:
        """The time that making one takes, in evaluations of the objective."""
        return 1 + self.batch.size / (8 * len(self.batch.totals))

    def inverse_root(self, C: float) -> Array:
        """The matrix R for which R'R inverts the penalised Hessian."""
        if self._latest is None or self._latest[0] != C:
            self._latest = C, self._invert(1 / (C * self.batch.totals.mean()))
        return self._latest[1]

    def _invert(self, strength: float) -> Array:
        batch = self.batch
        penalised = np.tile(np.arange(batch.size // batch.logits)[::-1] > 0, batch.logits)
        extra = 1e-10 * self.hessian.diagonal() + 1e-14 + strength * penalised
        if not batch.intercept:
            extra[~penalised] = 1
        with one_thread(batch.size > 32):
            factor, failed = lapack.dpotrf(self.hessian + np.diag(extra), lower=True)
            root, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
        return root * np.nan if failed else root


def _hessian(batch: Batch, theta: Array) -> Array:
    logits, width = theta.shape
    shares = batch.shares.mean(axis=0)
    hessian = np.zeros((logits, width, logits, width))
    for rows, features in batch.chunks(max(256, _CHUNK_VALUES // theta.size)):
        seen = batch.as_typically_seen(features)
        chances = probabilities(seen @ theta.T)[:, -logits:]
        if logits == 1:
            seen *= np.sqrt(shares[rows, None] * chances * (1 - chances))
            hessian[0, :, 0] += seen.T @ seen
            continue
        seen *= np.sqrt(shares[rows, None])
        spread = (chances[:, :, None] * seen[:, None]).reshape(len(seen), -1)
        hessian -= (spread.T @ spread).reshape(hessian.shape)
        own = np.arange(logits)
        hessian[own, :, own] += (spread.T @ seen).reshape(logits, width, width)
    if logits > 1:
        # Adding one vector to every class changes nothing: give that direction some curvature.
        hessian += np.diag(np.einsum("kjkj->j", hessian) / logits**2)[None, :, None]
    return hessian.reshape(theta.size, theta.size)
