"""The engine for ``Lasso`` and ``ElasticNet``."""

from collections.abc import Hashable, Sequence
from typing import Any

from outfold.core.data import Dataset
from outfold.core.engine import Declined, Engine, Family, is_exactly
from outfold.engines.gram import read_chain

_KNOWN = {
    "alpha", "l1_ratio", "fit_intercept", "precompute", "max_iter", "copy_X", "tol", "warm_start",
    "positive", "random_state", "selection",
}  # fmt: skip


class LassoEngine(Engine):
    name = "lasso"

    def key(self, estimator: Any, data: Dataset) -> Hashable | Declined | None:
        chain = read_chain(estimator)
        if chain is None or data.classes is not None:
            return None
        model = chain.final
        if not is_exactly(model, "sklearn.linear_model", "Lasso", "ElasticNet"):
            return None
        if reason := _unsupported(model, data):
            return Declined(reason)
        return chain.key, model.fit_intercept

    def family(self, estimators: Sequence[Any], data: Dataset) -> Family:
        from outfold.engines.lasso.family import LassoFamily

        return LassoFamily(estimators, data)


def _unsupported(model: Any, data: Dataset) -> str | None:
    if unknown := vars(model).keys() - _KNOWN:
        return f"it does not know {min(unknown)}"
    if not (model.alpha and model.l1_ratio):
        return "there is no L1 penalty"
    if model.selection != "cyclic" or not isinstance(model.precompute, bool) or not model.max_iter:
        return "it needs selection='cyclic', a max_iter, and no Gram matrix in precompute"
    if data.truth.ndim > 1:
        return "there are several targets"
    return "X is not a dense table of numbers" if data.matrix is None else None
