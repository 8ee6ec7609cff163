"""The steps that ready the feature matrix for a model, fitted inside each fold.

They work on one array of floats, and so cost a small part of what a ``ColumnTransformer`` does.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from outfold.core.arrays import Array

MOST_INDICATORS = 50


class Indicators(TransformerMixin, BaseEstimator):
    """An indicator for each of the ``levels`` of some columns: the first in place, the rest last.

    It learns nothing from the rows, so engines can share work across folds. A level that training
    lacks is a column of zeros there, to which a penalised fit gives no weight.
    """

    def __init__(self, levels: Mapping[int, Sequence[int]]) -> None:
        self.levels = levels

    def fit(self, X: Array, y: Any = None) -> Self:
        self.n_features_in_ = X.shape[1]
        return self

    def transform(self, X: Array) -> Array:
        rest = [X[:, column, None] == levels[1:] for column, levels in self.levels.items()]
        expanded = np.hstack([X, *rest])
        for column, levels in self.levels.items():
            expanded[:, column] = X[:, column] == levels[0]
        return expanded


class Prepare(TransformerMixin, BaseEstimator):
    """Fill the ``gapped`` columns with their medians, and turn the ``coded`` into indicators.

    The commonest category has no indicator. Where there are too many, the rarest have none
    instead. A category that training never saw counts as one of those without.
    """

    def __init__(self, gapped: Sequence[int] = (), coded: Sequence[int] = ()) -> None:
        self.gapped = gapped
        self.coded = coded

    def fit(self, X: Array, y: Any = None, sample_weight: Array | None = None) -> Self:
        counted = slice(None) if sample_weight is None else sample_weight > 0
        self.medians_ = np.array([_median(X[counted, column]) for column in self.gapped])
        self.levels_ = [_levels(X[counted, column]) for column in self.coded]
        return self

    def transform(self, X: Array) -> Array:
        numeric = np.delete(np.arange(X.shape[1]), list(self.coded))
        width = len(numeric) + sum(map(len, self.levels_))
        prepared = np.zeros((len(X), max(width, 1)))
        prepared[:, : len(numeric)] = X[:, numeric] if self.coded else X
        for column, median in zip(numeric.searchsorted(self.gapped), self.medians_, strict=True):
            prepared[np.isnan(prepared[:, column]), column] = median
        start = len(numeric)
        for column, levels in zip(self.coded, self.levels_, strict=True):
            prepared[:, start : start + len(levels)] = X[:, column, None] == levels
            start += len(levels)
        return prepared


def _median(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else 0.0


def _levels(codes: Array) -> Array:
    counts = np.bincount(codes.astype(np.intp) + 1)
    seen = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)] - 1
    return np.sort(seen[1:] if len(seen) <= MOST_INDICATORS else seen[:MOST_INDICATORS])


class AsTable(TransformerMixin, BaseEstimator):
    """Give back the columns' names and labels, for a pipeline that picks columns itself."""

    def __init__(self, names: Sequence[str], labels: Mapping[int, Sequence[str]]) -> None:
        self.names = names
        self.labels = labels

    def fit(self, X: Array, y: Any = None) -> Self:
        self.n_features_in_ = X.shape[1]
        return self

    def transform(self, X: Array) -> Any:
        import pandas as pd

        table = pd.DataFrame(X, columns=list(self.names))
        for column, labels in self.labels.items():
            known = np.array([*labels, np.nan], dtype=object)
            table[self.names[column]] = known[X[:, column].astype(np.intp)]
        return table
