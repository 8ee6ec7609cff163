"""Solve runs of alphas on a working set, and check each run against all columns in one product."""

from dataclasses import dataclass, replace

import numpy as np

from outfold.core.arrays import Array
from outfold.engines.lasso.descent import descend, strongest
from outfold.engines.lasso.homotopy import trace
from outfold.engines.lasso.problem import Problem, Settings, objective_and_gap

_FEW_COLUMNS = 256
_SPARE_COLUMNS = 160
# A run ends where alpha has fallen to this share of its first value.
_RUN = 0.5
_TIE = 1e-7
# The homotopy visits every knot. With more than this many for each alpha, descent is quicker.
_KNOTS_PER_ALPHA = 100


class Ladder:
    """The members of a request that differ only in alpha, from the largest down.

    The optimum stands for the first ``reach``, and those from ``limit`` on stop at ``max_iter``.
    What one split shows of either is carried to the next, so both only fall.
    """

    def __init__(self, settings: Settings, alphas: Array, members: Array) -> None:
        self.settings, self.alphas, self.members = settings, alphas, members
        self.reach = self.limit = len(alphas)


@dataclass(frozen=True, eq=False)
class Path:
    """Solutions for the first few alphas, or all: one row of coefficients on ``columns`` each.

    ``tied`` marks those that may have equally good rivals, as between two copies of a column.
    """

    columns: Array
    coefficients: Array
    objectives: Array
    tied: Array

    def __len__(self) -> int:
        return len(self.objectives)

    def dense(self, width: int) -> Array:
        coefficients = np.zeros((len(self), width))
        coefficients[:, self.columns] = self.coefficients
        return coefficients

    @classmethod
    def join(cls, runs: list["Path"]) -> "Path":
        if len(runs) == 1:
            return runs[0]
        columns = np.unique(np.concatenate([run.columns for run in runs]))
        coefficients, first = np.zeros((sum(map(len, runs)), len(columns))), 0
        for run in runs:
            own = np.searchsorted(columns, run.columns)
            coefficients[first : first + len(run), own] = run.coefficients
            first += len(run)
        objectives = np.concatenate([run.objectives for run in runs])
        return cls(columns, coefficients, objectives, np.concatenate([run.tied for run in runs]))


def solve_path(problem: Problem, settings: Settings, alphas: Array, rank: int) -> Path:
    """The optima at falling ``alphas``, as far as they are within the estimator's tolerance."""
    is_exact = settings.l1_ratio == 1 and rank <= _KNOTS_PER_ALPHA * len(alphas)
    walk = _Walk(problem, settings, is_exact)
    while len(alphas) and (solved := walk.advance(alphas)) is not None:
        alphas = alphas[solved:]
    return Path.join(walk.runs)


class _Walk:
    """``start`` is the latest solution, and ``pulls`` foretells which columns will join it."""

    def __init__(self, problem: Problem, settings: Settings, is_exact: bool) -> None:
        self.problem, self.settings, self.is_exact = problem, settings, is_exact
        self.start = np.zeros(len(problem.cross))
        self.pulls, self.kept = settings.pulls(problem.cross), np.flatnonzero(self.start)
        self.runs: list[Path] = []

    def advance(self, alphas: Array) -> int | None:
        """Try the next run. Return how many alphas it solved, or None if the solver failed."""
        problem, settings = self.problem, self.settings
        columns = np.arange(len(self.start))
        if len(columns) > _FEW_COLUMNS:
            columns = strongest(self.pulls, self.kept, max(_SPARE_COLUMNS, len(self.kept) // 2))
            alphas = alphas[: np.count_nonzero(alphas >= _RUN * alphas[0])]
        coefficients = self._solve(columns, alphas)
        correlations = problem.correlations(columns, coefficients)
        pulls = settings.pulls(correlations)
        bounds = alphas * settings.l1_ratio * (1 - _TIE)
        outside = np.delete(pulls, columns, axis=1).max(axis=1, initial=0)
        complete = _leading(~(outside >= bounds))
        own = alphas[:complete], columns, coefficients[:complete], correlations[:complete]
        objectives, gaps = objective_and_gap(problem, settings, *own)
        solved = _leading(gaps <= max(settings.tol, 1e-12) * problem.variance)
        idle = np.where(coefficients == 0, pulls[:, columns], 0).max(axis=1)
        tied = (idle >= bounds) & coefficients.any(axis=1) & (settings.l1_ratio == 1)
        self.runs.append(Path(columns, coefficients[:solved], objectives[:solved], tied[:solved]))
        if solved < complete:
            return None
        self._look_ahead(columns, coefficients[:solved], pulls)
        return solved

    def _solve(self, columns: Array, alphas: Array) -> Array:
        problem, settings, start = self.problem, self.settings, self.start[columns]
        if self.is_exact:
            return trace(problem.restricted(columns), alphas, start, settings.positive)
        tighter = replace(settings, tol=settings.tol / 10, max_iter=2 * settings.max_iter)
        return descend(problem, columns, tighter, alphas, start)[0]

    def _look_ahead(self, columns: Array, solved: Array, pulls: Array) -> None:
        """After no progress the working set only grows, so the walk ends."""
        if len(solved):
            self.start[columns] = solved[-1]
        self.kept = np.flatnonzero(self.start) if len(solved) else columns
        self.pulls = pulls[-1] if len(solved) == len(pulls) else pulls[len(solved) :].max(axis=0)


def _leading(mask: Array) -> int:
    """How many entries are true before the first false one."""
    return len(mask) if mask.all() else int(mask.argmin())
