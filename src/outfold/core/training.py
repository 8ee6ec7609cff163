"""Training rows on their way through the steps of a model."""

import inspect
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from outfold.core import tables
from outfold.core.arrays import Array
from outfold.core.data import Dataset, Structure
from outfold.core.engine import is_exactly
from outfold.core.errors import OutfoldError
from outfold.core.steps import is_sampler


@dataclass(frozen=True, eq=False)
class Training:
    """``X`` and ``y`` as the next step gets them. ``rows`` are their ids in ``data``, or None
    once a sampler has made up new rows."""

    X: Any
    y: Array
    rows: Array | None
    data: Dataset

    @classmethod
    def of(cls, data: Dataset, rows: Array) -> "Training":
        return cls(data.take(rows), data.y[rows], rows, data)

    def copy(self) -> "Training":
        return replace(self, X=tables.snapshot(self.X), y=self.y.copy())

    @property
    def weights(self) -> Array | None:
        return None if self.data.weights is None else self.data.weights[self._ids("weights")]

    @property
    def structure(self) -> Structure:
        whole = self.data.structure
        if self.rows is None and whole.group_names is None and whole.times is None:
            return Structure(len(self.y))
        return whole.subset(self._ids("groups or times"))

    def _ids(self, wanted: str) -> Array:
        if self.rows is None:
            raise OutfoldError(
                f"A sampler makes up new rows, which have no {wanted} for the steps after it. "
                "Use a sampler that picks among the rows, such as RandomOverSampler."
            )
        return self.rows

    def arguments(self, estimator: Any) -> dict[str, Any]:
        """Weights for each step that takes them, and the rows' structure for each that splits."""
        arguments: dict[str, Any] = {}
        if self.data.weights is not None and (names := routes(estimator, "sample_weight")):
            arguments |= dict.fromkeys(names, self.weights)
        if names := routes(estimator, "structure"):
            arguments |= dict.fromkeys(names, self.structure)
        return arguments

    def through(self, step: Any) -> "Training":
        """Fit an earlier step of a pipeline, and give what the next one is fitted on."""
        if is_sampler(step):
            return self._resampled(step)
        # TargetEncoder, for one, gives other output from fit followed by transform.
        if hasattr(step, "fit_transform"):
            return replace(self, X=step.fit_transform(self.X, self.y, **self.arguments(step)))
        return replace(self, X=step.fit(self.X, self.y, **self.arguments(step)).transform(self.X))

    def _resampled(self, sampler: Any) -> "Training":
        X, y = sampler.fit_resample(self.X, self.y)
        picked = getattr(sampler, "sample_indices_", None)
        is_traced = self.rows is not None and picked is not None and len(picked) == len(y)
        rows = self._ids("ids")[picked] if is_traced else None
        return Training(X, tables.to_array(y), rows, self.data)


def routes(estimator: Any, argument: str) -> list[str]:
    """The keywords under which ``fit`` passes ``argument`` to each step that takes it."""
    if steps := getattr(estimator, "steps", None):
        return [f"{name}__{route}" for name, step in steps for route in routes(step, argument)]
    if is_exactly(estimator, "sklearn.compose", "TransformedTargetRegressor"):
        inner = estimator.regressor
        return (
            routes(inner, argument) if inner is not None else [argument] * (argument != "structure")
        )
    named = _fit_parameters(type(estimator))  # type: ignore[arg-type]
    wraps = "**" in named and argument == "sample_weight" and _wrapped_take_weights(estimator)
    return [argument] if argument in named or wraps else []


def _wrapped_take_weights(estimator: Any) -> bool:
    inner = [getattr(estimator, "estimator", None)]
    if inner[0] is None:
        inner = [model for _, model in getattr(estimator, "estimators", ())]
    return bool(inner) and all("sample_weight" in routes(model, "sample_weight") for model in inner)


@cache
def _fit_parameters(kind: type) -> frozenset[str]:
    fit = getattr(kind, "fit", None)
    parameters = inspect.signature(fit).parameters.values() if callable(fit) else ()
    return frozenset("**" if p.kind is p.VAR_KEYWORD else p.name for p in parameters)
