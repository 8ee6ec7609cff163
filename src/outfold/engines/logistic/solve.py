"""Fit a batch of training sets at each value of C, by the cheapest sound route."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from outfold.core.arrays import Array
from outfold.engines.logistic.batch import Batch
from outfold.engines.logistic.lbfgs import PAIRS, Solution, minimize
from outfold.engines.logistic.objective import CHUNK_LOGITS, Objective
from outfold.engines.logistic.path import follow_path
from outfold.engines.logistic.rows import minimize_over_rows, repays_rows
from outfold.engines.threads import map_threads

# The history of a group of problems stays in cache, or else within the size of the features.
_GROUP_PARAMETERS = 65_536
_GROUP_PROBLEMS = 1024
# Sparse products and the passes over many classes use one core each, so this many groups are
# solved side by side.
_WAVE = 12
# Above this share of rows without weight, a training set is worth copying out.
_IDLE_SHARE = 0.05
_LARGEST_HESSIAN = 1500
# Below this many logits for each C, a step along the path costs more in calls than it saves.
_LOGITS_THAT_REPAY_A_PATH = 10_000
MANY_CLASSES, _LOGITS_THAT_REPAY_A_COPY, _SHORT_DESCENT = 10, 50_000, 35


@dataclass(frozen=True, eq=False)
class Fits:
    """Models, each of one member on one split, that apply to the rows of ``features``."""

    members: Array
    splits: Array
    slopes: Array
    intercepts: Array
    features: Any


def allows_path(features: Any, logits: int) -> bool:
    """Whether the Hessian is small enough to factorise."""
    n, p = features.shape
    return not sparse.issparse(features) and logits * (p + 1) <= _LARGEST_HESSIAN and p < n


def repays_hessians(features: Any, logits: int, fits: int) -> bool:
    """The path needs several, and each costs an evaluation for every 8 parameters."""
    n, p = features.shape
    return n >= 10 * p and fits >= logits * (p + 1) / 8


def repays_path(batch: Batch, members: int) -> bool:
    """Whether the path is quicker than taking the default solver's own steps."""
    is_large = members >= 3 and batch.shares.size * batch.logits >= _LOGITS_THAT_REPAY_A_PATH
    return is_large and repays_hessians(batch.features, batch.logits, members * len(batch.totals))


def in_least_precision(batch: Batch, iterations: int, tol: float) -> Batch:
    """Single precision halves the time of many classes' products and exponentials.

    It serves where the last decreases of the loss lie far above its rounding, and the descent is
    too short to magnify that: probabilities then stay within about 1e-5 of the estimator's.
    """
    n, p = batch.features.shape
    is_large = batch.logits >= MANY_CLASSES and n * batch.logits >= _LOGITS_THAT_REPAY_A_COPY
    is_safe = iterations <= _SHORT_DESCENT and batch.size * tol**2 >= 1e-6
    if is_large and is_safe and p < 2 * n:
        return replace(batch, features=batch.features.astype(np.float32))
    return batch


def at_optimum(batch: Batch, Cs: Array, tol: float) -> Fits | None:
    """The optima for as many of the rising ``Cs`` as the tolerance pins down."""
    thetas = list(follow_path(batch, Cs, tol))
    if not thetas:
        return None
    members, splits = np.divmod(np.arange(len(thetas) * len(batch.totals)), len(batch.totals))
    return Fits(members, splits, *batch.unscaled(np.vstack(thetas), splits), batch.features)


def as_lbfgs(batch: Batch, Cs: Array, wanted: Array, tol: float, max_iter: int) -> Iterator[Fits]:
    """The fits that scikit-learn's default solver would make, where it would converge.

    ``wanted`` is a (splits, members) mask.
    """
    hopeless = np.zeros(len(Cs), dtype=bool)
    for part, first in _parts(batch, np.count_nonzero(wanted) / len(wanted)):
        groups = _groups(part, wanted[first : first + len(part.totals)])
        is_parted = sparse.issparse(part.features) or part.logits >= MANY_CLASSES
        wave = _WAVE if is_parted else 1
        for start in range(0, len(groups), wave):
            alive = (some[~hopeless[some[:, 1]]].T for some in groups[start : start + wave])
            asked = [(splits, own) for splits, own in alive if len(own)]
            solutions = map_threads(partial(_from_zero, part, Cs, tol, max_iter), asked)
            for (splits, own), solution in zip(asked, solutions, strict=True):
                sound = solution.converged
                # A member that converged nowhere in its group is refitted on later splits too.
                hopeless[np.setdiff1d(own, own[sound])] = True
                if sound.any():
                    model = part.unscaled(solution.end.theta[sound], splits[sound])
                    yield Fits(own[sound], first + splits[sound], *model, part.features)


def _groups(batch: Batch, wanted: Array) -> list[Array]:
    """The pairs of split and member that advance together."""
    room = max(_GROUP_PARAMETERS, batch.features.size // (4 * PAIRS))
    most = np.clip(room // batch.size, 1, _GROUP_PROBLEMS)
    if batch.logits >= CHUNK_LOGITS / 2:
        # Two problems fill a product, and small groups keep every thread at work to the end.
        most = min(most, 2)
    pairs, counts = np.argwhere(wanted), wanted.sum(axis=1)
    # If one split fills a product, sharing rows with the others would gain nothing.
    is_filled = counts.max() * batch.logits >= CHUNK_LOGITS
    runs = np.split(pairs, counts.cumsum()[:-1]) if is_filled else [pairs]
    return [some for run in runs for some in np.array_split(run, max(1, -(-len(run) // most)))]


def _from_zero(
    batch: Batch, Cs: Array, tol: float, max_iter: int, group: tuple[Array, Array]
) -> Solution:
    splits, members = group
    if (splits == splits[0]).all() and np.mean(batch.shares[splits[0]] == 0) > _IDLE_SHARE:
        batch, splits = batch.alone(splits[0]), np.zeros_like(splits)
    objective = Objective(batch, splits, Cs[members], tol)
    if repays_rows(batch.features):
        return minimize_over_rows(objective, max_iter)
    return minimize(objective, np.zeros((len(splits), batch.size)), max_iter)


def _parts(batch: Batch, members: float) -> Iterator[tuple[Batch, int]]:
    """The batch in the coordinates that make steps cheapest: pieces, and their first splits."""
    n, p = batch.features.shape
    sharing = members * (len(batch.totals) if batch.scales is None else 1)
    # A QR factorisation takes about as long as n / 100 fits of one logit.
    if sparse.issparse(batch.features) or p < 2 * n or sharing * batch.logits < n / 50:
        yield batch, 0
    elif batch.scales is None:
        yield batch.in_row_space(), 0
    else:
        yield from ((batch.in_row_space(split), split) for split in range(len(batch.totals)))
