"""Many columns: each split is solved from its rows, on a small working set of columns."""

from dataclasses import dataclass

import numpy as np

from outfold.core.arrays import distinct
from outfold.core.engine import Block, Request
from outfold.core.outputs import Outputs
from outfold.engines.gram.predict import rows_per_split
from outfold.engines.lasso.descent import rehearse
from outfold.engines.lasso.fidelity import count_faithful
from outfold.engines.lasso.path import Ladder, Path, solve_path
from outfold.engines.lasso.rows import Columns, Training
from outfold.engines.threads import map_threads

# Training sets whose size and longest row agree within this factor are about equally hard.
_ALIKE = 1.5
# With fewer, a path is mostly small calls, which hold the interpreter's lock.
_ROWS_THAT_REPAY_THREADS = 500


@dataclass(frozen=True, eq=False)
class Wide:
    columns: Columns
    scaled: bool

    def predict(self, request: Request, ladders: list[Ladder]) -> Block:
        tested = rows_per_split(request)
        predicted = np.zeros((len(request.members), len(tested.rows)))
        doubtful = np.ones((len(request.members), len(tested)), dtype=bool)

        def answer(offset: int, rehearses: bool = False) -> None:
            if not (alive := [ladder for ladder in ladders if ladder.reach]):
                return
            train = request.round.train(request.splits[offset])
            training = Training(self.columns, train, self.scaled)
            for ladder in alive:
                path = _solve(training, ladder, rehearses)
                rungs = np.flatnonzero(~path.tied[: ladder.reach])
                own = training.predict(path.columns, path.coefficients[rungs], tested[offset])
                predicted[ladder.members[rungs], slice(*tested.offsets[offset : offset + 2])] = own
                doubtful[ladder.members[rungs], offset] = False

        each = map_threads if self.columns.design.n >= _ROWS_THAT_REPAY_THREADS else map
        is_finite = np.isfinite(self.columns.rounding).all()
        for first, *others in self._runs(request) if is_finite else ():
            answer(first, rehearses=True)
            list(each(answer, others))
        return Block(Outputs(predicted), doubtful)

    def _runs(self, request: Request) -> list[list[int]]:
        """The request's splits, in runs for which a rehearsal on the first one speaks."""
        runs: list[list[int]] = []
        rehearsed = np.zeros(2)
        for offset, split in enumerate(request.splits):
            rows = request.round.train(split)
            if (weights := self.columns.design.weights) is not None:
                rows = rows[weights[rows] > 0]
            shape = np.array([len(distinct(rows)), self.columns.longest[rows].max(initial=0)])
            if not (np.abs(np.log(shape / rehearsed)) < np.log(_ALIKE)).all():
                runs.append([])
                rehearsed = shape
            runs[-1].append(offset)
        return runs


def _solve(training: Training, ladder: Ladder, rehearses: bool) -> Path:
    settings, alphas = ladder.settings, ladder.alphas
    rank = min(len(training.rows), training.width)
    path = solve_path(training, settings, alphas[: ladder.reach], rank)
    if rehearses:
        ladder.reach = count_faithful(path, lambda rung: rehearse(training, settings, alphas[rung]))
    return path
