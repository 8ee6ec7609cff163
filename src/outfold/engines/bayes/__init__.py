"""Naive Bayes: a fit is a few sums for each class, and folds share them."""

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

from scipy import sparse

from outfold.core.data import Dataset
from outfold.core.engine import Declined, Engine, Family, is_exactly
from outfold.engines.bayes.models import FAMILIES
from outfold.engines.signature import signature

_KNOWN = {
    "alpha", "force_alpha", "fit_prior", "class_prior", "binarize", "norm", "priors",
    "var_smoothing",
}  # fmt: skip
# Below this scikit-learn may raise alpha, and a feature's probability may round to 0 or 1.
_SMALLEST_ALPHA = 1e-10


class BayesEngine(Engine):
    name = "bayes"

    def key(self, estimator: Any, data: Dataset) -> Hashable | Declined | None:
        if data.classes is None or not is_exactly(estimator, "sklearn.naive_bayes", *FAMILIES):
            return None
        if reason := _unsupported(vars(estimator)) or _unreadable(estimator, data):
            return Declined(reason)
        return signature(estimator, ignoring=("alpha", "var_smoothing"))

    def family(self, estimators: Sequence[Any], data: Dataset) -> Family:
        return FAMILIES[type(estimators[0]).__name__](estimators, data)


def _unsupported(settings: dict[str, Any]) -> str | None:
    if unknown := settings.keys() - _KNOWN:
        return f"it does not know {min(unknown)}"
    if settings.get("priors", settings.get("class_prior")) is not None:
        return "the priors are given"
    alpha = settings.get("alpha", 1)
    is_usual = isinstance(alpha, Real) and float(alpha) >= _SMALLEST_ALPHA
    return None if is_usual else f"alpha is not a single number from {_SMALLEST_ALPHA:g} up"


def _unreadable(estimator: Any, data: Dataset) -> str | None:
    if data.truth.ndim > 1:
        return "there are several targets"
    takes_sparse = hasattr(estimator, "alpha") and sparse.issparse(data.X)
    return None if takes_sparse or data.matrix is not None else "X is not a matrix that it takes"
