"""Square roots of centred Gram matrices, for problems that the normal equations cannot solve.

A root is a (p, p + t) matrix ``[R z]`` with ``R'R = X'X`` and ``R'z = X'y``. Its singular values
are those of the centred rows themselves.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from outfold.core.arrays import Array
from outfold.engines.gram import Design, Moments
from outfold.engines.ridge.problem import Problem

# Eigenvalues of an equilibrated Gram matrix: below the first is rounding, above the second exact.
_NULL, _RESOLVED = 1e-13, 1e-7


def root_of_rows(design: Design, rows: Array) -> Array:
    """By a QR decomposition that takes in one chunk of rows at a time."""
    shift, width = design.middle(rows), design.width
    upper = np.zeros((width, width))
    for chunk in design.chunks(len(rows)):
        # With the ones in front, the rest of the triangle is centred.
        values = np.roll(design.read_weighted(rows[chunk], shift), int(design.centred), axis=1)
        stacked = np.concatenate([upper.T, values.T], axis=1).T
        upper = np.triu(lapack.dgeqrf(stacked, lwork=64 * width, overwrite_a=1)[0][:width])
    return upper[1 : design.p + 1, 1:] if design.centred else upper[: design.p, :-1]


def _roots_of_moments(moments: Moments, p: int) -> tuple[Array, Array]:
    """Roots, and whether each is exact: its columns are either redundant or well separated."""
    norms = np.sqrt(moments.magnitude[:, :p, None])
    divisors = np.where(norms > 0, norms, 1.0)
    values, vectors = np.linalg.eigh(moments.scatter[:, :p, :p] / divisors / divisors.mT)
    is_resolved = values > _RESOLVED
    lengths = np.sqrt(np.where(is_resolved, values, 0.0))[..., None]
    sides = vectors.mT @ (moments.scatter[:, :p, p:] / divisors)
    sides /= np.where(lengths > 0, lengths, np.inf)
    roots = np.concatenate([lengths * vectors.mT * norms.mT, sides], axis=2)
    return roots, np.all(is_resolved | (values < _NULL), axis=1)


def least_squares(
    problem: Problem, moments: Moments, scales: Array, rows_of: Callable[[int], Array]
) -> tuple[Array, Array, int]:
    """Truncated solutions as ``LinearRegression`` finds them: (S, t, p) coefficients of the scaled
    features, which of them are sound, and the most directions dropped."""
    p, cutoff = problem.design.p, problem.cutoff
    assert cutoff is not None
    roots, is_exact = _roots_of_moments(moments, p)
    for index in np.flatnonzero(~is_exact | (cutoff**2 < _NULL)).tolist():
        roots[index] = root_of_rows(problem.design, rows_of(index))
    left, singular, right = np.linalg.svd(roots[..., :p] / scales[:, None])
    kept, is_clear = keeps(problem, singular)
    gains = np.divide(1, singular, out=np.zeros_like(singular), where=kept)
    coefficients = (roots[..., p:].mT @ left * gains[:, None]) @ right
    varying = np.count_nonzero(moments.magnitude[:, :p], axis=1)
    return coefficients, is_clear, int((varying - kept.sum(axis=1)).max(initial=0))


def keeps(problem: Problem, singular: Array) -> tuple[Array, Array]:
    """Which singular values least squares keeps, and whether rounding could not change that."""
    assert problem.cutoff is not None
    relative = singular / np.maximum(singular[..., :1], np.finfo(float).tiny)
    noise = 5e-7 if problem.design.is_single else 1e-13
    is_close = np.abs(relative - problem.cutoff) < noise + 1e-6 * relative
    kept = relative > problem.cutoff
    return kept, ~np.any(is_close | (kept & (relative < 1e-9)), axis=-1)
