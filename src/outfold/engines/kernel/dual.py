"""Ridge in the space of rows: one inverse for all splits, or one solve for each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar
from weakref import WeakSet

import numpy as np

from outfold.core.arrays import Array, RowSets
from outfold.core.engine import Request
from outfold.core.rounds import HeldOut, Partition, Round
from outfold.engines.gram.predict import rows_per_split
from outfold.engines.gram.solve import PENALTIES_PER_REDUCTION, solve_penalised
from outfold.engines.kernel.inverse import DualSystem, Inverse, blocks_cost, swamps

MAX_KERNEL_ROWS = 10_000
# An eigendecomposition costs about as much as this many inverses by Cholesky.
PENALTIES_PER_EIGEN = 10
_KEPT_VALUES = 60_000_000
_ANSWER_VALUES = 4_000_000


@dataclass(frozen=True, eq=False)
class Answer:
    """(M, N, t) predictions, and an (M, S) mask of the results to be refitted."""

    predicted: Array
    doubtful: Array

    def checked(self, tested: RowSets) -> "Answer":
        """Doubt also what is not finite: a refit will say what is wrong with the rows."""
        if np.isfinite(self.predicted.sum()):
            return self
        broken = ~np.isfinite(self.predicted).all(axis=2)
        in_split = np.logical_or.reduceat(broken, tested.offsets[:-1], axis=1)
        return Answer(self.predicted, self.doubtful | in_split)


def solve_split(
    kernel: Array, targets: Array, weights: Array, alphas: Array, intercept: bool
) -> tuple[Array, Array]:
    """Predictions and (M,) conditions. ``kernel`` has a column for each training row, and a row
    for each training row and then each tested row. It is overwritten."""
    count, shares = len(weights), weights / weights.sum()
    train, test = kernel[:count], kernel[count:]
    if intercept:
        test -= shares @ train
    system = DualSystem.of(train, targets, weights, intercept)
    magnitude = np.full((1, count), system.magnitude)
    solved, condition = solve_penalised(train[None], system.sides.T[None], magnitude, alphas)
    coefficients = solved[0] * system.roots
    if intercept:
        # They sum to zero but for rounding, which the uncentred kernel would magnify.
        coefficients -= coefficients.sum(axis=2, keepdims=True) * shares
    predicted = np.tensordot(coefficients, test, (2, 1)).mT
    return predicted + intercept * (shares @ targets), condition[0]


def distinct_rows(rows: Array, weights: Array) -> tuple[Array, Array]:
    """The rows that count, each once, with the total weight of its copies."""
    distinct, copies = np.unique(rows, return_counts=True)
    totals = weights[distinct] * copies
    return distinct[totals > 0], totals[totals > 0]


class Dual:
    """``kernel_of(rows, count)`` gives a new kernel matrix of some rows against the first
    ``count`` of them. Results whose condition is above ``limit`` are doubtful."""

    _holders: ClassVar["WeakSet[Dual]"] = WeakSet()

    def __init__(
        self,
        kernel_of: Callable[[Array, int], Array],
        targets: Array,
        weights: Array | None,
        intercept: bool,
        limit: float,
    ) -> None:
        self.kernel_of, self.intercept, self.limit = kernel_of, intercept, limit
        self.n, self.targets = len(targets), targets.reshape(len(targets), -1)
        self.weights = np.ones(self.n) if weights is None else weights
        self._release()

    def _release(self) -> None:
        self._kernel: Array | None = None
        self._eigen: tuple[Array, DualSystem, tuple[Array, Array]] | None = None

    def _make_room(self) -> None:
        """A search has a kernel for each setting, and large ones cannot all be kept."""
        if sum(2 * other.n**2 for other in {self, *self._holders}) > _KEPT_VALUES:
            for other in set(self._holders) - {self}:
                other._release()
            self._holders.clear()
        self._holders.add(self)

    def step(self, request: Request) -> int:
        if not self._inverts(request):
            return 1
        per_split = request.round.cell_sizes.max() * request.round.cells_per_split
        return max(1, _ANSWER_VALUES // int(per_split * len(request.members) * self.t))

    @property
    def t(self) -> int:
        return self.targets.shape[1]

    def answer(self, request: Request, alphas: Array) -> Answer:
        round, tested = request.round, rows_per_split(request)
        if isinstance(round, HeldOut) and self._inverts(request):
            return self._by_inverse(round.partition, tested, alphas)
        answers = [
            self._by_solving(round, split, tested[index], alphas)
            for index, split in enumerate(request.splits)
        ]
        return self.gather(answers)

    def gather(self, answers: list[tuple[Array, Array]]) -> Answer:
        """Join what ``solve_split`` gave for each split."""
        predicted, condition = zip(*answers, strict=True)
        return Answer(np.concatenate(predicted, axis=1), ~(self.limit >= np.array(condition).T))

    def _inverts(self, request: Request) -> bool:
        """Whether one inverse is possible, and cheaper than a solve per split."""
        round, members = request.round, len(request.members)
        if not isinstance(round, HeldOut) or len(rows := round.partition.rows) > MAX_KERNEL_ROWS:
            return False
        if (np.diff(rows) <= 0).any() or not self.weights[rows].all():
            return False
        n, sizes = len(rows), round.train_sizes[request.splits.start : request.splits.stop]
        solves = min(members, PENALTIES_PER_REDUCTION) * (sizes**3 / 2 + 300.0 * sizes**2) + 1e7
        inverses = 0 if self._decomposed(rows) else min(members, PENALTIES_PER_EIGEN)
        blocks = blocks_cost(n - sizes, n) + ((n - sizes) ** 3 / 2).sum()
        return inverses * (1.2 * n**3 + 600 * n**2) + members * (blocks + 5e6) < solves.sum()

    def _decomposed(self, rows: Array) -> bool:
        return self._eigen is not None and np.array_equal(self._eigen[0], rows)

    def inverses(self, rows: Array, alphas: Array) -> Iterator[Inverse]:
        """Inverses on some rows of positive weight, which cover the penalties in order."""
        if not self._decomposed(rows):
            self._eigen = None
            kernel = self.cut(rows, len(rows))
            system = DualSystem.of(kernel, self.targets[rows], self.weights[rows], self.intercept)
            if len(alphas) < PENALTIES_PER_EIGEN:
                yield from map(system.by_cholesky, alphas)
                return
            self._make_room()
            self._eigen = (rows, system, system.eigen())
        assert self._eigen is not None
        yield self._eigen[1].by_eigen(self._eigen[2], alphas)

    def _by_inverse(self, partition: Partition, tested: RowSets, alphas: Array) -> Answer:
        held = RowSets(np.searchsorted(partition.rows, tested.rows), tested.offsets)
        residuals, sound = [], []
        for inverse in self.inverses(partition.rows, alphas):
            sound.append(inverse.condition <= self.limit)
            residuals.append(inverse.residuals(held, np.flatnonzero(sound[-1])))
        targets = self.targets[partition.rows]
        squares = np.square(targets - np.median(targets, axis=0))
        is_swamped = swamps(squares[held.rows], squares.sum(axis=0), held)
        doubtful = ~np.concatenate(sound)[:, None] | is_swamped
        return Answer(self.targets[tested.rows] - np.concatenate(residuals), doubtful)

    def _by_solving(
        self, round: Round, split: int, test: Array, alphas: Array
    ) -> tuple[Array, Array]:
        train, weights = distinct_rows(round.train(split), self.weights)
        kernel = self.cut(np.concatenate([train, test]), len(train), round)
        return solve_split(kernel, self.targets[train], weights, alphas, self.intercept)

    def cut(self, rows: Array, count: int, round: Round | None = None) -> Array:
        """The kernel of ``rows`` against the first ``count``. All of it is kept, if the other
        splits of ``round`` repay that."""
        repays = round is not None and len(round) * count**2 > self.n**2
        if self._kernel is None and repays and self.n <= MAX_KERNEL_ROWS:
            self._make_room()
            self._kernel = self.kernel_of(np.arange(self.n), self.n)
        if self._kernel is None:
            return self.kernel_of(rows, count)
        return self._kernel.take(rows, axis=0).take(rows[:count], axis=1)
