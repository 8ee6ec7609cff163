"""Choose the cheapest route for each request, and put its results in the form asked for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any, Literal

import numpy as np

from outfold.core.arrays import Array, RowSets
from outfold.core.data import Dataset
from outfold.core.engine import Block, Family, Request
from outfold.core.outputs import Outputs
from outfold.core.rounds import HeldOut, Partition, Round, Windows
from outfold.engines.gram import Chain, Moments
from outfold.engines.gram.predict import rows_per_split, squared_errors, wants_squares
from outfold.engines.gram.solve import PENALTIES_PER_REDUCTION
from outfold.engines.kernel.dual import Answer
from outfold.engines.ridge.classes import class_counts, class_outputs
from outfold.engines.ridge.forward import forecast, forward_step
from outfold.engines.ridge.hat import Hat
from outfold.engines.ridge.primal import Primal
from outfold.engines.ridge.problem import Problem, rank_findings
from outfold.engines.ridge.wide import Wide
from outfold.engines.threads import serial_blas

Route = Literal["primal", "hat", "forward", "wide"]

_ANSWER_VALUES = 400_000


class RidgeFamily(Family):
    """Members differ in their penalty alone."""

    def __init__(self, estimators: Sequence[Any], data: Dataset, chains: Sequence[Chain]) -> None:
        super().__init__(estimators, data)
        self.chain = chains[0]
        self.alphas = np.array([getattr(chain.final, "alpha", 0) for chain in chains], float)
        self._hat: tuple[Partition, Hat] | None = None

    @cached_property
    def problem(self) -> Problem:
        return Problem.of(self.chain, self.data)

    @cached_property
    def _primal(self) -> Primal:
        return Primal(self.problem)

    @cached_property
    def _wide(self) -> Wide:
        return Wide(self.problem)

    @cached_property
    def _route(self) -> Any:
        return lru_cache(16)(partial(choose_route, self.problem))

    def declines(self, request: Request) -> str | None:
        try:
            with np.errstate(all="ignore"):
                self._route(request.round, len(request.members))
        except (ValueError, TypeError) as error:
            return f"a step refused the first row: {error}"
        return None

    def step(self, request: Request) -> int:
        round, members = request.round, len(request.members)
        route, step = self._route(round, members)
        if route == "wide":
            return self._wide.step(request)
        if route == "primal":
            step = self._primal.step(members)
            if self._sums_squares(request):
                return step
        per_split = round.cell_sizes.mean() * round.cells_per_split * self.problem.design.t
        return max(1, min(step, int(_ANSWER_VALUES / (per_split * members))))

    def _sums_squares(self, request: Request) -> bool:
        route, _ = self._route(request.round, len(request.members))
        return route == "primal" and wants_squares(self._primal.sets, request)

    def predict(self, request: Request) -> Block:
        with np.errstate(all="ignore"), serial_blas(self.problem.design.width):
            return self._regress(request) if self.data.classes is None else self._classify(request)

    def _regress(self, request: Request) -> Block:
        alphas, shape = self.alphas[request.members], self.data.truth.shape[1:]
        if self._sums_squares(request):
            solved = self._primal.solve(request.round, np.asarray(request.splits), alphas, None)
            if (squares := squared_errors(self._primal.sets, solved.fits, request)) is not None:
                outputs = Outputs(squared_errors=squares)
                return Block(outputs, solved.doubtful, findings=rank_findings(solved.dropped))
        answer, dropped = self._answer(request, None)
        outputs = Outputs(answer.predicted.reshape(len(alphas), -1, *shape))
        return Block(outputs, answer.doubtful, findings=rank_findings(dropped))

    def _classify(self, request: Request) -> Block:
        """A score per class is far larger than the answer, so members may have to take turns."""
        counts, members = class_counts(self.data, request), request.members
        size = max(1, 10 * _ANSWER_VALUES // (len(request.tested.rows) * self.problem.design.t))
        turns = (
            replace(request, members=members[i : i + size]) for i in range(0, len(members), size)
        )
        answers = (self._answer(turn, counts)[0] for turn in turns)
        outputs, doubts = zip(
            *(class_outputs(a, counts, request, self.chain.final) for a in answers), strict=True
        )
        return Block(Outputs.concatenate(outputs, axis=0), np.concatenate(doubts))

    def _answer(self, request: Request, counts: Array | None) -> tuple[Answer, int]:
        """Predictions of every target, and the most directions that least squares dropped."""
        alphas, tested = self.alphas[request.members], rows_per_split(request)
        route, _ = self._route(request.round, len(alphas))
        if route == "primal":
            solved = self._primal.solve(request.round, np.asarray(request.splits), alphas, counts)
            predicted = solved.fits.predict(self.problem.design, tested)
            answer, dropped = Answer(predicted, solved.doubtful), solved.dropped
        elif route == "wide":
            answer, dropped = self._wide.answer(request, alphas, counts), self._beyond_rank(request)
        else:
            answer, dropped = self._by_updates(request, alphas)
        return answer.checked(tested), dropped

    def _beyond_rank(self, request: Request) -> int:
        design = self.problem.design
        rank = int(request.round.train_sizes[request.splits.start]) - design.centred
        return 0 if self.problem.cutoff is None else design.p - rank

    def _by_updates(self, request: Request, alphas: Array) -> tuple[Answer, int]:
        """Update a shared fit for each split, and solve those apart where that is unsound."""
        round, tested, dropped = request.round, rows_per_split(request), 0
        if isinstance(round, Windows):
            sets = self._primal.sets
            predicted, sound = forecast(self.problem, sets, round, request.splits, alphas)
        else:
            assert isinstance(round, HeldOut)
            hat = self._hat_of(round.partition)
            (predicted, sound), dropped = hat.held_out(tested, alphas), hat.dropped
        answer = Answer(predicted, ~sound)
        return answer, max(dropped, self._repair(answer, request, tested, alphas))

    def _hat_of(self, partition: Partition) -> Hat:
        if self._hat is None or self._hat[0] is not partition:
            design = self.problem.design
            moments = Moments.of_grams(design, self._primal.sets.whole(partition)[None])
            if moments.lossy[0]:
                moments = Moments.of_rows(design, partition.rows)
            hat = Hat.of(self.problem, partition.rows, moments, self.alphas.min())
            self._hat = (partition, hat)
        return self._hat[1]

    def _repair(self, answer: Answer, request: Request, tested: RowSets, alphas: Array) -> int:
        """Replace doubtful results by the primal route's. Returns the most directions dropped."""
        pending, dropped = np.flatnonzero(answer.doubtful.any(axis=0)), 0
        step = self._primal.step(len(alphas))
        for start in range(0, len(pending), step):
            own = pending[start : start + step]
            members = np.flatnonzero(answer.doubtful[:, own].any(axis=1))
            solved = self._primal.solve(
                request.round, own + request.splits.start, alphas[members], None
            )
            places = RowSets(np.arange(len(tested.rows)), tested.offsets).pick(own).rows
            predicted = solved.fits.predict(self.problem.design, tested.pick(own))
            answer.predicted[members[:, None], places] = predicted
            answer.doubtful[members[:, None], own] = solved.doubtful
            dropped = max(dropped, solved.dropped)
        return dropped


