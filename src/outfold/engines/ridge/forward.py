"""Expanding windows that grow by a few rows: one solve for each block of origins.

Given the fit at a block's first origin, the block's rows have the covariance ``I + X A^-1 X'``.
Its Cholesky factor updates each forecast for the rows that came before it, and no others.
"""

import numpy as np

from outfold.core.arrays import Array, RowSets
from outfold.core.rounds import Windows
from outfold.engines.gram import Moments, TrainingSets
from outfold.engines.gram.moments import diagonals
from outfold.engines.gram.solve import solve_penalised
from outfold.engines.ridge.problem import Problem

_BATCH_VALUES = 200_000
_MOST_LEVERAGE = 1e5


def block_rows(p: int) -> int:
    return min(max(32, p), 256)


def forward_step(round: Windows, p: int, members: int) -> int:
    """How many splits to take at once; 0 if this round is better served by a solve per split."""
    size, stops = block_rows(p), round.train_stop
    reach = int((round.test_stop - stops).max())
    grows = (round.train_start == round.train_start[0]).all() and (np.diff(stops) >= 0).all()
    advance = max(1.0, (stops[-1] - stops[0]) / len(round))
    is_dense = len(round) >= 16 and reach <= 2 * size and members * advance <= size
    if not (grows and is_dense and (round.test_start >= stops).all()):
        return 0
    per_split = (size + reach) * max((size + reach) * advance / size, round.cell_sizes.mean())
    return max(16, int(_BATCH_VALUES / per_split))


def forecast(
    problem: Problem, sets: TrainingSets, round: Windows, splits: range, alphas: Array
) -> tuple[Array, Array]:
    """(M, N, t) predictions of the tested rows, and (M, S) soundness."""
    design, chosen = problem.design, slice(splits.start, splits.stop)
    size, stops = block_rows(design.p), round.train_stop[chosen]
    starts, ends = round.test_start[chosen], round.test_stop[chosen]
    block_of, known = np.divmod(stops - stops[0], size)
    origins = stops[0] + size * np.arange(block_of[-1] + 1)
    span = size - 1 + int((ends - stops).max())
    rows = round.order.take(origins[:, None] + np.arange(span), mode="clip")
    moments = sets.windows_around(round, np.full(len(origins), round.train_start[0]), origins)
    values = design.read(rows.ravel()).reshape(*rows.shape, -1)[..., :-1] - moments.mean[:, None]
    roots = np.sqrt(design.weights_of(rows))

    first = origins[block_of]
    tested = RowSets.of_ranges(np.arange(span), starts - first, ends - first)
    block, place = np.repeat(block_of, tested.sizes), tested.rows
    is_known = np.arange(span) < np.repeat(known, tested.sizes)[:, None]
    predicted, sound = [], []
    for alpha in alphas:
        fitted, lower, is_sound = _factorise(problem, moments, values, roots, alpha)
        surprises = _substitute(lower, (values[..., design.p :] - fitted) * roots[..., None])
        update = np.einsum("rk,rkt->rt", lower[block, place] * is_known, surprises[block])
        predicted.append(fitted[block, place] + update / roots[block, place, None])
        sound.append(is_sound[block_of])
    level = (moments.mean + design.shift)[block, design.p :]
    has_weight = np.logical_and.reduceat(roots[block, place] > 0, tested.offsets[:-1])
    return np.array(predicted) + level, np.array(sound) & has_weight


def _factorise(
    problem: Problem, moments: Moments, values: Array, roots: Array, alpha: float
) -> tuple[Array, Array, Array]:
    """For each block: its first fit's centred predictions, the Cholesky factor, and soundness."""
    p, t = problem.design.p, problem.design.t
    features, magnitude = values[..., :p], moments.magnitude[:, :p]
    sides = np.concatenate([moments.scatter[:, p:, :p], features], axis=1)
    solved, condition = solve_penalised(
        moments.scatter[:, :p, :p], sides, magnitude, np.array([alpha])
    )
    products = features @ solved[:, 0].mT
    covariance = products[..., t:] + (problem.design.centred / moments.total)[:, None, None]
    if problem.design.weights is not None:
        covariance *= roots[:, None] * roots[..., None]
    # The block's rows multiply no eigenvalue of the system by more than this.
    growth = 1 + diagonals(covariance).sum(axis=1)
    is_sound = problem.trusts(condition * growth[:, None], magnitude)[:, 0]
    is_sound &= (growth < _MOST_LEVERAGE) & ~moments.lossy & ~moments.unusable
    if problem.cutoff is not None:
        # Least squares ignores a column until it first varies, which no update can express.
        is_sound &= ~((magnitude == 0) & features.any(axis=1)).any(axis=1)
    covariance[~is_sound] = 0
    diagonals(covariance)[:] += 1
    return products[..., :t], np.linalg.cholesky(covariance), is_sound


def _substitute(lower: Array, sides: Array) -> Array:
    """Solve many small lower-triangular systems in place, a row of each at a time."""
    for row in range(lower.shape[1]):
        sides[:, row] -= np.einsum("bk,bkt->bt", lower[:, row, :row], sides[:, :row])
        sides[:, row] /= lower[:, row, row, None]
    return sides
