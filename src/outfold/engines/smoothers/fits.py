"""The leverages and residuals of each kind of smoother, for many settings at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from outfold.core.arrays import Array
from outfold.engines.gram import Moments
from outfold.engines.kernel.dual import Dual, solve_split
from outfold.engines.ridge.hat import Hat
from outfold.engines.ridge.problem import Problem
from outfold.engines.ridge.wide import Wide, linear_kernel
from outfold.engines.smoothers.nadaraya_watson import local_means, squared_distances

_BATCH_VALUES = 4_000_000
# Past this condition, the model's own fit has fewer than four digits.
_HOPELESS = 1e12


@dataclass(frozen=True, eq=False)
class Fits:
    """M settings fitted to all n rows. One that is numerically singular has NaN leverages.

    leverages: (M, n).
    residuals, left_out: (M, n, t), of the fit itself and of each row's fit without that row.
    exact: (M,) whether ``left_out`` holds for every row.
    """

    leverages: Array
    residuals: Array
    left_out: Array
    exact: Array
    dropped: int = 0


def _batches(settings: Array, values: int) -> list[Array]:
    size = max(1, _BATCH_VALUES // values)
    return [settings[start : start + size] for start in range(0, len(settings), size)]


def linear_fits(problem: Problem, alphas: Array) -> Iterator[Fits]:
    design = problem.design
    if design.p > design.n:
        yield from _wide_fits(problem, alphas)
        return
    rows = np.arange(design.n)
    hat = Hat.of(problem, rows, Moments.of_rows(design, rows), alphas.min())
    for batch in _batches(alphas, design.n * design.t):
        residuals, leverages = hat.in_sample(rows, batch)
        slack = 1 - leverages
        exact = (slack.min(axis=1) >= hat.least_slack) & (not problem.rescales_penalty)
        is_singular = ~(hat.condition(batch) < _HOPELESS) & (problem.cutoff is None)
        leverages[is_singular], exact[is_singular] = np.nan, True
        yield Fits(leverages, residuals, residuals / slack[..., None], exact, hat.dropped)


def _wide_fits(problem: Problem, alphas: Array) -> Iterator[Fits]:
    dual = Wide(problem).dual
    if problem.scaled:
        weights = dual.weights
        dual.kernel_of = lambda rows, count: linear_kernel(
            problem, rows, count, weights[rows[:count]]
        )
    for fits in kernel_fits(dual, alphas):
        fits.exact[:] = not problem.scaled
        yield fits


def kernel_fits(dual: Dual, alphas: Array) -> Iterator[Fits]:
    """With ``G = (K + alpha I)^-1``, one less the hat matrix is ``alpha G``."""
    rows, idle = np.flatnonzero(dual.weights > 0), np.flatnonzero(dual.weights == 0)
    for inverse in dual.inverses(rows, alphas):
        own, alphas = np.split(alphas, [len(inverse.gains)])
        diagonal = inverse.diagonal(np.arange(len(rows)))
        left_out = np.zeros((len(own), dual.n, dual.t))
        left_out[:, rows] = inverse.coefficients / (diagonal * inverse.system.roots)[..., None]
        if len(idle):
            kernel = dual.cut(np.concatenate([rows, idle]), len(rows))
            known = dual.targets[rows], dual.weights[rows]
            predicted, _ = solve_split(kernel, *known, own, dual.intercept)
            left_out[:, idle] = dual.targets[idle] - predicted
        slack = np.ones((len(own), dual.n))
        slack[:, rows] = own[:, None] * diagonal
        slack[~(inverse.condition < _HOPELESS)] = np.nan
        yield Fits(1 - slack, left_out * slack[..., None], left_out, np.ones(len(own), bool))


def local_fits(X: Array, targets: Array, weights: Array, bandwidths: Array) -> Iterator[Fits]:
    """Nadaraya-Watson: each row's mean of the others, and its own share beside theirs."""
    counted = np.flatnonzero(weights > 0)
    known, ids = (targets[counted], weights[counted]), np.arange(len(X))
    for batch in _batches(bandwidths, targets.size):
        left_out, others = np.empty((len(batch), *targets.shape)), np.empty((len(batch), len(X)))
        for chunk, distances in squared_distances(X, X[counted]):
            distances[ids[chunk, None] == counted] = np.inf
            nearest = distances.min(axis=1)
            distances -= nearest[:, None]
            for member, bandwidth in enumerate(batch):
                means, totals = local_means(distances, *known, bandwidth)
                left_out[member, chunk] = targets[chunk] - means
                others[member, chunk] = totals * np.exp(nearest * (-0.5 / bandwidth**2))
        leverages = np.where(weights > 0, weights / (weights + others), 0.0)
        residuals = left_out * (1 - leverages)[..., None]
        yield Fits(leverages, residuals, left_out, np.ones(len(batch), bool))
