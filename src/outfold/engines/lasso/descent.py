"""Coordinate descent by scikit-learn's own loop: along a path, or as one fit would run it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.linear_model import enet_path

from outfold.core.arrays import Array
from outfold.engines.lasso.problem import Problem, RowsProblem, Settings, Source, judge

_FULL_SWEEPS = 4
_SPARE_COLUMNS = 100
# A rehearsal only approximates a fit, and its duality gap may be several times the real one.
_SLACK = 10.0


@dataclass(frozen=True, eq=False)
class Stop:
    """Where one fit of the estimator ends."""

    coefficients: Array
    objective: float
    converged: bool


def descend(
    problem: Problem, settings: Settings, alphas: Array, start: Array
) -> tuple[Array, list[int]]:
    """The solutions at falling ``alphas``, each from the last, and the sweeps that each took."""
    form: dict[str, Any] = {"precompute": False}
    if isinstance(problem, RowsProblem) and len(start) > 2 * len(problem.y):
        X, y = np.asfortranarray(problem.X), problem.y
    else:
        # Given a Gram matrix, the loop reads nothing of the rows but y'y: one can stand for all.
        X, y = np.zeros((1, len(start))), np.sqrt([problem.variance])
        form = {"precompute": problem.gram, "Xy": problem.cross}
    # The loop takes a mean over the rows, whose weights already sum to 1.
    form |= {"alphas": alphas / len(y), "coef_init": start.copy(), **vars(settings)}
    _, coefficients, _, sweeps = enet_path(X, y, return_n_iter=True, check_input=False, **form)
    return coefficients.T, sweeps


def replay(problem: Problem, settings: Settings, alpha: float) -> Stop:
    """The very sweeps that the estimator makes."""
    alphas = np.array([alpha])
    solved, _ = descend(problem, settings, alphas, np.zeros(len(problem.cross)))
    verdict = judge(problem, settings, alphas, solved)
    return Stop(solved[0], verdict.objectives[0], verdict.gaps[0] <= settings.tol)


def rehearse(source: Source, settings: Settings, alpha: float) -> Stop:
    """Close to ``replay``, at a fraction of its cost: sweeps skip columns that look idle."""
    columns, coefficients = np.arange(source.width), np.zeros(source.width)
    own, alphas, swept, is_done = source.restricted(columns), np.array([alpha]), 0, False
    while swept < settings.max_iter and not is_done:
        sweeps = min(max(_FULL_SWEEPS, swept), settings.max_iter - swept)
        stage = replace(settings, max_iter=sweeps)
        solved, (used,) = descend(own, stage, alphas, coefficients[columns])
        coefficients[columns], swept = solved[0], swept + sweeps
        (pulls,) = source.screen(settings, columns, own, solved)
        outside = float(np.delete(pulls, columns).max(initial=0))
        is_done = used < sweeps and outside <= alpha * settings.l1_ratio
        columns = strongest(pulls, np.flatnonzero(coefficients), _SPARE_COLUMNS)
        own = source.restricted(columns)
    verdict = judge(own, settings, alphas, coefficients[None, columns])
    return Stop(coefficients, verdict.objectives[0], verdict.gaps[0] <= _SLACK * settings.tol)


def strongest(pulls: Array, kept: Array, extra: int) -> Array:
    """The columns ``kept`` and the ``extra`` others that are pulled hardest, in order."""
    if len(kept) + extra >= len(pulls):
        return np.arange(len(pulls))
    ranks = -pulls
    ranks[kept] = -np.inf
    return np.sort(np.argpartition(ranks, len(kept) + extra)[: len(kept) + extra])