def choose_route(problem: Problem, round: Round, members: int) -> tuple[Route, int]:
    """The cheapest route for a round, and the most splits that it takes at once."""
    design = problem.design
    if design.p > min(design.n, max(round.train_sizes.max(), 64)):
        return "wide", len(round)
    if problem.class_weight is not None:
        return "primal", len(round)
    if isinstance(round, HeldOut) and _hat_is_cheaper(problem, round, members):
        return "hat", len(round)
    step = forward_step(round, design.p, members) if isinstance(round, Windows) else 0
    if step and not problem.rescales_penalty:
        return "forward", step
    return "primal", len(round)


def _hat_is_cheaper(problem: Problem, round: HeldOut, members: int) -> bool:
    """Compare rough costs in nanoseconds."""
    p, held = problem.design.p, (len(round.partition.rows) - round.train_sizes).astype(float)
    if held.max() > (1 if problem.rescales_penalty else 256):
        return False
    blocks = members * (300 * (held > 1) + held**2 * (20 + 0.1 * p) + 0.03 * held**3)
    hat = 200_000 + 0.6 * p**3 + (0.04 * held * p**2 + 0.5 * held**2 * p + blocks).sum()
    solve = 3000 + 10 * p**2 + 0.015 * p**3
    return hat < len(round) * (min(members, PENALTIES_PER_REDUCTION) + 1) * solve
