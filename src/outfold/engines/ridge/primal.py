"""Solve each training set's own normal equations. This serves any round of tall data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outfold.core.arrays import Array
from outfold.core.rounds import Round
from outfold.engines.gram import LinearFits, TrainingSets
from outfold.engines.gram.solve import solve_penalised
from outfold.engines.ridge.classes import ClassSums
from outfold.engines.ridge.problem import Problem
from outfold.engines.ridge.roots import least_squares


@dataclass(frozen=True, eq=False)
class Solved:
    """Fits, an (M, S) mask of those to be refitted, and the most directions that one dropped."""

    fits: LinearFits
    doubtful: Array
    dropped: int = 0


class Primal:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.design = problem, problem.design
        self.sets = TrainingSets(problem.design)

    def step(self, members: int) -> int:
        coefficients = members * self.design.t * self.design.width
        step = min(self.sets.step, 1_000_000 // coefficients)
        return max(1, step if self.problem.class_weight is None else min(step, self._classes.step))

    def solve(self, round: Round, splits: Array, alphas: Array, counts: Array | None) -> Solved:
        """``counts`` holds each training set's number of rows in each class."""
        problem, p = self.problem, self.design.p
        if problem.class_weight is None:
            moments = plain = self.sets.moments(round, splits)
            is_broken = moments.unusable
        else:
            assert counts is not None
            classes = self._classes.moments(round, splits)
            moments = self._classes.pool(classes, problem.multipliers(counts))
            plain = self._classes.pool(classes, 1.0) if problem.scaled else moments
            is_broken = moments.unusable | moments.lossy
        scatter, magnitude = moments.scatter[:, :, :p], moments.magnitude[:, :p]
        scales = plain.scales(self.design) if problem.scaled else np.ones_like(magnitude)
        if problem.scaled:
            scatter, magnitude = scatter / scales[:, None], magnitude / scales**2
            scatter[:, :p] /= scales[:, :, None]
        coefficients, condition = solve_penalised(scatter[:, :p], scatter[:, p:], magnitude, alphas)
        sound, dropped = problem.trusts(condition, magnitude), 0
        if problem.cutoff is not None and len(hard := np.flatnonzero(~sound[:, 0] & ~is_broken)):
            truncated, is_clear, dropped = least_squares(
                problem, moments[hard], scales[hard], lambda i: round.train(splits[hard[i]])
            )
            coefficients[hard], sound[hard] = truncated[:, None], is_clear[:, None]
        coefficients /= scales[:, None, None]
        return Solved(LinearFits(coefficients, moments.mean), ~sound.T | is_broken, dropped)

    @cached_property
    def _classes(self) -> ClassSums:
        assert self.problem.labels is not None
        return ClassSums(self.design, self.problem.labels)
