"""Coordinate descent by scikit-learn's own loop: along a path, or as one fit would run it."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.linear_model import enet_path

from outfold.core.arrays import Array
from outfold.engines.lasso.problem import GramProblem, Problem, RowsProblem, Settings

_FULL_SWEEPS = 4
_SPARE_COLUMNS = 100


def descend(
    problem: Problem, columns: Array, settings: Settings, alphas: Array, start: Array
) -> tuple[Array, list[int]]:
    """The solutions on some columns at falling ``alphas``, and the sweeps that each took."""
    form: dict[str, Any] = {"precompute": False}
    if isinstance(problem, RowsProblem) and len(columns) > 2 * len(problem.y):
        X, y = np.asfortranarray(problem.X.T[columns].T), problem.y
    else:
        # Given a Gram matrix, the loop reads nothing of the rows but y'y: one can stand for all.
        own = problem.restricted(columns)
        X, y = np.zeros((1, len(columns))), np.sqrt([own.variance])
        form = {"precompute": own.gram, "Xy": own.cross}
    # The loop takes a mean over the rows, whose weights already sum to 1.
    form |= {"alphas": alphas / len(y), "coef_init": start.copy(), **vars(settings)}
    _, coefficients, _, sweeps = enet_path(X, y, return_n_iter=True, check_input=False, **form)
    return coefficients.T, sweeps


def replay(problem: GramProblem, settings: Settings, alpha: float) -> Array:
    """The coefficients at which the estimator would stop, converged or not."""
    size = len(problem.cross)
    return descend(problem, np.arange(size), settings, np.array([alpha]), np.zeros(size))[0][0]


def rehearse(problem: RowsProblem, settings: Settings, alpha: float) -> Array:
    """Close to ``replay``, at a fraction of its cost: sweeps skip columns that look idle."""
    columns, coefficients = np.arange(len(problem.cross)), np.zeros(len(problem.cross))
    alphas, swept = np.array([alpha]), 0
    while swept < settings.max_iter:
        sweeps = min(max(_FULL_SWEEPS, swept), settings.max_iter - swept)
        stage = replace(settings, max_iter=sweeps)
        own, (used,) = descend(problem, columns, stage, alphas, coefficients[columns])
        coefficients[columns], swept = own[0], swept + sweeps
        pulls = settings.pulls(problem.correlations(columns, own)[0])
        is_idle = np.delete(pulls, columns) <= alpha * settings.l1_ratio
        if used < sweeps and is_idle.all():
            break
        columns = strongest(pulls, np.flatnonzero(coefficients), _SPARE_COLUMNS)
    return coefficients


def strongest(pulls: Array, kept: Array, extra: int) -> Array:
    """The columns ``kept`` and the ``extra`` others that are pulled hardest, in order."""
    if len(kept) + extra >= len(pulls):
        return np.arange(len(pulls))
    ranks = -pulls
    ranks[kept] = -np.inf
    return np.sort(np.argpartition(ranks, len(kept) + extra)[: len(kept) + extra])
