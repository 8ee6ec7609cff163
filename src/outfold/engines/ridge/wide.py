"""More columns than rows: ridge is kernel ridge with the linear kernel."""

from functools import partial

import numpy as np

from outfold.core.arrays import Array
from outfold.core.engine import Request
from outfold.engines.gram.moments import standard_scales
from outfold.engines.gram.predict import rows_per_split
from outfold.engines.kernel.dual import Answer, Dual, distinct_rows, solve_split
from outfold.engines.ridge.problem import Problem

_CHUNK_VALUES = 100_000


def linear_kernel(problem: Problem, rows: Array, count: int, weights: Array | None = None) -> Array:
    """Products of some rows with the first ``count``, standardised under ``weights`` if given."""
    design = problem.design
    source, own = (design.features(rows), slice(None)) if design.steps else (design.matrix, rows)
    kernel, size = np.zeros((len(rows), count)), max(512, _CHUNK_VALUES // len(rows))
    for start in range(0, design.p, size):
        columns = slice(start, min(start + size, design.p))
        values = source[own, columns] - design.shift[columns]
        if weights is not None:
            mean = weights @ values[:count] / weights.sum()
            values -= mean
            variance = weights @ np.square(values[:count]) / weights.sum()
            values /= standard_scales(variance, mean + design.shift[columns], weights.sum())
        kernel[:count] += values[:count] @ values[:count].T
        kernel[count:] += values[count:] @ values[:count].T
    return kernel


class Wide:
    def __init__(self, problem: Problem) -> None:
        self.problem, design = problem, problem.design
        # The condition bounds the spread of the singular values, so none is dropped below this.
        limit = min(10 * problem.limit, 0.01 / max(problem.cutoff or 0, 1e-9) ** 2)
        targets = design.targets.astype(float)
        kernel_of = partial(linear_kernel, problem)
        self.dual = Dual(kernel_of, targets, design.weights, design.centred, limit)
        self.shares_kernel = not problem.scaled and problem.class_weight is None

    def step(self, request: Request) -> int:
        return self.dual.step(request) if self.shares_kernel else 1

    def answer(self, request: Request, alphas: Array, counts: Array | None) -> Answer:
        if self.shares_kernel:
            answer = self.dual.answer(request, alphas)
        else:
            answer = self.dual.gather([self._solve(request, alphas, counts)])
        if self.problem.cutoff is None:
            # Without a penalty, what Ridge makes of its singular system is left to rounding.
            answer.doubtful[alphas == 0] = True
        return answer

    def _solve(self, request: Request, alphas: Array, counts: Array | None) -> tuple[Array, Array]:
        problem, (split,) = self.problem, request.splits
        train, weights = distinct_rows(request.round.train(split), self.dual.weights)
        rows = np.concatenate([train, rows_per_split(request).rows])
        if problem.scaled:
            kernel = linear_kernel(problem, rows, len(train), weights)
        else:
            kernel = self.dual.cut(rows, len(train), request.round)
        if problem.class_weight is not None:
            assert counts is not None and problem.labels is not None
            weights = weights * problem.multipliers(counts)[0, problem.labels[train]]
        return solve_split(kernel, self.dual.targets[train], weights, alphas, self.dual.intercept)
