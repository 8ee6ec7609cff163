"""L-BFGS on many problems in lockstep, so that one matrix product evaluates them all.

From zero and with no preconditioner, each problem takes the steps that SciPy's L-BFGS-B takes
under scikit-learn's settings, and stops where that stops.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from outfold.core.arrays import Array
from outfold.engines.logistic.linesearch import Point, further_steps, is_acceptable

PAIRS = 10
_TRIALS = 20
_LONG = 10_000
_EPSILON = np.finfo(float).eps

Preconditioner = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Iterate:
    """One row per problem. ``is_flat``: no entry of its gradient exceeds the tolerance."""

    theta: Array
    value: Array
    gradient: Array
    is_flat: Array

    def pick(self, which: Array) -> "Iterate":
        return Iterate(*(values[which] for values in vars(self).values()))

    def put(self, which: Array, other: "Iterate") -> None:
        for name, values in vars(self).items():
            values[which] = getattr(other, name)


@dataclass(frozen=True)
class Geometry:
    """The inner product of two vectors is that of one's ``left`` and the other's ``right``."""

    left: slice
    right: slice

    def inner(self, first: Array, second: Array) -> Array:
        return np.vecdot(first[:, self.left], second[:, self.right])

    def inners(self, stacks: Array, vectors: Array) -> Array:
        return _times(stacks[:, :, self.left], vectors[:, self.right])


EUCLIDEAN = Geometry(slice(None), slice(None))


class Problems(Protocol):
    @property
    def geometry(self) -> Geometry: ...

    def __call__(self, theta: Array, which: Array) -> Iterate:
        """The problems ``which``, each at its row of ``theta``."""


@dataclass(frozen=True, eq=False)
class Solution:
    end: Iterate
    converged: Array
    evaluations: int


class _Memory:
    """The latest steps and changes of gradient, in Byrd, Nocedal and Schnabel's compact form.

    ``inverse`` inverts the triangle of products of each step with its own and later changes.
    The pairs lie in a ring, which permutes that triangle and alters none of the formulas.
    """

    def __init__(
        self, problems: int, size: int, geometry: Geometry, precondition: Preconditioner | None
    ) -> None:
        self.steps = np.empty((problems, PAIRS, size))
        self.changes = np.empty((problems, PAIRS, size))
        self.inverse = np.zeros((problems, PAIRS, PAIRS))
        self.curvatures = np.zeros((problems, PAIRS))
        self.scale = np.ones(problems)
        self.geometry, self.precondition, self.count = geometry, precondition, 0

    def keep(self, kept: Array) -> None:
        """Move the last problems into the gaps, as ``_compacted`` orders them."""
        moved = np.flatnonzero(kept != np.arange(len(kept)))
        for name in ("steps", "changes", "inverse", "curvatures", "scale"):
            values = getattr(self, name)
            values[moved] = values[kept[moved]]
            setattr(self, name, values[: len(kept)])

    def add(self, step: Array, change: Array) -> None:
        slot, used = self.count % PAIRS, min(self.count + 1, PAIRS)
        self.count += 1
        self.steps[:, slot], self.changes[:, slot] = step, change
        products = self.geometry.inners(self.steps[:, :used], change)
        curvature = self.curvatures[:, slot] = products[:, slot]
        inverse = self.inverse[:, :used, :used]
        inverse[:, slot] = inverse[:, :, slot] = 0
        inverse[:, :, slot] = _times(inverse, products) / -curvature[:, None]
        inverse[:, slot, slot] = 1 / curvature
        self.scale = curvature / self.geometry.inner(change, change)

    def direction(self, gradient: Array) -> Array:
        used = min(self.count, PAIRS)
        steps, changes = self.steps[:, :used], self.changes[:, :used]
        inverse, inners = self.inverse[:, :used, :used], self.geometry.inners
        shares = _times(inverse, inners(steps, gradient))
        rest = _combined(shares, changes) - gradient
        rest = self.precondition(rest) if self.precondition else rest * self.scale[:, None]
        along = _combined(self.curvatures[:, :used] * shares + inners(changes, rest), inverse)
        return rest - _combined(along, steps)


def _times(matrices: Array, vectors: Array) -> Array:
    if vectors.shape[1] > _LONG:
        # For so small a result ``@`` keeps the interpreter's lock, and ``dot`` lets it go.
        return np.array(list(map(np.dot, matrices, vectors)))
    return (matrices @ vectors[:, :, None])[:, :, 0]


def _combined(shares: Array, rows: Array) -> Array:
    return (shares[:, None] @ rows)[:, 0]


def minimize(
    objective: Problems, start: Array, max_iter: int, precondition: Preconditioner | None = None
) -> Solution:
    """Descend until a problem is flat, or its value stalls."""
    live, geometry = np.arange(len(start)), objective.geometry
    now = end = objective(start.copy(), live)
    converged = now.is_flat.copy()
    done, memory = converged.copy(), _Memory(len(start), start.shape[1], geometry, precondition)
    for _ in range(max_iter - 1):
        if done.any():
            end.put(live[done], now.pick(done))
            kept = _compacted(done)
            live, now = live[kept], now.pick(kept)
            memory.keep(kept)
        if not len(live):
            break
        direction = memory.direction(now.gradient)
        if not memory.count and precondition is None:
            direction /= np.sqrt(geometry.inner(direction, direction))[:, None]
        before, (now, failed) = now, _search(objective, live, now, direction)
        memory.add(now.theta - before.theta, now.gradient - before.gradient)
        stalled = before.value - now.value <= 64 * _EPSILON * np.maximum(before.value, 1)
        converged[live] = ~failed & (stalled | now.is_flat)
        done = failed | converged[live]
    else:
        end.put(live, now)
    return Solution(end, converged, memory.count + 1)


def _compacted(done: Array) -> Array:
    """The positions of the unfinished problems, in the order that moves fewest of them."""
    kept = np.arange(len(done) - np.count_nonzero(done))
    kept[done[: len(kept)]] = np.flatnonzero(~done[len(kept) :]) + len(kept)
    return kept


def _search(
    objective: Problems, live: Array, now: Iterate, direction: Array
) -> tuple[Iterate, Array]:
    """Each problem's next iterate, and whether its line search failed."""
    inner = objective.geometry.inner

    def visit(which: Array | slice, steps: Array) -> tuple[Iterate, Point]:
        there = objective(now.theta[which] + steps[:, None] * direction[which], live[which])
        return there, Point(steps, there.value, inner(direction[which], there.gradient))

    start = Point(np.zeros(len(live)), now.value, inner(direction, now.gradient))
    found, trial = visit(slice(None), np.ones(len(live)))
    # A decrease below rounding cannot be confirmed: take the step, and the value will stall.
    is_negligible = np.abs(start.slope) <= 16 * _EPSILON * np.maximum(start.value, 1)
    failed = ~(is_acceptable(start, trial) | is_negligible)
    waiting = np.flatnonzero(failed & (start.slope < 0))
    searches = {i: further_steps(_at(start, i), _at(trial, i)) for i in waiting}
    steps = [next(search) for search in searches.values()]
    for _ in range(_TRIALS):
        if not steps:
            break
        there, trial = visit(waiting, np.array(steps))
        found.put(waiting, there)
        rejected = failed[waiting] = ~is_acceptable(_at(start, waiting), trial)
        steps = [searches[waiting[i]].send(_at(trial, i)) for i in np.flatnonzero(rejected)]
        waiting = waiting[rejected]
    return found, failed


def _at(points: Point, which: Array | np.intp) -> Point:
    return Point(points.step[which], points.value[which], points.slope[which])
