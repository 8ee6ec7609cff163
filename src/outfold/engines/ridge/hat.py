"""Leave a few rows out of one fit to all rows, through blocks of its hat matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outfold.core.arrays import Array, RowSets
from outfold.engines.gram import Moments
from outfold.engines.gram.moments import diagonals
from outfold.engines.kernel.inverse import equal_sized, swamps
from outfold.engines.ridge.problem import Problem
from outfold.engines.ridge.roots import keeps, root_of_rows
from outfold.engines.threads import share_out

# Leaving rows out divides by one less their leverage, which must not be mostly rounding.
LEAST_SLACK = 1e-3
_EIGEN_CONDITION = 1e5
_BATCH_VALUES = 250_000
# The series behind a scaler is summed to this accuracy, if it converges at least this fast.
_ACCURACY, _SLOWEST_RATE = 1e-12, 0.3


@dataclass(frozen=True, eq=False)
class Hat:
    """The fit to some rows, with ``X'X = vectors diag(squares) vectors'`` for scaled features.

    ``cross`` is ``vectors' X'y``. A direction that least squares drops has an infinite square.
    The formulas hold for held-out rows whose slack, one less their leverage, is ``least_slack``
    or more.
    """

    problem: Problem
    moments: Moments
    scales: Array
    vectors: Array
    squares: Array
    cross: Array
    least_slack: float = LEAST_SLACK

    @classmethod
    def of(cls, problem: Problem, rows: Array, moments: Moments, least_alpha: float) -> "Hat":
        design, p = problem.design, problem.design.p
        scales = moments.scales(design)[0] if problem.scaled else np.ones(p)
        scatter = moments.scatter[0, :p] / scales[:, None]
        squares, vectors = np.linalg.eigh(scatter[:, :p] / scales)
        largest = max(squares[-1], (moments.magnitude[0, :p] / scales**2).max())
        if (squares[0] + least_alpha) * _EIGEN_CONDITION > largest:
            singular, vectors = np.sqrt(np.maximum(squares[::-1], 0)), vectors[:, ::-1].copy()
            cross = vectors.T @ scatter[:, p:]
        else:
            root = root_of_rows(design, rows)
            left, singular, right = np.linalg.svd(root[:, :p] / scales)
            vectors, cross = right.T, singular[:, None] * (left.T @ root[:, p:])
        if problem.cutoff is None:
            return cls(problem, moments, scales, vectors, singular**2, cross)
        squares = np.where(keeps(problem, singular)[0], singular**2, np.inf)
        return cls(
            problem, moments, scales, vectors, squares, cross, _rank_slack(problem, singular)
        )

    @property
    def dropped(self) -> int:
        constant = np.count_nonzero(self.moments.magnitude[0, : len(self.squares)] == 0)
        return max(0, int(np.isinf(self.squares).sum() - constant))

    def gains(self, alphas: Array) -> Array:
        return 1 / (self.squares + alphas[:, None])

    def condition(self, alphas: Array) -> Array:
        """(M,) how much the normal equations, which ``Ridge`` solves, magnify rounding."""
        magnitude = self.moments.magnitude[0, : len(self.squares)] / self.scales**2
        return (self.gains(alphas) @ np.square(self.vectors.T) * magnitude).max(axis=1)

    def in_sample(self, rows: Array, alphas: Array) -> tuple[Array, Array]:
        """(M, N, t) residuals and (M, N) leverages of some of the fitted rows."""
        design, gains = self.problem.design, self.gains(alphas)
        residuals = np.empty((len(alphas), design.t, len(rows)))
        leverages = np.empty((len(alphas), len(rows)))
        basis, slopes = self.vectors / self.scales[:, None], self._slopes(gains)

        def fill(chunks: Sequence[slice]) -> None:
            for chunk in chunks:
                features, targets = self._centred(rows[chunk])
                rotated = features @ basis
                fitted = (slopes @ rotated.T).reshape(len(alphas), design.t, -1)
                np.subtract(targets.T, fitted, out=residuals[:, :, chunk])
                leverages[:, chunk] = gains @ np.square(rotated, out=rotated).T

        share_out(fill, list(design.chunks(len(rows))), len(rows) * design.width, design.width)
        leverages += self._intercept_gain
        if design.weights is not None:
            leverages *= design.weights[rows]
        return residuals.mT, leverages

    def held_out(self, held: RowSets, alphas: Array) -> tuple[Array, Array]:
        """(M, N, t) predictions of each held set by the fit without it, and (M, S) soundness."""
        if len(held.rows) > len(held):
            residuals, slack = self._without_sets(held, alphas)
        else:
            fit = self._rescaled if self.problem.rescales_penalty else self.in_sample
            residuals, leverages = fit(held.rows, alphas)
            slack = np.subtract(1, leverages, out=leverages)
            residuals /= slack[..., None]
        design, targets = self.problem.design, self.problem.design.targets[held.rows]
        predicted = np.subtract(targets, residuals, out=residuals)
        squares = (targets - design.shift[design.p :]) ** 2 * design.weights_of(held.rows)[:, None]
        is_swamped = swamps(squares, self.moments.magnitude[0, design.p :], held)
        sound = (slack >= self.least_slack) & ~is_swamped
        if self.problem.cutoff is None:
            sound[~(self.condition(alphas) <= self.problem.limit)] = False
        return predicted, sound

    @property
    def _intercept_gain(self) -> float:
        return self.problem.design.centred / self.moments.total[0]

    def _slopes(self, gains: Array) -> Array:
        """(M t, p) coefficients along the eigenvectors."""
        return (gains[:, None] * self.cross.T).reshape(-1, len(self.squares))

    def _centred(self, rows: Array) -> tuple[Array, Array]:
        values, p = self.problem.design.read(rows), len(self.squares)
        values -= np.append(self.moments.mean[0], 0.0)
        return values[:, :p], values[:, p:-1]

    def _without_sets(self, held: RowSets, alphas: Array) -> tuple[Array, Array]:
        """The block form: held-out residuals are ``(I - H_VV) \\ r_V``."""
        gains, members, t = self.gains(alphas), len(alphas), self.problem.design.t
        residuals, slack = np.empty((members, len(held.rows), t)), np.empty((members, len(held)))
        basis, slopes = self.vectors / self.scales[:, None], self._slopes(gains)
        per_row = int(held.sizes.max()) * (len(basis) + members)
        for sets, positions in equal_sized(held, _BATCH_VALUES // per_row):
            rows = held.rows[positions]
            features, targets = self._centred(rows.ravel())
            rotated = features @ basis
            own = targets - (slopes @ rotated.T).reshape(members, t, -1).mT
            kernels = _kernels(rotated.reshape(*rows.shape, -1), gains) + self._intercept_gain
            weights = self.problem.design.weights_of(rows)
            slack[:, sets] = least = _slack(kernels, weights)
            kernels *= -weights[:, None]
            kernels[~(least >= LEAST_SLACK)] = 0
            diagonals(kernels)[:] += 1
            residuals[:, positions] = np.linalg.solve(kernels, own.reshape(members, *rows.shape, t))
        return residuals, slack

    def _rescaled(self, rows: Array, alphas: Array) -> tuple[Array, Array]:
        """As ``in_sample``, with each row's fit penalised as by a scaler that never saw that row.

        Those scales add a small diagonal matrix to the system, whose effect is a Neumann series.
        """
        design, total = self.problem.design, self.moments.total[0]
        residuals = np.empty((len(alphas), len(rows), design.t))
        leverages = np.empty((len(alphas), len(rows)))
        cross, has_spread = self.vectors @ self.cross, self.moments.magnitude[0, : design.p] > 0
        for chunk in design.chunks(len(rows)):
            features, targets = self._centred(rows[chunk])
            features, weights = features / self.scales, design.weights_of(rows[chunk])
            share = (weights / (total - weights))[:, None]
            lost = has_spread * (share * (1 + share) * features**2 - share)
            worst = np.abs(lost).max(axis=1)
            order = np.argsort(-worst)
            features, lost, worst = features[order], lost[order], worst[order]
            for member, alpha in enumerate(alphas):
                solved, converges = self._series(features, lost, worst, alpha)
                residuals[member, chunk][order] = targets[order] - solved @ cross
                own = weights[order] * (np.vecdot(solved, features) + 1 / total)
                leverages[member, chunk][order] = np.where(converges, own, 1.0)
        return residuals, leverages

    def _series(self, sides: Array, lost: Array, worst: Array, alpha: float) -> tuple[Array, Array]:
        """Solve ``(X'X + alpha (I - diag(lost))) v = side`` for rows in falling order of worst."""
        inverse = (self.vectors / (self.squares + alpha)) @ self.vectors.T
        rate = worst * (alpha / (self.squares[-1] + alpha))
        converges = (rate < _SLOWEST_RATE) & (worst < 1 - LEAST_SLACK)
        solved = sides @ inverse
        term, rate, inverse = solved, np.minimum(rate, _SLOWEST_RATE), inverse * alpha
        size = rate
        while active := np.count_nonzero(size > _ACCURACY):
            term = (term[:active] * lost[:active]) @ inverse
            solved[:active] += term
            size = size[:active] * rate[:active]
        return solved, converges


def _rank_slack(problem: Problem, singular: Array) -> float:
    """The slack above which leaving rows out cannot change what least squares drops.

    It shrinks a singular value, and a column's scale, by the root of the slack at most.
    """
    kept, is_clear = keeps(problem, singular)
    if not (is_clear and kept.any()):
        return np.inf
    weakest, noise = singular[kept][-1], singular[~kept].max(initial=0)
    # A dropped direction that is not truly empty turns a little with each row left out.
    if noise > (1e-5 if problem.design.is_single else 1e-9) * weakest:
        return np.inf
    margin = 1.01 * singular[0] * problem.cutoff / weakest
    return max(LEAST_SLACK, margin if problem.scaled else margin**2)


def _kernels(rotated: Array, gains: Array) -> Array:
    """(M, S, g, g) products of each set's (g, p) rows under each penalty."""
    if len(gains) < 4:
        return (rotated * gains[:, None, None]) @ rotated.mT
    return np.tensordot(gains, rotated[:, :, None] * rotated[:, None], (1, 3))


def _slack(kernels: Array, weights: Array) -> Array:
    """A lower bound on the least eigenvalue of each ``I - H_VV``, exact where it is small."""
    slack = 1 - np.vecdot(diagonals(kernels), weights)
    members, sets = np.nonzero(slack < 0.1)
    roots = np.sqrt(weights[sets, None])
    largest = np.linalg.eigvalsh(kernels[members, sets] * roots * roots.mT)[:, -1]
    slack[members, sets] = 1 - largest
    return slack
