"""Find the alphas at which the optimum is also the model that the estimator would stop at.

Below some alpha it is not: descent runs into ``max_iter``, or the whole objective has sunk under
the tolerance, which any interpolating fit then meets.
"""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from outfold.core.arrays import Array
from outfold.engines.lasso.path import Path
from outfold.engines.lasso.problem import Problem, Settings, objective_and_gap

# The share by which a fit's objective may exceed the optimum's, for the two to count as one.
_EXCESS = 1e-4


def judge(
    problem: Problem, settings: Settings, alpha: float, coefficients: Array, slack: float = 1.0
) -> tuple[float, bool]:
    """A fit's objective, and whether its duality gap is within ``slack`` times the tolerance."""
    columns = np.flatnonzero(coefficients)
    own = coefficients[None, columns]
    correlations = problem.correlations(columns, own)
    (objective,), (gap,) = objective_and_gap(
        problem, settings, np.array([alpha]), columns, own, correlations
    )
    return objective, bool(gap <= slack * settings.tol * problem.variance)


def count_faithful(path: Path, stop_at: Callable[[int], tuple[float, bool]]) -> int:
    """How many of the path's solutions stand for real fits, which ``stop_at`` judges."""

    def strays(position: int) -> bool:
        objective, converged = stop_at(position)
        return not (converged and objective <= (1 + _EXCESS) * path.objectives[position])

    if not len(path) or not strays(len(path) - 1):
        return len(path)
    return bisect_left(range(len(path) - 1), True, key=strays)
