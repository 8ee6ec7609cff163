"""The mean or the class shares of every training set, from one pass over the target.

Without it, the baseline would take most of the time of a leave-one-out comparison.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.engine import Block, Declined, Engine, Family, Request, is_exactly
from outfold.core.outputs import Outputs
from outfold.core.rounds import Round, training_totals

_FEWEST_SPLITS = 25
# A training set's sum is a difference of larger ones. Below this share, it has lost its digits.
_SMALLEST_SHARE = 1e-6


class Constants(Family):
    _last: tuple[Round, Array, Array] | None = None

    def declines(self, request: Request) -> str | None:
        return (
            "a few fits of a constant cost nothing" if len(request.round) < _FEWEST_SPLITS else None
        )

    def step(self, request: Request) -> int:
        return len(request.splits)

    def predict(self, request: Request) -> Block:
        if self._last is None or self._last[0] is not request.round:
            self._last = (request.round, *self._means(request.round))
        means, doubtful = (
            own[request.splits.start : request.splits.stop] for own in self._last[1:]
        )
        sizes = np.diff(request.tested.offsets[:: request.round.cells_per_split])
        members = len(request.members)
        answers = np.repeat(np.repeat(means, sizes, axis=0)[None], members, axis=0)
        if self.data.classes is None:
            outputs = Outputs(answers.reshape(members, -1, *self.data.truth.shape[1:]))
        else:
            outputs = Outputs(answers.argmax(axis=2), answers if request.need.scores else None)
        return Block(outputs, np.tile(doubtful, (members, 1)))

    def _means(self, round: Round) -> tuple[Array, Array]:
        data = self.data
        weights = np.ones((data.n, 1)) if data.weights is None else data.weights[:, None]
        if data.classes is None:
            values = data.truth.reshape(data.n, -1)
        else:
            values = data.truth[:, None] == np.arange(len(data.classes))
        sizes = weights * np.column_stack([np.ones(data.n), np.abs(values)])
        totals = training_totals(round, sizes)
        doubtful = (totals <= _SMALLEST_SHARE * sizes.sum(axis=0)).any(axis=1)
        with np.errstate(all="ignore"):
            means = training_totals(round, weights * values) / totals[:, :1]
        if data.classes is not None and data.weights is not None:
            # Rounding must not decide between two classes of equal weight.
            doubtful |= (means > means.max(axis=1, keepdims=True) - 1e-9).sum(axis=1) > 1
        return means, doubtful


class BaselineEngine(Engine):
    name = "baseline"

    def key(self, estimator: Any, data: Dataset) -> Hashable | Declined | None:
        kind = "DummyRegressor" if data.classes is None else "DummyClassifier"
        if not is_exactly(estimator, "sklearn.dummy", kind):
            return None
        if estimator.strategy not in ("mean", "prior"):
            return Declined("its strategy is not the mean or the prior")
        if data.classes is not None and data.truth.ndim > 1:
            return Declined("there are several labels per row")
        return kind

    def family(self, estimators: Sequence[Any], data: Dataset) -> Family:
        return Constants(estimators, data)
