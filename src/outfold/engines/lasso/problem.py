"""Least squares on one training set, centred, scaled and weighted as the estimator sees it.

The weights sum to 1. ``cross`` is X'y, ``variance`` is y'y, and the correlations of some
coefficients w are X'(y - Xw). Each row of an array of coefficients is one model.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeAlias

import numpy as np

from outfold.core.arrays import Array


@dataclass(frozen=True)
class Settings:
    """The estimator's parameters, but for alpha."""

    l1_ratio: float
    positive: bool
    tol: float
    max_iter: int

    def pulls(self, correlations: Array) -> Array:
        """How hard each coefficient would be drawn away from zero."""
        return correlations if self.positive else np.abs(correlations)


class Source(Protocol):
    """A problem that may have too many columns to work on all at once."""

    @property
    def width(self) -> int: ...

    def restricted(self, columns: Array) -> "Problem": ...

    def screen(self, settings: Settings, columns: Array, own: "Problem", solved: Array) -> Array:
        """Upper bounds on all columns' pulls, given coefficients on the restriction ``own``."""


@dataclass(frozen=True, eq=False)
class GramProblem:
    gram: Array
    cross: Array
    variance: float

    @property
    def width(self) -> int:
        return len(self.cross)

    def correlations(self, coefficients: Array) -> Array:
        return self.cross - coefficients @ self.gram

    def restricted(self, columns: Array) -> "GramProblem":
        if len(columns) == self.width:
            return self
        gram = self.gram.take(columns, axis=0).take(columns, axis=1)
        return GramProblem(gram, self.cross[columns], self.variance)

    def screen(self, settings: Settings, columns: Array, own: "Problem", solved: Array) -> Array:
        return settings.pulls(self.cross - solved @ self.gram[columns])


class RowsProblem:
    def __init__(self, X: Array, y: Array) -> None:
        self.X, self.y = X, y
        self.cross, self.variance = y @ X, float(y @ y)

    @cached_property
    def gram(self) -> Array:
        return self.X.T @ self.X

    def residuals(self, coefficients: Array) -> Array:
        return self.y - coefficients @ self.X.T

    def correlations(self, coefficients: Array) -> Array:
        return self.residuals(coefficients) @ self.X


Problem: TypeAlias = GramProblem | RowsProblem


@dataclass(frozen=True, eq=False)
class Verdict:
    """Of each model: its objective, its duality gap over y'y, and the strongest pull on a zero."""

    objectives: Array
    gaps: Array
    idle_pulls: Array


def judge(problem: Problem, settings: Settings, alphas: Array, coefficients: Array) -> Verdict:
    l1, l2 = alphas * settings.l1_ratio, alphas * (1 - settings.l1_ratio)
    correlations = problem.correlations(coefficients) - l2[:, None] * coefficients
    with_y = problem.variance - coefficients @ problem.cross
    squares = with_y - np.vecdot(coefficients, correlations)
    objectives = squares / 2 + l1 * np.abs(coefficients).sum(axis=1)
    pulls = settings.pulls(correlations)
    scale = l1 / np.maximum(pulls.max(axis=1), l1)
    gaps = (objectives - scale * (with_y - scale * squares / 2)) / (problem.variance or 1.0)
    return Verdict(objectives, gaps, (pulls * (coefficients == 0)).max(axis=1))
