"""The base of estimators that answer through a model they have fitted."""

from typing import Any

from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from outfold.core import tables


def _passed_on(method: str) -> Any:
    def is_offered(delegate: "Delegate") -> bool:
        return hasattr(vars(delegate).get("best_estimator_", delegate.first_model), method)

    def call(self: "Delegate", X: Any) -> Any:
        features = self._features(X)
        return getattr(self.best_estimator_, method)(features)

    call.__name__ = call.__qualname__ = method
    return available_if(is_offered)(call)


class Delegate(MetaEstimatorMixin, BaseEstimator):
    """``fit`` sets ``best_estimator_``, and ``_not_features`` for columns that it read itself."""

    best_estimator_: Any
    _not_features: tuple[str, ...] = ()

    @property
    def first_model(self) -> Any:
        """The unfitted model whose methods and tags this one has."""
        raise NotImplementedError

    predict = _passed_on("predict")
    predict_proba = _passed_on("predict_proba")
    predict_log_proba = _passed_on("predict_log_proba")
    decision_function = _passed_on("decision_function")
    transform = _passed_on("transform")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The fitted model's own ``score``."""
        features, weights = self._features(X), {}
        if sample_weight is not None:
            weights["sample_weight"] = sample_weight
        return float(self.best_estimator_.score(features, y, **weights))

    @property
    def classes_(self) -> Any:
        return self.best_estimator_.classes_

    @property
    def n_features_in_(self) -> int:
        return self.best_estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self.best_estimator_.feature_names_in_

    def _features(self, X: Any) -> Any:
        check_is_fitted(self, "best_estimator_")
        return tables.without(X, [n for n in self._not_features if n in tables.column_names(X)])

    def __sklearn_tags__(self) -> Tags:
        tags = get_tags(self.first_model)
        tags.array_api_support = False
        return tags
