"""Sort candidates into families that share one decomposition, and check that they are smoothers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags

from outfold.core import tables
from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.engine import is_exactly
from outfold.core.errors import OutfoldError, listing
from outfold.core.findings import Finding
from outfold.core.fitting import final_step, fresh
from outfold.core.learner import name_of, parts_of
from outfold.core.steps import is_sampler, steps_of
from outfold.core.training import Training
from outfold.engines.gram import Chain, read_chain
from outfold.engines.kernel import kernel_dual, unsuited_kernel
from outfold.engines.kernel.dual import MAX_KERNEL_ROWS
from outfold.engines.ridge import unsolvable
from outfold.engines.ridge.problem import Problem
from outfold.engines.signature import signature
from outfold.engines.smoothers.fits import Fits, kernel_fits, linear_fits, local_fits
from outfold.engines.smoothers.nadaraya_watson import NadarayaWatson

MAX_LOCAL_ROWS = 50_000
MAX_DENSE_VALUES = 100_000_000
_REMEDY = "Cross-validate it with outfold.evaluate or outfold.select."


@dataclass(frozen=True, eq=False)
class SmootherFamily:
    """The candidates at ``positions``, as ``estimators`` to be fitted on ``data``."""

    positions: Array
    estimators: Sequence[Any]
    data: Dataset
    findings: tuple[Finding, ...] = ()

    def fits(self) -> Iterator[Fits]:
        """Batches that cover the members in order."""
        data, chain = self.data, read_chain(self.estimators[0])
        finals = [final_step(estimator) for estimator in self.estimators]
        assert chain is not None and data.matrix is not None
        if isinstance(chain.final, NadarayaWatson):
            weights = np.ones(data.n) if data.weights is None else data.weights
            bandwidths = np.array([model.bandwidth for model in finals], float)
            return local_fits(data.matrix, data.truth.reshape(data.n, -1), weights, bandwidths)
        alphas = np.array([getattr(model, "alpha", 0) for model in finals], float)
        if _is_linear(chain.final):
            return linear_fits(Problem.of(chain, data), alphas)
        return kernel_fits(kernel_dual(chain.final, data.matrix, data.truth, data.weights), alphas)


def smoother_families(estimators: Sequence[Any], data: Dataset) -> Iterator[SmootherFamily]:
    if data.classes is not None:
        raise OutfoldError(f"A linear smoother needs a regressor and a numeric y. {_REMEDY}")
    by_key = defaultdict(list)
    for position, estimator in enumerate(estimators):
        *before, final = steps_of(estimator)
        _require_smoother(final, before, data)
        key = (*map(signature, before), signature(final, ("alpha", "bandwidth")))
        by_key[key].append(position)
    for positions in by_key.values():
        yield _family(np.array(positions), [estimators[position] for position in positions], data)


def _family(positions: Array, estimators: list[Any], data: Dataset) -> SmootherFamily:
    chain, (*before, final) = read_chain(estimators[0]), steps_of(estimators[0])
    if _reads_directly(chain, data):
        assert data.matrix is not None
        _require_finite(data.matrix)
        return SmootherFamily(positions, estimators, data)
    training = Training.of(data, np.arange(data.n))
    for step in before:
        training = training.through(fresh(step))
    fixed = replace(data, X=_dense(training.X), digest=None)
    if getattr(final, "kernel", None) == "precomputed" and fixed.X.shape != (data.n, data.n):
        raise OutfoldError("A precomputed kernel must be square. Pass one column for each row.")
    message = (
        f"{listing([name_of(step) for step in before])} saw all rows and is held fixed, also when "
        "a row is left out. outfold.evaluate with LeaveOneOut() refits it each time."
    )
    learns = bool(before) and (chain is None or chain.scaled)
    findings = (Finding("fixed-preprocessing", message),) if learns else ()
    return SmootherFamily(positions, [final_step(one) for one in estimators], fixed, findings)


def _reads_directly(chain: Chain | None, data: Dataset) -> bool:
    return chain is not None and _is_linear(chain.final) and data.matrix is not None


def _is_linear(model: Any) -> bool:
    return is_exactly(model, "sklearn.linear_model", "Ridge", "LinearRegression")


def _require_smoother(model: Any, before: Sequence[Any], data: Dataset) -> None:
    name = type(model).__name__
    if _is_linear(model):
        reason, most = unsolvable(model), data.n
    elif type(model) is NadarayaWatson:
        reason, most = None, MAX_LOCAL_ROWS
    elif is_exactly(model, "sklearn.kernel_ridge", "KernelRidge"):
        reason, most = unsuited_kernel(model), MAX_KERNEL_ROWS
    else:
        reason, most = "it is not LinearRegression, Ridge, KernelRidge or NadarayaWatson", 0
    for part in parts_of(before):
        if _learns_from_y(part):
            reason = f"its step {type(part).__name__} learns from y"
    if reason:
        raise OutfoldError(f"{name} cannot be scored as a linear smoother: {reason}. {_REMEDY}")
    if data.n > most:
        raise OutfoldError(
            f"The kernel of {name} would be {data.n:,} x {data.n:,}, and the limit is {most:,} "
            "rows. Use a sample of the rows, or Nystroem features followed by Ridge."
        )
    if data.weights is not None and np.count_nonzero(data.weights) < 2:
        raise OutfoldError("Only one row has weight, so none can be left out. Weigh two or more.")


def _learns_from_y(step: Any) -> bool:
    is_tagged = hasattr(step, "__sklearn_tags__") and get_tags(step).target_tags.required
    # Selectors by a score or by a model may do without y, so their tags do not say.
    selects = hasattr(step, "get_support") and {"score_func", "estimator"} & set(vars(step))
    return bool(is_tagged or selects or is_sampler(step))


def _dense(X: Any) -> Array:
    if sparse.issparse(X):
        if X.shape[0] * X.shape[1] > MAX_DENSE_VALUES:
            raise OutfoldError(
                f"The sparse features are {X.shape[0]:,} x {X.shape[1]:,}, and a smoother takes up "
                f"to {MAX_DENSE_VALUES:,} values. {_REMEDY}"
            )
        X = X.toarray()
    if (matrix := tables.numeric_matrix(X)) is None:
        raise OutfoldError("X has columns that are not numbers. Encode them in a pipeline.")
    _require_finite(matrix)
    return matrix


def _require_finite(matrix: Array) -> None:
    if not np.isfinite([matrix.min(), matrix.max()]).all():
        rows = np.flatnonzero(~np.isfinite(matrix).all(axis=1))
        raise OutfoldError(
            f"X is missing or infinite in rows {listing(rows)}. Drop them, or add an imputer."
        )
