"""Many columns: each split is solved from its rows, on a small working set of columns."""

from dataclasses import dataclass

import numpy as np

from outfold.core.arrays import Array
from outfold.core.engine import Block, Request
from outfold.core.outputs import Outputs
from outfold.engines.gram import Design
from outfold.engines.gram.moments import standard_scales
from outfold.engines.gram.predict import rows_per_split
from outfold.engines.lasso.descent import rehearse
from outfold.engines.lasso.fidelity import count_faithful, judge
from outfold.engines.lasso.path import Ladder, Path, solve_path
from outfold.engines.lasso.problem import RowsProblem

# A rehearsal only approximates a fit, and its duality gap may be several times the real one.
_SLACK = 10.0
# Training sets whose size and longest row agree within this factor are about equally hard.
_ALIKE = 1.5


@dataclass(frozen=True, eq=False)
class Wide:
    design: Design
    scaled: bool

    def predict(self, request: Request, ladders: list[Ladder]) -> Block:
        tested, rehearsed = rows_per_split(request), np.zeros(2)
        predicted = np.zeros((len(request.members), len(tested.rows)))
        doubtful = np.ones((len(request.members), len(tested)), dtype=bool)
        for offset, split in enumerate(request.splits):
            if not any(ladder.reach for ladder in ladders):
                break
            training = _Training(self.design, request.round.train(split), self.scaled)
            features = self.design.features(tested[offset])
            if not (np.isfinite(training.shape).all() and np.isfinite(features).all()):
                continue
            is_new = not (np.abs(np.log(training.shape / rehearsed)) < np.log(_ALIKE)).all()
            rehearsed = training.shape if is_new else rehearsed
            rows = slice(*tested.offsets[offset : offset + 2])
            for ladder in (ladder for ladder in ladders if ladder.reach):
                path = _solve(training.problem, ladder, is_new)
                rungs = np.flatnonzero(~path.tied[: ladder.reach])
                members = ladder.members[rungs]
                predicted[members, rows] = training.predict(path, features)[rungs]
                doubtful[members, offset] = False
        return Block(Outputs(predicted), doubtful)


def _solve(problem: RowsProblem, ladder: Ladder, rehearses: bool) -> Path:
    settings, alphas = ladder.settings, ladder.alphas

    def stop_at(rung: int) -> tuple[float, bool]:
        stopped = rehearse(problem, settings, alphas[rung])
        return judge(problem, settings, alphas[rung], stopped, _SLACK)

    path = solve_path(problem, settings, alphas[: ladder.reach], min(problem.X.shape))
    if rehearses:
        ladder.reach = count_faithful(path, stop_at)
    return path


class _Training:
    """One training set as a problem, and the way back from its solutions to predictions."""

    def __init__(self, design: Design, rows: Array, scaled: bool) -> None:
        weights = np.ones(len(rows)) if design.weights is None else design.weights[rows]
        rows, weights, total = rows[weights > 0], weights[weights > 0], weights.sum()
        X, y = design.features(rows).astype(float, copy=False), design.targets[rows, 0]
        shares = weights * (design.centred / total)
        self.design, self.means, self.level = design, shares @ X, shares @ y
        roots = np.sqrt(weights / total)
        X -= self.means
        X *= roots[:, None]
        self.scales = np.ones(design.p)
        if scaled:
            self.scales = standard_scales(np.einsum("ij,ij->j", X, X), self.means, total)
            X /= self.scales
        self.problem = RowsProblem(X, (y - self.level) * roots)
        self.shape = np.array([len(rows), np.vecdot(X, X).max(initial=0)])

    def predict(self, path: Path, features: Array) -> Array:
        centred = features[:, path.columns] - self.means[path.columns]
        return path.coefficients / self.scales[path.columns] @ centred.T + self.level
