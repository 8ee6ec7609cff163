"""The engine for ``Ridge``, ``RidgeClassifier`` and ``LinearRegression``."""

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

from scipy.sparse import issparse

from outfold.core.data import Dataset
from outfold.core.engine import Declined, Engine, Family, is_exactly
from outfold.engines.gram import read_chain
from outfold.engines.ridge.family import RidgeFamily
from outfold.engines.ridge.sparse import SparseFamily

_MODELS = ("Ridge", "RidgeClassifier", "LinearRegression")


class RidgeEngine(Engine):
    name = "ridge"

    def key(self, estimator: Any, data: Dataset) -> Hashable | Declined | None:
        chain = read_chain(estimator)
        if chain is None or not is_exactly(model := chain.final, "sklearn.linear_model", *_MODELS):
            return None
        if issparse(data.X):
            reason = _unsuited_to_sparse(estimator)
            solver: Hashable = model.tol, getattr(model, "max_iter", None)
        else:
            reason = unsolvable(model) or "X is not a matrix of numbers" * (data.matrix is None)
            solver = getattr(model, "solver", None) or model.tol
        if reason := reason or _unsuited_classes(model, data):
            return Declined(reason)
        class_weight = repr(getattr(model, "class_weight", None))
        return chain.key, type(model).__name__, model.fit_intercept, solver, class_weight

    def family(self, estimators: Sequence[Any], data: Dataset) -> Family:
        if issparse(data.X):
            return SparseFamily(estimators, data)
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


def _unsuited_to_sparse(estimator: Any) -> str | None:
    if getattr(estimator, "solver", None) not in ("auto", "sparse_cg") or estimator.positive:
        return "on sparse X, it serves a bare Ridge or RidgeClassifier with the default solver"
    return None if isinstance(estimator.alpha, Real) else "alpha is not a single number"


def _unsuited_classes(model: Any, data: Dataset) -> str | None:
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
