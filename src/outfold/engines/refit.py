"""The engine for any estimator: fit it again on each training set."""

from collections.abc import Hashable, Sequence
from typing import Any

from outfold.core.data import Dataset
from outfold.core.engine import Block, Engine, Family, Request
from outfold.core.fitting import answer, fit_rows
from outfold.core.learner import applies_a_function
from outfold.core.outputs import Outputs


class Refits(Family):
    placement = "workers"

    def predict(self, request: Request) -> Block:
        (estimator,), (split,) = self.estimators, request.splits
        train, tested = request.round.train(split), request.tested
        batches = [tested]
        if len(tested) > 1 and applies_a_function(estimator):
            batches = [tested.between(cell, cell + 1) for cell in range(len(tested))]
        model = fit_rows(estimator, self.data, train)
        answers = [answer(model, self.data, train, batch, request.need) for batch in batches]
        return Block(Outputs.concatenate(answers, axis=1), fits=1)


class RefitEngine(Engine):
    name = "refit"

    def key(self, estimator: Any, data: Dataset) -> Hashable:
        return id(estimator)

    def family(self, estimators: Sequence[Any], data: Dataset) -> Family:
        return Refits(estimators, data)
