"""A class so scarce that some training set may hold only the other one."""

from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from outfold.cli.problem import Problem
from outfold.core.arrays import Array, encode

# Tuning trains on a part of the smallest training set, but on no less than a third of it.
_INNER_PARTS = 3


class LenientLogistic(LogisticRegression):
    """Predicts the only class that it saw, as trees and neighbours do. It has no shortcut."""

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        self.classes_ = np.unique(y)
        if len(self.classes_) > 1:
            super().fit(X, y, sample_weight)
        return self

    def predict(self, X: Array) -> Any:
        return super().predict(X) if len(self.classes_) > 1 else self.classes_.repeat(len(X))

    def predict_proba(self, X: Array) -> Any:
        return super().predict_proba(X) if len(self.classes_) > 1 else np.ones((len(X), 1))


def may_train_on_one_class(problem: Problem) -> bool:
    n, classes = len(problem.y), encode(problem.y)[1]
    fewest = (problem.fewest_trained or n / 4) / _INNER_PARTS
    if "time" in problem.structure:
        in_order = classes[np.argsort(problem.structure["time"], kind="stable")]
        run_ends = np.flatnonzero(np.diff(in_order, prepend=-1, append=-1))
        return bool(np.diff(run_ends).max() >= fewest)
    units = encode(problem.structure.get("groups", np.arange(n)))[1]
    with_another = len(np.unique(units[classes != np.bincount(classes).argmax()]))
    return bool(with_another <= units.max() and with_another * fewest < n)
