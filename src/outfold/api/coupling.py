"""Measure a linear model's coupling on one training set, at far less than the cost of its CV."""

import math
import warnings
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from outfold.api.recipe import Recipe
from outfold.core import tables
from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.engine import is_exactly
from outfold.core.fitting import final_step, fit_rows, fresh, prechecked
from outfold.core.learner import is_plain_step, parts_of
from outfold.core.logistic import inverse_penalty
from outfold.core.losses import LossTable
from outfold.run.perform import global_generator_kept
from outfold.stats.coupling import linear_coupling

_DENSE = ("LinearRegression", "Ridge", "RidgeClassifier", "LogisticRegression")
_SPARSE = ("Lasso", "ElasticNet")
_MOST_ROWS = 500
_MOST_VALUES_TO_FIT = 1_000_000
# Below this many features per row, the count of features says all that matters.
_NARROW = 0.1
# A lasso or a logistic model has no pole where its features are as many as its rows.
_SATURATED = 3.0

_measured: WeakKeyDictionary[Recipe, float | None] = WeakKeyDictionary()


def with_coupling(table: LossTable, recipe: Recipe | None) -> LossTable:
    """The table with all that its default interval needs, so that it can outlive the recipe."""
    if recipe is None or table.coupling is not None or len(table.layout.tested) == 1:
        return table
    if recipe not in _measured:
        model, study = recipe.search.roster.learners[recipe.typical].estimator, recipe.study
        _measured[recipe] = coupling_of(model, study.data, study.schedule.train(0))
    return table if _measured[recipe] is None else replace(table, coupling=_measured[recipe])


def coupling_of(model: Any, data: Dataset, train: Array) -> float | None:
    """None for a model that is not linear, or whose steps may be dear."""
    final = final_step(model)
    if not is_exactly(final, "sklearn.linear_model", *_DENSE, *_SPARSE):
        return None
    if not all(part is final or is_plain_step(part) for part in parts_of(model)):
        return None
    is_bare = final is model and len(getattr(data.X, "shape", ())) == 2
    if is_bare and data.X.shape[1] <= _NARROW * len(train):
        return _of_least_squares(data.X.shape[1], len(train))
    data.require_unchanged()
    with warnings.catch_warnings(action="ignore"), global_generator_kept(), prechecked():
        return _from_features(model, data, train)


def _of_least_squares(features: int, rows: int) -> float:
    return rows / max(rows - 1 - features, 1)


def _from_features(model: Any, data: Dataset, train: Array) -> float | None:
    rng, final = np.random.default_rng(0), final_step(model)
    rows = np.sort(rng.choice(train, min(len(train), _MOST_ROWS), replace=False))
    if (features := _features(model, data, rows)) is None:
        return None
    width, share = features.shape[1], len(rows) / len(train)
    if width <= _NARROW * len(train):
        return _of_least_squares(width, len(train))
    # A like share of the rows, the columns and the penalty leaves the spectrum's shape.
    columns = rng.permutation(width)[: math.ceil(share * width)]
    coupling = linear_coupling(features[:, columns], share * _penalty(final, len(train)))
    if type(final).__name__ not in _SPARSE:
        return min(coupling, _SATURATED) if _is_logistic(final) else coupling
    if len(train) * width > _MOST_VALUES_TO_FIT:
        return None
    active = np.count_nonzero(np.atleast_2d(final_step(fit_rows(model, data, train)).coef_)[0])
    return min(_of_least_squares(int(active), len(train)), max(coupling, _SATURATED))


def _is_logistic(model: Any) -> bool:
    return type(model).__name__ == "LogisticRegression"


def _features(model: Any, data: Dataset, rows: Array) -> Any:
    """What the last step sees of these rows; None if the steps before it need more of them."""
    X = data.take(rows)
    while steps := getattr(model, "steps", None):
        try:
            X = fresh(model[:-1]).fit_transform(X, data.y[rows]) if len(steps) > 1 else X
        except ValueError:
            return None
        model = steps[-1][1]
    return X.tocsr().astype(float) if sparse.issparse(X) else tables.to_array(X).astype(float)


def _penalty(model: Any, rows: int) -> float:
    """The penalty on squared coefficients, against a sum of squared errors."""
    if _is_logistic(model):
        # The logistic loss curves by a quarter at most.
        return 4 / inverse_penalty(model)
    alpha = float(np.min(getattr(model, "alpha", 0.0)))
    return alpha * rows * (1 - model.l1_ratio) if hasattr(model, "l1_ratio") else alpha
