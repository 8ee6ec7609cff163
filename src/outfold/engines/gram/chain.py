"""Recognise pipelines of the form: row-wise steps, then perhaps a scaler, then a model."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from outfold.core.engine import is_exactly
from outfold.core.steps import steps_of
from outfold.engines.signature import signature

_PREPROCESSING = "sklearn.preprocessing"


@dataclass(frozen=True, eq=False)
class Chain:
    """``steps`` learn nothing from the rows. ``scaled``: columns are divided by their spread."""

    steps: tuple[Any, ...]
    scaled: bool
    final: Any

    @property
    def key(self) -> Hashable:
        """Equal for chains that hand their final models the same features."""
        return (*map(signature, self.steps), self.scaled)


def read_chain(estimator: Any) -> Chain | None:
    """The parts of such a pipeline, or of a bare model; None for any other pipeline.

    A scaler is taken only before a model with an intercept, which makes its centring moot.
    """
    *steps, final = steps_of(estimator)
    scaled, has_intercept = False, getattr(final, "fit_intercept", False)
    if steps and has_intercept and is_exactly(steps[-1], _PREPROCESSING, "StandardScaler"):
        scaled = bool(steps.pop().with_std)
    return Chain(tuple(steps), scaled, final) if all(map(_is_row_wise, steps)) else None


def _is_row_wise(step: Any) -> bool:
    if is_exactly(step, _PREPROCESSING, "FunctionTransformer"):
        # Any other function may look at all the rows that it is given.
        is_elementwise = step.func is None or isinstance(step.func, np.ufunc)
        return is_elementwise and not step.kw_args and not callable(step.feature_names_out)
    return is_exactly(step, _PREPROCESSING, "PolynomialFeatures", "Normalizer", "Binarizer")
