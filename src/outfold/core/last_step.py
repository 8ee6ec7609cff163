"""Fit the model at the end of a pipeline, giving the boosting libraries what they lack."""

import warnings
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from outfold.core.arrays import Array, encode
from outfold.core.engine import is_exactly
from outfold.core.stopping import (
    StoppingSet,
    descends_from,
    is_histogram_booster,
    stopping_arguments,
)
from outfold.core.tables import is_pandas, is_table
from outfold.core.training import Training

_TREES = ("DecisionTreeClassifier", "DecisionTreeRegressor")
_LARGEST = float(np.finfo(np.float32).max)


class Relabelled(ClassifierMixin, BaseEstimator):
    """A classifier that takes only the labels 0, 1, 2 and so on, for labels of any kind."""

    estimator_: Any
    classes_: Array

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, **arguments: Any) -> "Relabelled":
        self.classes_, codes = encode(np.asarray(y))
        self.estimator_ = clone(self.estimator).fit(X, codes, **arguments)
        return self

    def predict(self, X: Any, **arguments: Any) -> Array:
        return self.classes_[self.estimator_.predict(X, **arguments)]

    def predict_proba(self, X: Any, **arguments: Any) -> Array:
        return self.estimator_.predict_proba(X, **arguments)[:, : len(self.classes_)]


def fit_last(estimator: Any, training: Training, stopping: StoppingSet | None = None) -> Any:
    """The estimator itself, fitted, unless it needs a wrapper for its labels or its table."""
    if descends_from(estimator, "lightgbm", "LGBMModel") and _has_arrow_labels(training.X):
        return _fit_through_pandas(estimator, training, stopping)
    arguments = training.arguments(estimator)
    model = estimator
    if (classes := _unnumbered_classes(estimator, training.y)) is not None:
        model = Relabelled(estimator)
        stopping = stopping and replace(stopping, y=np.searchsorted(classes, stopping.y))
    if stopping is None:
        X, unchecked = ready_for(estimator, training.X)
        model.fit(X, training.y, **arguments, **unchecked)
        return model
    if is_histogram_booster(estimator):
        # "auto" would count the rows again, now without the stopping set.
        estimator.early_stopping = True
    with warnings.catch_warnings():
        # LightGBM's replacement for eval_set does not encode class labels.
        warnings.filterwarnings("ignore", "The argument 'eval_set' is deprecated")
        return model.fit(
            training.X, training.y, **arguments, **stopping_arguments(estimator, stopping)
        )


def _has_arrow_labels(X: Any) -> bool:
    if not is_table(X) or is_pandas(X):
        return False
    dtypes = nw.from_native(X, eager_only=True).schema.values()
    return not all(dtype.is_numeric() or dtype == nw.Boolean for dtype in dtypes)


def _fit_through_pandas(estimator: Any, training: Training, stopping: StoppingSet | None) -> Any:
    """LightGBM ends the process on a categorical column of a Polars or Arrow table."""
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import FunctionTransformer

    stopping = stopping and replace(stopping, X=_as_pandas(stopping.X))
    fit_last(estimator, replace(training, X=_as_pandas(training.X)), stopping)
    return Pipeline([("pandas", FunctionTransformer(_as_pandas)), ("model", estimator)])


def _as_pandas(table: Any) -> Any:
    return nw.from_native(table, eager_only=True).to_pandas()


def ready_for(estimator: Any, X: Any) -> tuple[Any, dict[str, bool]]:
    """``X``, and the keyword that spares a single tree its checks, which can outlast its fit."""
    is_tree = is_exactly(estimator, "sklearn.tree", *_TREES) and estimator.criterion != "poisson"
    is_tree = is_tree and getattr(estimator, "categorical_features", None) is None
    is_matrix = is_tree and type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiub"
    if is_matrix and X.size and float(X.min()) > -_LARGEST and float(X.max()) < _LARGEST:
        return X.astype(np.float32, copy=False), {"check_input": False}
    return X, {}


def _unnumbered_classes(estimator: Any, y: Array) -> Array | None:
    """The classes in ``y``, if XGBoost would refuse them: they are texts, or leave a gap."""
    if y.ndim > 1 or not descends_from(estimator, "xgboost", "XGBClassifier"):
        return None
    classes = encode(y)[0]
    return None if classes.tolist() == list(range(len(classes))) else classes
