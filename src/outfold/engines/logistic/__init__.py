"""The engine for ``LogisticRegression`` with an L2 penalty or none."""

from collections.abc import Hashable, Sequence
from typing import Any

from scipy import sparse

from outfold.core.data import Dataset
from outfold.core.engine import Declined, Engine, Family, is_exactly
from outfold.core.logistic import is_l2, solver_of
from outfold.engines.gram import Chain, read_chain

_KNOWN = {
    "penalty", "C", "alpha", "l1_ratio", "dual", "tol", "fit_intercept", "intercept_scaling",
    "class_weight", "random_state", "solver", "max_iter", "verbose", "warm_start", "n_jobs",
}  # fmt: skip


class LogisticEngine(Engine):
    name = "logistic"

    def key(self, estimator: Any, data: Dataset) -> Hashable | Declined | None:
        chain = read_chain(estimator)
        if chain is None or data.classes is None:
            return None
        model = chain.final
        if not is_exactly(model, "sklearn.linear_model", "LogisticRegression"):
            return None
        if reason := _unsupported(model) or _unreadable(estimator, chain, data):
            return Declined(reason)
        weighting = model.class_weight
        weighting = tuple(weighting.items()) if isinstance(weighting, dict) else weighting
        return (
            chain.key,
            solver_of(model),
            model.tol,
            model.max_iter,
            model.fit_intercept,
            weighting,
        )

    def family(self, estimators: Sequence[Any], data: Dataset) -> Family:
        from outfold.engines.logistic.family import LogisticFamily

        return LogisticFamily(estimators, data)


def _unsupported(model: Any) -> str | None:
    if unknown := vars(model).keys() - _KNOWN:
        return f"it does not know {min(unknown)}"
    if model.solver == "liblinear":
        return "liblinear penalises the intercept"
    if model.solver not in ("auto", "lbfgs", "newton-cg", "newton-cholesky"):
        return f"{model.solver} may stop far from the optimum"
    if getattr(model, "dual", False) not in (False, "deprecated") or not is_l2(model):
        return "the penalty is not L2"
    if getattr(model, "alpha", 1) != 1 and getattr(model, "C", "deprecated") != "deprecated":
        return "both C and alpha are set"
    return "verbose asks for real fits" if model.verbose else None


def _unreadable(estimator: Any, chain: Chain, data: Dataset) -> str | None:
    if data.truth.ndim > 1:
        return "there are several targets"
    if data.matrix is None and not (sparse.issparse(data.X) and chain.final is estimator):
        return "X is not a dense table of numbers"
    # Centring leaves the optimum alone, but changes where the solver stops.
    scalers = (step for _, step in getattr(estimator, "steps", ()) if hasattr(step, "with_mean"))
    if not all(scaler.with_mean and scaler.with_std for scaler in scalers):
        return "the scaler does not both centre and scale"
    return None
