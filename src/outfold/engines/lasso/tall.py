"""Few columns: each split is solved from its Gram matrix, and no row is read twice."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from outfold.core.arrays import Array
from outfold.core.engine import Block, Request
from outfold.core.findings import Finding
from outfold.engines.gram import LinearFits, Moments, TrainingSets, linear_outputs
from outfold.engines.lasso.descent import Stop, replay
from outfold.engines.lasso.fidelity import count_faithful
from outfold.engines.lasso.path import Ladder, solve_path
from outfold.engines.lasso.problem import GramProblem
from outfold.engines.threads import one_thread

# Fewer alphas than this are quicker to replay one by one than to join by a path.
_LEAST_ALPHAS = 3
# With this many values in X, a fit that stops short is replayed, since refitting is far slower.
_LARGE = 50_000
# From this many columns BLAS would start threads, which a path's small calls do not repay.
_THREADED_COLUMNS = 48
_STOPPED_SHORT = Finding(
    "fit-warning",
    "Some fits stop at max_iter before they converge, and were scored as they stop. "
    "Raise max_iter, or scale the features.",
)


@dataclass(eq=False)
class Tall:
    sets: TrainingSets
    scaled: bool
    stopped_short: bool = False

    def predict(self, request: Request, ladders: list[Ladder]) -> Block:
        design, moments = self.sets.design, self.sets.moments(request.round, request.splits)
        scales = moments.scales(design) if self.scaled else np.ones((len(moments), design.p))
        coefficients = np.zeros((len(moments), len(request.members), 1, design.p))
        doubtful = np.ones((len(request.members), len(moments)), dtype=bool)
        with one_thread(design.p >= _THREADED_COLUMNS):
            for split in np.flatnonzero(~moments.unusable):
                problem = _problem(moments[split], scales[split])
                for ladder in ladders:
                    for rungs, solved in self._solve(problem, ladder):
                        coefficients[split, ladder.members[rungs], 0] = solved / scales[split]
                        doubtful[ladder.members[rungs], split] = False
        outputs = linear_outputs(self.sets, LinearFits(coefficients, moments.mean), request, True)
        answers = outputs.squared_errors if outputs.predicted is None else outputs.predicted
        doubtful |= answers is None or not np.isfinite(answers).all()
        return Block(outputs, doubtful, findings=(_STOPPED_SHORT,) * self.stopped_short)

    def _solve(self, problem: GramProblem, ladder: Ladder) -> Iterator[tuple[Array | int, Array]]:
        """Positions on the ladder and their coefficients. Those left out are to be refitted."""
        design, settings, alphas = self.sets.design, ladder.settings, ladder.alphas

        @cache
        def stop_at(rung: int) -> Stop:
            return replay(problem, settings, alphas[rung])

        is_open = np.ones(len(alphas), dtype=bool)
        if ladder.reach >= _LEAST_ALPHAS:
            path = solve_path(problem, settings, alphas[: ladder.reach], min(design.n, design.p))
            ladder.reach = count_faithful(path, stop_at)
            rungs = np.flatnonzero(~path.tied[: ladder.reach])
            is_open[rungs] = False
            yield rungs, path.dense(design.p)[rungs]
        for rung in np.flatnonzero(is_open[: ladder.limit]).tolist():
            stop = stop_at(rung)
            if not stop.converged and design.n * design.p < _LARGE:
                ladder.limit, ladder.reach = rung, min(ladder.reach, rung)
                return
            self.stopped_short |= not stop.converged
            yield rung, stop.coefficients


def _problem(one: Moments, scales: Array) -> GramProblem:
    units = np.append(scales, 1.0) * np.sqrt(one.total)
    scatter = one.scatter / np.outer(units, units)
    return GramProblem(scatter[:-1, :-1].copy(), scatter[-1, :-1], scatter[-1, -1])
