"""Least squares on one training set, centred, scaled and weighted as the estimator sees it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from outfold.core.arrays import Array


class Problem(Protocol):
    """With weights that sum to 1: ``cross`` is X'y, and ``variance`` is y'y."""

    @property
    def cross(self) -> Array: ...

    @property
    def variance(self) -> float: ...

    def restricted(self, columns: Array) -> "GramProblem": ...

    def correlations(self, columns: Array, coefficients: Array) -> Array:
        """X'(y - Xw) over all columns, for each row w of coefficients on some columns."""


@dataclass(frozen=True, eq=False)
class GramProblem:
    gram: Array
    cross: Array
    variance: float

    def restricted(self, columns: Array) -> "GramProblem":
        if len(columns) == len(self.cross):
            return self
        gram = self.gram.take(columns, axis=0).take(columns, axis=1)
        return GramProblem(gram, self.cross[columns], self.variance)

    def correlations(self, columns: Array, coefficients: Array) -> Array:
        rows = self.gram if len(columns) == len(self.cross) else self.gram[columns]
        return self.cross - coefficients @ rows


class RowsProblem:
    """For many columns, of which a solution uses few."""

    def __init__(self, X: Array, y: Array) -> None:
        self.X, self.y = X, y
        self.cross, self.variance = y @ X, float(y @ y)

    def restricted(self, columns: Array) -> GramProblem:
        some = self.X.take(columns, axis=1)
        return GramProblem(some.T @ some, self.cross[columns], self.variance)

    def correlations(self, columns: Array, coefficients: Array) -> Array:
        used = coefficients.any(axis=0)
        return (self.y - coefficients[:, used] @ self.X.take(columns[used], axis=1).T) @ self.X


@dataclass(frozen=True)
class Settings:
    """The estimator's parameters, but for alpha."""

    l1_ratio: float
    positive: bool
    tol: float
    max_iter: int

    def pulls(self, correlations: Array) -> Array:
        """How hard each zero coefficient is drawn away from zero."""
        return correlations if self.positive else np.abs(correlations)


def objective_and_gap(
    problem: Problem,
    settings: Settings,
    alphas: Array,
    columns: Array,
    coefficients: Array,
    correlations: Array,
) -> tuple[Array, Array]:
    """The objective of each row of coefficients, and the duality gap that bounds its excess."""
    l1, l2 = alphas * settings.l1_ratio, alphas * (1 - settings.l1_ratio)
    own = correlations[:, columns] - l2[:, None] * coefficients
    with_y = problem.variance - coefficients @ problem.cross[columns]
    squares = with_y - np.vecdot(coefficients, own)
    objective = squares / 2 + l1 * np.abs(coefficients).sum(axis=1)
    pulls = settings.pulls(correlations).copy()
    pulls[:, columns] = settings.pulls(own)
    scale = l1 / np.maximum(pulls.max(axis=1), l1)
    return objective, objective - scale * (with_y - scale * squares / 2)
