"""LightGBM and XGBoost, at every number of trees from one fit."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from outfold.core.data import Dataset
from outfold.core.engine import Declined, Engine, Family, is_exactly
from outfold.core.fitting import as_scores, respond
from outfold.core.outputs import Need, Outputs
from outfold.core.stopping import needs_stopping_set
from outfold.engines.prefixes import Prefixes, key_but_size

# LightGBM takes any of these in place of n_estimators.
_ROUND_COUNTS = (
    "max_iter", "n_iter", "nrounds", "num_boost_round", "num_iteration", "num_iterations",
    "num_round", "num_rounds", "num_tree", "num_trees",
)  # fmt: skip
# These may change how the sum of LightGBM's trees becomes a prediction.
_LIGHT_OUTPUT = (
    "app", "application", "loss", "objective", "objective_type", "pred_early_stop", "reg_sqrt",
    "sigmoid",
)  # fmt: skip
_BOOSTING_TYPES = ("boosting_type", "boosting", "boost", "booster")


class Boosters(Prefixes):
    def read(self, ensemble: Any, X: Any, sizes: list[int], need: Need) -> Outputs:
        if _is_lightgbm(ensemble):
            limits: list[dict[str, Any]] = [{"num_iteration": size} for size in sizes]
        else:
            limits = [{"iteration_range": (0, size)} for size in sizes]
        answers = [respond(ensemble, X, self.data, need, **limit) for limit in limits]
        return Outputs.concatenate(answers, axis=0)


class LightSums(Prefixes):
    """LightGBM with its default loss. Each tree is walked once, not once per size."""

    def read(self, ensemble: Any, X: Any, sizes: list[int], need: Need) -> Outputs:
        booster, data = ensemble.booster_, self.data
        # A fit ends early when no leaf can be split, and an empty range would mean all trees.
        edges, places = np.unique(
            np.minimum([0, *sizes], booster.current_iteration()), return_inverse=True
        )
        options = {"raw_score": True, "num_threads": ensemble.n_jobs or 0}
        runs = [
            booster.predict(X, start, stop - start, **options)
            for start, stop in pairwise(edges.tolist())
        ]
        sums = np.cumsum(runs, axis=0)[places[1:] - 1]
        if data.classes is None:
            return Outputs(sums)
        shares = expit(sums) if sums.ndim == 2 else softmax(sums, axis=2)
        scores = np.array([as_scores(share, ensemble.classes_, data, True) for share in shares])
        return Outputs(scores.argmax(axis=2), scores)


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
        params = estimators[0].get_params(deep=False)
        is_plain = _is_lightgbm(estimators[0]) and not any(map(params.get, _LIGHT_OUTPUT))
        return (LightSums if is_plain else Boosters)(estimators, data)
