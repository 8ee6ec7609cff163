"""Many columns: each split is solved from its rows, on a small working set of columns."""

from dataclasses import dataclass

import numpy as np

from outfold.core.arrays import Array
from outfold.core.engine import Block, Request
from outfold.core.outputs import Outputs
from outfold.engines.gram.predict import rows_per_split
from outfold.engines.lasso.descent import rehearse
from outfold.engines.lasso.fidelity import count_faithful
from outfold.engines.lasso.path import Ladder, Path, solve_path
from outfold.engines.lasso.rows import Columns, Training

# Training sets whose size and longest row agree within this factor are about equally hard.
_ALIKE = 1.5


@dataclass(frozen=True, eq=False)
class Wide:
    columns: Columns
    scaled: bool

    def predict(self, request: Request, ladders: list[Ladder]) -> Block:
        tested, rehearsed = rows_per_split(request), np.zeros(2)
        predicted = np.zeros((len(request.members), len(tested.rows)))
        doubtful = np.ones((len(request.members), len(tested)), dtype=bool)
        is_finite = np.isfinite(self.columns.rounding).all()
        for offset, split in enumerate(request.splits if is_finite else ()):
            if not (ladders := [ladder for ladder in ladders if ladder.reach]):
                break
            training = Training(self.columns, request.round.train(split), self.scaled)
            shape = self._shape(training.rows)
            if is_new := not (np.abs(np.log(shape / rehearsed)) < np.log(_ALIKE)).all():
                rehearsed = shape
            for ladder in ladders:
                path = _solve(training, ladder, is_new)
                rungs = np.flatnonzero(~path.tied[: ladder.reach])
                own = training.predict(path.columns, path.coefficients[rungs], tested[offset])
                predicted[ladder.members[rungs], slice(*tested.offsets[offset : offset + 2])] = own
                doubtful[ladder.members[rungs], offset] = False
        return Block(Outputs(predicted), doubtful)

    def _shape(self, rows: Array) -> Array:
        return np.array([len(rows), self.columns.longest[rows].max()])


def _solve(training: Training, ladder: Ladder, rehearses: bool) -> Path:
    settings, alphas = ladder.settings, ladder.alphas
    rank = min(len(training.rows), training.width)
    path = solve_path(training, settings, alphas[: ladder.reach], rank)
    if rehearses:
        ladder.reach = count_faithful(path, lambda rung: rehearse(training, settings, alphas[rung]))
    return path
