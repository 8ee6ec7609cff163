"""The inverse of a penalised kernel matrix, from which every held-out residual follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from outfold.core.arrays import Array, RowSets, segment_sums
from outfold.engines.gram.moments import diagonals
from outfold.engines.threads import serial_lapack, share_out


@dataclass(frozen=True, eq=False)
class DualSystem:
    """Ridge in the space of rows: ``(matrix + alpha I) c = sides``, scaled by root weights.

    With an intercept, both are centred, and ``unit`` is the direction that centring removed.
    """

    matrix: Array
    sides: Array
    roots: Array
    unit: Array | None
    magnitude: float

    @classmethod
    def of(cls, kernel: Array, targets: Array, weights: Array, intercept: bool) -> "DualSystem":
        """Overwrites ``kernel``. All weights must be positive."""
        roots, unit = np.sqrt(weights), None
        magnitude = float(weights @ kernel.diagonal())
        if intercept:
            shares = weights / weights.sum()
            means = kernel @ shares
            # The constant keeps the matrix invertible, and leaves centred solutions as they are.
            means -= (shares @ means + magnitude / len(weights) / weights.sum()) / 2
            kernel -= means
            kernel -= means[:, None]
            targets, unit = targets - shares @ targets, np.sqrt(shares)
        if (weights != 1).any():
            kernel *= roots
            kernel *= roots[:, None]
        return cls(kernel, targets * roots[:, None], roots, unit, magnitude)

    def eigen(self) -> tuple[Array, Array]:
        """Eigenvalues and centred eigenvectors. Overwrites the matrix."""
        values, vectors = linalg.eigh(self.matrix.T, overwrite_a=True, driver="evd")
        return values, self._centred(vectors)

    def by_eigen(self, eigen: tuple[Array, Array], alphas: Array) -> "Inverse":
        values, vectors = eigen
        shifted = values + alphas[:, None]
        gains = 1 / np.where(shifted > 0, shifted, 1.0)
        condition = np.where(shifted[:, 0] > 0, self.magnitude * gains[:, 0], np.inf)
        return Inverse(self, vectors, gains, condition)

    def by_cholesky(self, alpha: float) -> "Inverse":
        matrix = self.matrix.copy()
        diagonals(matrix)[:] += alpha
        with serial_lapack(len(matrix)):
            lower, failed = linalg.lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)
            factor = self._centred(linalg.lapack.dtrtri(lower, lower=1, overwrite_c=1)[0].T)
        condition = np.inf if failed else self.magnitude * np.vecdot(factor, factor).max()
        return Inverse(self, factor, np.ones((1, len(factor))), np.array([condition]))

    def _centred(self, factor: Array) -> Array:
        factor = np.ascontiguousarray(factor)
        if self.unit is not None:
            factor -= np.outer(self.unit, self.unit @ factor)
        return factor


@dataclass(frozen=True, eq=False)
class Inverse:
    """For each of M penalties, ``G = factor diag(gains) factor'``, and its condition."""

    system: DualSystem
    factor: Array
    gains: Array
    condition: Array

    @property
    def coefficients(self) -> Array:
        """(M, n, t): G times the sides."""
        rotated = self.gains[:, :, None] * (self.factor.T @ self.system.sides)
        return np.tensordot(rotated, self.factor, (1, 1)).mT

    def diagonal(self, rows: Array) -> Array:
        """(M, rows) entries of the diagonal of G."""
        pieces = np.array_split(rows, 1 + len(rows) // 256)
        return np.hstack([self.gains @ np.square(self.factor[piece]).T for piece in pieces])

    def residuals(self, held: RowSets, members: Array) -> Array:
        """(M, N, t) residuals of each held set V under the fit without it: ``G_VV \\ (G y)_V``."""
        residuals = self.coefficients[:, held.rows]
        n = len(self.factor)

        def solve(some: Sequence[int]) -> None:
            for member in some:
                for positions, blocks in self._blocks(held, member):
                    own = residuals[member, positions]
                    residuals[member, positions] = _solve_each(blocks, own)

        if len(held.rows) == len(held):
            residuals /= self.diagonal(held.rows)[..., None]
        elif blocks_cost(held.sizes, n) >= n**3:
            solve(members.tolist())  # Each forms all of G, which is too large to hold per thread.
        else:
            values = len(members) * len(held.rows) * n
            share_out(solve, members.tolist(), values, int(held.sizes.max()))
        return residuals / self.system.roots[held.rows, None]

    def _blocks(self, held: RowSets, member: int) -> Iterator[tuple[Array, Array]]:
        n, roots, whole = len(self.factor), np.sqrt(self.gains[member]), None
        if blocks_cost(held.sizes, n) >= n**3:
            whole = self.factor * roots
            whole = whole @ whole.T
        for _, positions in equal_sized(held, max(1, 250_000 // n)):
            rows = held.rows[positions]
            if whole is None:
                scaled = self.factor[rows]
                scaled *= roots
                yield positions, scaled @ scaled.mT
            elif len(rows) == 1:
                yield positions, whole.take(rows[0], axis=0).take(rows, axis=1).swapaxes(0, 1)
            else:
                yield positions, whole[rows[:, :, None], rows[:, None, :]]


def blocks_cost(sizes: Array, n: int) -> float:
    """The operations that forming each held set's block of G takes, or all of G if less."""
    return min(float(n) ** 3, n * float(sizes @ (sizes + 100.0)))


def swamps(squares: Array, total: Array, held: RowSets) -> Array:
    """(S,) whether a set's (N, t) squared targets dwarf all the others'.

    Its predictions would then be the rounding that is left of its own targets.
    """
    return np.any(segment_sums(squares, held.offsets) > (1 - 1e-8) * total, axis=1)


def equal_sized(sets: RowSets, most_rows: int) -> Iterator[tuple[Array, Array]]:
    """Batches of sets of one size: their indices, and their (sets, size) positions in ``rows``."""
    sizes = sets.sizes
    for size in np.unique(sizes).tolist():
        alike, count = np.flatnonzero(sizes == size), max(1, most_rows // size)
        for start in range(0, len(alike), count):
            batch = alike[start : start + count]
            yield batch, sets.offsets[batch, None] + np.arange(size)


def _solve_each(blocks: Array, sides: Array) -> Array:
    if blocks.shape[1] < 24:
        return np.linalg.solve(blocks, sides)
    pairs = zip(blocks, sides, strict=True)
    solved = (linalg.lapack.dposv(a.T, b, lower=1, overwrite_a=1) for a, b in pairs)
    with serial_lapack(blocks.shape[1]):
        return np.array([x * np.nan if failed else x for _, x, failed in solved])
