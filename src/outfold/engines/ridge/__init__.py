"""The engine for ``Ridge``, ``RidgeClassifier`` and ``LinearRegression``."""

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

from outfold.core.data import Dataset
from outfold.core.engine import Declined, Engine, Family, is_exactly
from outfold.engines.gram import read_chain
from outfold.engines.ridge.family import RidgeFamily

_MODELS = ("Ridge", "RidgeClassifier", "LinearRegression")


class RidgeEngine(Engine):
    name = "ridge"

    def key(self, estimator: Any, data: Dataset) -> Hashable | Declined | None:
        chain = read_chain(estimator)
        if chain is None or not is_exactly(model := chain.final, "sklearn.linear_model", *_MODELS):
            return None
        if reason := unsolvable(model) or _unsuited(model, data):
            return Declined(reason)
        solver = getattr(model, "solver", None) or model.tol
        class_weight = repr(getattr(model, "class_weight", None))
        return chain.key, type(model).__name__, model.fit_intercept, solver, class_weight

    def family(self, estimators: Sequence[Any], data: Dataset) -> Family:
        chains = [chain for estimator in estimators if (chain := read_chain(estimator))]
        return RidgeFamily(estimators, data, chains)


def unsolvable(model: Any) -> str | None:
    """Why a model's fit is not the exact solution of one linear system."""
    if model.positive:
        return "positive=True has no closed form"
    if getattr(model, "solver", "auto") not in ("auto", "cholesky", "svd"):
        return f"solver={model.solver!r} stops short of the exact solution"
    if not isinstance(getattr(model, "alpha", 0), Real):
        return "alpha is not a single number"
    return None


def _unsuited(model: Any, data: Dataset) -> str | None:
    if data.matrix is None:
        return "X is not a dense matrix of numbers"
    if data.classes is None:
        return None
    if data.truth.ndim > 1 or len(data.classes) < 2:
        return "y is not one column of two or more classes"
    if model.class_weight == "balanced" and not model.fit_intercept:
        return "balanced class weights are derived only for a model with an intercept"
    if isinstance(weights := model.class_weight, dict):
        is_known = set(weights) <= set(data.classes.tolist())
        if not (is_known and all(weight > 0 for weight in weights.values())):
            return "class_weight names an unknown class, or a weight that is not positive"
    return None
