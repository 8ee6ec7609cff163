"""Find the alphas at which the optimum is also the model that the estimator would stop at.

Below some alpha it is not: descent runs into ``max_iter``, or the whole objective has sunk under
the tolerance, which any interpolating fit then meets.
"""

from bisect import bisect_left
from collections.abc import Callable

from outfold.engines.lasso.descent import Stop
from outfold.engines.lasso.path import Path

# The share by which a fit's objective may exceed the optimum's, for the two to count as one.
_EXCESS = 1e-4


def count_faithful(path: Path, stop_at: Callable[[int], Stop]) -> int:
    """How many of the path's solutions stand for the fits that ``stop_at`` describes."""

    def strays(rung: int) -> bool:
        stop = stop_at(rung)
        return not (stop.converged and stop.objective <= (1 + _EXCESS) * path.objectives[rung])

    if not len(path) or not strays(len(path) - 1):
        return len(path)
    return bisect_left(range(len(path) - 1), True, key=strays)
