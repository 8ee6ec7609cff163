"""Solve ``(A + alpha I) x = b`` for a batch of matrices and many penalties."""

from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from outfold.core.arrays import Array
from outfold.engines.gram.moments import diagonals
from outfold.engines.threads import serial_lapack

# One tridiagonal reduction costs about as much as this many Cholesky factorisations.
PENALTIES_PER_REDUCTION = 8
# The reduction mixes columns, so unlike Cholesky it suffers when their scales differ.
_REDUCTION_CONDITION = 1e7
_BATCH_VALUES = 250_000
_PROBES = 2


def solve_penalised(
    matrices: Array, sides: Array, magnitude: Array, alphas: Array
) -> tuple[Array, Array]:
    """(S, M, t, p) solutions for (S, p, p) matrices, (S, t, p) sides and M penalties.

    Second come (S, M) estimates of how much each solve magnifies rounding, which is relative to
    the (S, p) ``magnitude`` of the diagonal. They are infinite where a solve failed.
    """
    with serial_lapack(sides.shape[2]):
        return _solve(matrices, sides, magnitude, alphas)


def _solve(matrices: Array, sides: Array, magnitude: Array, alphas: Array) -> tuple[Array, Array]:
    count, t, p = sides.shape
    solutions = np.zeros((count, len(alphas), t, p))
    condition = np.full((count, len(alphas)), np.inf)
    is_finite = np.isfinite(magnitude.sum(axis=1))
    if len(alphas) >= PENALTIES_PER_REDUCTION and p > 2:
        largest = magnitude.max(axis=1)
        for i in np.flatnonzero(is_finite).tolist():
            condition[i] = _by_reduction(matrices[i], sides[i], largest[i], alphas, solutions[i])
    sets, members = np.nonzero(np.isinf(condition) & is_finite[:, None])
    size = max(1, _BATCH_VALUES // (p * (p + t)))
    for start in range(0, len(sets), size):
        s, m = sets[start : start + size], members[start : start + size]
        solved = _by_cholesky(matrices[s], sides[s], magnitude[s], alphas[m, None])
        solutions[s, m], condition[s, m] = solved
    return solutions, condition


def _by_reduction(matrix: Array, sides: Array, largest: float, alphas: Array, out: Array) -> Array:
    """With ``A = Q T Q'``, each penalty costs one tridiagonal solve. Fills ``out`` where sound."""
    t, p = sides.shape
    packed, diagonal, beside, tau, _ = lapack.dsytrd(matrix.T, lower=1, lwork=8 * p)
    lowest = lapack.dstebz(diagonal, beside, 2, 0, 0, 1, 1, 1e-9 * largest, "E")[1][0]
    bound = max(largest, diagonal.max())
    sound = (lowest + alphas) * _REDUCTION_CONDITION > bound
    if count := np.count_nonzero(sound):
        reflectors = np.asfortranarray(packed[1:, :-1])
        rotated = _rotate(reflectors, tau, sides.T.copy(), "T")
        # The systems of all penalties are laid end to end, with zeros between them.
        stacked = lapack.dptsv(
            (diagonal + alphas[sound, None]).ravel(),
            np.concatenate([beside, [0.0]] * count)[:-1],
            np.concatenate([rotated] * count),
        )[2]
        columns = stacked.reshape(count, p, t).transpose(1, 0, 2).reshape(p, -1)
        out[sound] = _rotate(reflectors, tau, columns, "N").T.reshape(count, t, p)
    return np.where(sound, bound / (lowest + alphas), np.inf)


def _rotate(reflectors: Array, tau: Array, columns: Array, transpose: str) -> Array:
    room = 32 * columns.shape[1] + 4200
    columns[1:] = lapack.dormqr("L", transpose, reflectors, tau, columns[1:], room)[0]
    return columns


def _by_cholesky(
    matrices: Array, sides: Array, magnitude: Array, alphas: Array
) -> tuple[Array, Array]:
    """Overwrites ``matrices``. Solving for random sides too measures the inverse's norm."""
    # A column of zeros gets a coefficient of zero, even without a penalty.
    added = np.where(magnitude + alphas > 0, alphas, 1.0)
    diagonals(matrices)[:] += added
    roots = np.sqrt(magnitude + added)[:, None]
    sides = np.concatenate([sides, _probes(sides.shape[2]) * roots], axis=1, dtype=float)
    sides, matrices = np.ascontiguousarray(sides), np.ascontiguousarray(matrices)
    pairs = zip(matrices.mT, sides.mT, strict=True)
    failed = np.array([lapack.dposv(a, b, 1, 1, 1)[2] for a, b in pairs], dtype=bool)
    probed = (sides[:, -_PROBES:] * roots).reshape(len(sides), -1)
    condition = np.sqrt(np.vecdot(probed, probed))
    return sides[:, :-_PROBES], np.where(failed | np.isnan(condition), np.inf, condition)


@lru_cache(16)
def _probes(size: int) -> Array:
    return np.random.default_rng(0).normal(size=(_PROBES, size))
