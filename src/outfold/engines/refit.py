"""The engine for any estimator: fit it again on each training set."""

from collections.abc import Hashable, Sequence
from typing import Any

from outfold.core.data import Dataset
from outfold.core.engine import Block, Engine, Family, Request
from outfold.core.fitting import answer, fit_rows


class Refits(Family):
    placement = "workers"

    def predict(self, request: Request) -> Block:
        (estimator,), (split,) = self.estimators, request.splits
        train = request.round.train(split)
        model = fit_rows(estimator, self.data, train)
        return Block(answer(model, self.data, train, request.tested, request.need), fits=1)


class RefitEngine(Engine):
    name = "refit"

    def key(self, estimator: Any, data: Dataset) -> Hashable:
        return id(estimator)

    def family(self, estimators: Sequence[Any], data: Dataset) -> Family:
        return Refits(estimators, data)
