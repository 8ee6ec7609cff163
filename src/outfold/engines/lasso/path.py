"""Solve runs of alphas on a working set, and check each run against all columns in one product."""

from dataclasses import dataclass, replace

import numpy as np

from outfold.core.arrays import Array
from outfold.engines.lasso.descent import descend, strongest
from outfold.engines.lasso.homotopy import trace
from outfold.engines.lasso.problem import Problem, Settings, Source, judge

_FEW_COLUMNS = 256
_SPARE_COLUMNS = 192
_MOST_IDLE_COLUMNS = 2000
# A run ends where alpha has fallen to this share of its first value.
_RUN = 0.4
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


def solve_path(source: Source, settings: Settings, alphas: Array, rank: int) -> Path:
    """The optima at falling ``alphas``, as far as they are within the estimator's tolerance."""
    walk = _Walk(source, settings, rank, len(alphas))
    while len(alphas) and (solved := walk.advance(alphas)) is not None:
        alphas = alphas[solved:]
    return Path.join(walk.runs)


class _Walk:
    """``start`` is the latest solution, and ``columns`` the working set for the next run."""

    def __init__(self, source: Source, settings: Settings, rank: int, length: int) -> None:
        self.source, self.settings, self.rank = source, settings, rank
        self.is_exact = settings.l1_ratio == 1 and rank <= _KNOTS_PER_ALPHA * length
        self.start, self.columns = np.zeros(source.width), np.arange(source.width)
        self.runs: list[Path] = []
        if source.width > _FEW_COLUMNS:
            none = self.columns[:0]
            (pulls,) = source.screen(settings, none, source.restricted(none), np.zeros((1, 0)))
            self.columns = strongest(pulls, none, _SPARE_COLUMNS)

    def advance(self, alphas: Array) -> int | None:
        """Try the next run. Return how many alphas it solved, or None to end the walk."""
        source, settings, columns = self.source, self.settings, self.columns
        own, is_part = source.restricted(columns), len(columns) < source.width
        if is_part:
            alphas = alphas[alphas >= _RUN * alphas[0]]
        coefficients, complete = self._solve(own, alphas), len(alphas)
        bounds = alphas * settings.l1_ratio * (1 - _TIE)
        if is_part:
            pulls = source.screen(settings, columns, own, coefficients)
            complete = self._look_ahead(pulls, bounds, coefficients)
        verdict = judge(own, settings, alphas, coefficients)
        solved = _leading(verdict.gaps[:complete] <= max(settings.tol, 1e-12))
        tied = (verdict.idle_pulls >= bounds) & coefficients.any(axis=1) & (settings.l1_ratio == 1)
        self.runs.append(
            Path(columns, *(v[:solved] for v in (coefficients, verdict.objectives, tied)))
        )
        is_swollen = self.is_exact and len(self.columns) > 3 * self.rank + _MOST_IDLE_COLUMNS
        return None if solved < complete or is_swollen else solved

    def _solve(self, own: Problem, alphas: Array) -> Array:
        settings, start = self.settings, self.start[self.columns]
        if self.is_exact:
            return trace(own, alphas, start, settings.positive)
        tighter = replace(settings, tol=settings.tol / 10, max_iter=2 * settings.max_iter)
        return descend(own, tighter, alphas, start)[0]

    def _look_ahead(self, pulls: Array, bounds: Array, coefficients: Array) -> int:
        """Count the solutions that no outside column would join, and renew the working set."""
        kept, inside = self.columns, pulls[:, self.columns]
        pulls[:, kept] = 0
        complete = _leading(pulls.max(axis=1) < bounds)
        pulls[:, kept] = inside
        # After a run with no progress the working set only grows, so the walk ends.
        if complete:
            self.start[kept] = coefficients[complete - 1]
            kept = np.flatnonzero(self.start)
        ahead = pulls[min(complete, len(pulls) - 1) :].max(axis=0)
        self.columns = strongest(ahead, kept, max(_SPARE_COLUMNS, len(kept) // 2))
        return complete


def _leading(mask: Array) -> int:
    """How many entries are true before the first false one."""
    return len(mask) if mask.all() else int(mask.argmin())
