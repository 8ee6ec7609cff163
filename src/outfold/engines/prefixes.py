"""Ensembles that differ only in size: fit the largest, and read the others off its first trees."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from outfold.core.data import Dataset
from outfold.core.engine import Block, Declined, Family, Request
from outfold.core.fitting import fit_rows
from outfold.core.outputs import Need, Outputs
from outfold.core.steps import steps_of, transformed
from outfold.core.stopping import is_histogram_booster
from outfold.engines.signature import signature


def size_of(ensemble: Any) -> Any:
    return ensemble.max_iter if is_histogram_booster(ensemble) else ensemble.n_estimators


def key_but_size(ensemble: Any, data: Dataset) -> Hashable | Declined:
    if data.classes is not None and data.truth.ndim > 1:
        return Declined("there are several columns of classes")
    size = size_of(ensemble)
    if not isinstance(size, Integral) or int(size) < 1:
        return Declined("the number of trees is not given")
    return signature(ensemble, ignoring=("n_estimators", "max_iter"))


class Prefixes(Family):
    placement = "workers"

    def __init__(self, estimators: Sequence[Any], data: Dataset) -> None:
        super().__init__(estimators, data)
        self.sizes = np.array([size_of(steps_of(estimator)[-1]) for estimator in estimators])

    def declines(self, request: Request) -> str | None:
        return "no two candidates differ in size alone" if len(request.members) == 1 else None

    def predict(self, request: Request) -> Block:
        (split,), sizes = request.splits, self.sizes[request.members]
        largest = self.estimators[request.members[sizes.argmax()]]
        *earlier, ensemble = steps_of(fit_rows(largest, self.data, request.round.train(split)))
        X = transformed(self.data.take(request.tested.rows), earlier)
        distinct, places = np.unique(sizes, return_inverse=True)
        outputs = self.read(ensemble, X, distinct.tolist(), request.need)
        return Block(outputs.pick(places), fits=1)

    @abstractmethod
    def read(self, ensemble: Any, X: Any, sizes: list[int], need: Need) -> Outputs:
        """The outputs of the first trees of a fitted ensemble, for ascending sizes."""
