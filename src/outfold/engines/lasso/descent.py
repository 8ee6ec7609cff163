"""Coordinate descent by scikit-learn's own loop: along a path, or as one fit would run it."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.linear_model import enet_path

from outfold.core.arrays import Array
from outfold.engines.lasso.problem import GramProblem, RowsProblem, Settings

_FULL_SWEEPS = 4
_SPARE_COLUMNS = 100


def descend(problem: GramProblem, settings: Settings, alphas: Array, start: Array) -> Array:
    """The solutions at falling ``alphas``, each warm-started from the last."""
    # With a Gram matrix the loop reads nothing of X and y but y'y, so one row stands in for all.
    X, y = np.zeros((1, len(start))), np.sqrt([problem.variance])
    return _run(X, y, settings, alphas, start, precompute=problem.gram, Xy=problem.cross)[0]


def replay(problem: GramProblem, settings: Settings, alpha: float) -> Array:
    """The coefficients at which the estimator would stop, converged or not."""
    return descend(problem, settings, np.array([alpha]), np.zeros(len(problem.cross)))[0]


def rehearse(problem: RowsProblem, settings: Settings, alpha: float) -> Array:
    """Close to ``replay``, at a fraction of its cost: sweeps skip columns that look idle."""
    columns, coefficients = np.arange(len(problem.cross)), np.zeros(len(problem.cross))
    # The loop takes a mean over the rows, whose weights already sum to 1.
    alphas, swept = np.array([alpha / len(problem.y)]), 0
    while swept < settings.max_iter:
        sweeps = min(max(_FULL_SWEEPS, swept), settings.max_iter - swept)
        X, stage = problem.X.T[columns].T, replace(settings, max_iter=sweeps)
        own, (used,) = _run(X, problem.y, stage, alphas, coefficients[columns], precompute=False)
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


def _run(
    X: Array, y: Array, settings: Settings, alphas: Array, start: Array, **form: Any
) -> tuple[Array, list[int]]:
    _, coefficients, _, sweeps = enet_path(
        np.asfortranarray(X),
        y,
        alphas=alphas,
        coef_init=start.copy(),
        return_n_iter=True,
        check_input=False,
        **vars(settings),
        **form,
    )
    return coefficients.T, sweeps
