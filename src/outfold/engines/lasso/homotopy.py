"""The exact lasso path, which is linear in alpha between the knots where its support changes."""

import numpy as np
from scipy.linalg import blas, lapack

from outfold.core.arrays import Array
from outfold.engines.lasso.problem import Problem

# A column with less than this share of its square outside the span of the support depends on it.
_DEPENDENT = 1e-11
_KNOTS_PER_COLUMN = 20


def trace(problem: Problem, alphas: Array, start: Array, positive: bool) -> Array:
    """The solutions at falling ``alphas``, from ``start``, which solves some larger alpha.

    Ties can mislead it, so the caller checks what it returns.
    """
    size = len(start)
    segment, lines = _Segment(problem, start, positive), np.zeros((len(alphas), 2, size))
    levels, reached = [*alphas.tolist(), -np.inf], 0
    for _ in range(_KNOTS_PER_COLUMN * size):
        index, knot = segment.next_knot()
        if levels[reached] >= knot:
            first = reached
            while levels[reached] >= knot:
                reached += 1
            lines[first:reached] = segment.coefficient_lines()
        if reached == len(alphas):
            break
        if index < size:
            segment.add(index)
        else:
            segment.drop(index - size)
    return -lines[:, 0] - alphas[:, None] * lines[:, 1]


class _Segment:
    """One linear piece: ``base + alpha * slope`` is the correlations, then minus the coefficients.

    A knot is where a correlation meets +-alpha, or a coefficient meets 0. ``upper`` and ``lower``
    hold that multiple of alpha for entries heading up or down, or infinity where none applies.

    With R'R the inverse of the support's Gram matrix, ``table`` is [R G, R]. A column joins by one
    new row, and leaves by one reflection. Each costs a few BLAS calls, with no factorisation.
    """

    def __init__(self, problem: Problem, start: Array, positive: bool) -> None:
        self.gram, self.size = problem.gram, len(start)
        self.floor = -np.inf if positive else -1.0
        self.upper, self.lower = np.full(2 * self.size, np.inf), np.full(2 * self.size, np.inf)
        self.upper[: self.size], self.lower[: self.size] = 1, self.floor
        self.barred: list[int] = []
        support = np.flatnonzero(start)
        self.count, self.table = len(support), np.empty((self.size, 2 * self.size))
        self.lines = np.zeros((2, 2 * self.size))
        self.base: Array = self.lines[0]
        self.slope: Array = self.lines[1]
        self.base[: self.size] = problem.cross
        if len(support):
            self._resume(support, np.sign(start[support]), problem.cross)

    def _resume(self, support: Array, signs: Array, cross: Array) -> None:
        rows, table = self.gram[support], self.table[: self.count]
        factor, _ = lapack.dpotrf(rows[:, support], lower=True, overwrite_a=True)
        root, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
        table[:, : self.size], table[:, self.size :] = root @ rows, 0
        table[:, self.size + support] = root
        self.lines += np.array([-cross[support], signs]) @ root.T @ table
        self.upper[support] = self.lower[support] = np.inf
        self.upper[self.size + support[signs > 0]] = self.lower[self.size + support[signs < 0]] = 0

    def coefficient_lines(self) -> Array:
        return self.lines[:, self.size :]

    def next_knot(self) -> tuple[int, float]:
        knots = np.where(self.base > 0, self.upper, self.lower)
        knots -= self.slope
        np.divide(self.base, knots, out=knots)
        index = int(knots.argmax())
        return index, knots.item(index)

    def add(self, column: int) -> None:
        self.upper[column] = self.lower[column] = np.inf
        table, row = self.table[: self.count], self.table[self.count]
        np.dot(-table[:, column], table, out=row)
        row[: self.size] += self.gram[column]
        pivot = row.item(column)
        if not pivot > _DEPENDENT * self.gram.item(column, column):
            self.barred.append(column)
            return
        row[self.size + column] = 1
        row *= pivot**-0.5
        self.count += 1
        is_positive = self.base.item(column) > 0
        (self.upper if is_positive else self.lower)[self.size + column] = 0
        self._move(row, column, 1.0 if is_positive else -1.0)

    def drop(self, column: int) -> None:
        table, index = self.table[: self.count], self.size + column
        # After the reflection only the last row involves the column, as if it had joined last.
        normal = table[:, index].copy()
        normal[-1] += np.copysign(np.sqrt(normal @ normal), normal[-1])
        blas.dger(-2 / (normal @ normal), normal @ table, normal, a=table.T, overwrite_a=True)
        self.count -= 1
        self._move(table[-1], index, 0.0)
        table[:, index] = self.lines[:, index] = 0
        self.upper[index] = self.lower[index] = np.inf
        for freed in (column, *self.barred):
            self.upper[freed], self.lower[freed] = 1, self.floor
        self.barred.clear()

    def _move(self, row: Array, index: int, multiple: float) -> None:
        """Shift the lines along ``row`` until entry ``index`` is that multiple of alpha."""
        entry = row.item(index)
        blas.daxpy(row, self.base, len(row), -self.base.item(index) / entry)
        blas.daxpy(row, self.slope, len(row), (multiple - self.slope.item(index)) / entry)
