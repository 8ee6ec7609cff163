"""LightGBM and XGBoost, at every number of trees from one fit."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.engine import Declined, Engine, Family, is_exactly
from outfold.core.fitting import as_predicted, as_scores
from outfold.core.outputs import Need, Outputs
from outfold.core.stopping import needs_stopping_set
from outfold.engines.prefixes import Prefixes, key_but_size

# LightGBM takes any of these in place of n_estimators.
_ROUND_COUNTS = (
    "max_iter", "n_iter", "nrounds", "num_boost_round", "num_iteration", "num_iterations",
    "num_round", "num_rounds", "num_tree", "num_trees",
)  # fmt: skip
_BOOSTING_TYPES = ("boosting_type", "boosting", "boost", "booster")


class Boosters(Prefixes):
    def read(self, ensemble: Any, X: Any, sizes: list[int], need: Need) -> Outputs:
        data, limits = self.data, [self.limit(size) for size in sizes]
        predicted = scores = None
        if need.predicted:
            predicted = np.array(
                [as_predicted(raw, data) for raw in self.predictions(ensemble, X, sizes)]
            )
        if need.scores:
            raws = (ensemble.predict_proba(X, **limit) for limit in limits)
            scores = np.array([as_scores(raw, ensemble.classes_, data, True) for raw in raws])
        return Outputs(predicted, scores)

    def predictions(self, ensemble: Any, X: Any, sizes: list[int]) -> Sequence[Array]:
        return [ensemble.predict(X, **self.limit(size)) for size in sizes]

    def limit(self, size: int) -> dict[str, Any]:
        """The keyword that has a prediction use the first trees only."""
        is_lightgbm = _is_lightgbm(self.estimators[0])
        return {"num_iteration": size} if is_lightgbm else {"iteration_range": (0, size)}


def _is_lightgbm(estimator: Any) -> bool:
    return is_exactly(estimator, "lightgbm", "LGBMClassifier", "LGBMRegressor")


class BoostersEngine(Engine):
    name = "boosters"

    def key(self, estimator: Any, data: Dataset) -> Hashable | Declined | None:
        if not (
            _is_lightgbm(estimator)
            or is_exactly(estimator, "xgboost", "XGBClassifier", "XGBRegressor")
        ):
            return None
        if needs_stopping_set(estimator, data, data.n):
            return Declined("early stopping chooses the number of trees")
        params = estimator.get_params(deep=False)
        if any(
            params.get(name) not in (None, "gbdt", "goss", "gbtree") for name in _BOOSTING_TYPES
        ):
            return Declined("later rounds change what earlier ones learned")
        if any(params.get(name) for name in (*_ROUND_COUNTS, "callbacks")):
            return Declined("a callback or another parameter may set the number of trees")
        return key_but_size(estimator, data)

    def family(self, estimators: Sequence[Any], data: Dataset) -> Family:
        return Boosters(estimators, data)
