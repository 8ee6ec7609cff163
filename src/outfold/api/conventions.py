"""What scikit-learn expects of an estimator's ``fit``, beyond what a verb does."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_array, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight

from outfold.core.errors import FitError, OutfoldError
from outfold.core.learner import classifies, require_estimator


class FitTypeError(FitError, TypeError):
    """A fit that failed with a ``TypeError``, which callers of an estimator catch as one."""


def sized(values: Any) -> Any:
    """An object that only knows how to become an array, as that array."""
    is_bare = hasattr(values, "__array__") and not hasattr(values, "shape")
    return np.asarray(values) if is_bare and not hasattr(values, "__len__") else values


def warn_of_column_target(model: Any, y: Any) -> None:
    require_estimator(model)
    is_column = getattr(y, "shape", ())[1:] == (1,)
    if is_column and not get_tags(model).target_tags.multi_output:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=3)


@contextmanager
def familiar_errors(model: Any, X: Any, y: Any, weights: Any) -> Iterator[None]:
    """Add scikit-learn's words to a refusal of the input: tools match on them."""
    try:
        yield
    except FitError as error:
        if isinstance(error.__cause__, TypeError):
            raise FitTypeError(str(error)) from error.__cause__
        raise
    except OutfoldError as error:
        if complaint := _complaint(model, X, y, weights):
            raise OutfoldError(f"{error} In scikit-learn's words: {complaint}") from None
        raise


def _complaint(model: Any, X: Any, y: Any, weights: Any) -> str | None:
    if not isinstance(X, np.ndarray) or isinstance(y, str) or isinstance(weights, str):
        return None
    try:
        check_array(X, dtype=None, ensure_all_finite=False, allow_nd=True, ensure_min_samples=2)
        _check_sample_weight(weights, X)
        if y is None:
            column_or_1d(y)
        if classifies(model):
            check_classification_targets(y)
    except (ValueError, TypeError) as error:
        return str(error).partition("\n")[0]
    return None
