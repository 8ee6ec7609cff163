"""Give a function scikit-learn's signature, and send it only the calls that it can answer."""

import inspect
from collections.abc import Callable
from functools import wraps
from types import SimpleNamespace
from typing import Any

from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics._scorer import _Scorer
from sklearn.model_selection import check_cv
from sklearn.utils import indexable
from sklearn.utils._param_validation import validate_parameter_constraints

from outfold.core.tables import is_table
from outfold.sklearn.departures import refuse_ignored_groups
from outfold.sklearn.folds import Folds, draw_folds
from outfold.sklearn.vetting import is_reproducible

_COMMON = (
    "estimator",
    "X",
    "y",
    "groups",
    "cv",
    "scoring",
    "n_jobs",
    "pre_dispatch",
    "error_score",
)


class Call(SimpleNamespace):
    """The arguments of one call, by name."""

    def draw_folds(self) -> Folds:
        self.X, self.y = indexable(self.X, self.y)
        cv = check_cv(self.cv, self.y, classifier=is_classifier(self.estimator))
        return draw_folds(cv, self.X, self.y, self.groups)


def is_for_the_runner(estimator: Any, X: Any, y: Any, groups: Any, scoring: Any) -> bool:
    """A quick look, which draws no split and so leaves a call fit to be handed over whole."""
    return (
        y is not None
        and (type(scoring) is _Scorer or not callable(scoring))
        and (groups is None or not get_config()["enable_metadata_routing"])
        and (isinstance(X, list) or hasattr(X, "nnz") or is_table(X) or _is_array(X))
        and is_reproducible(estimator)
    )


def _is_array(X: Any) -> bool:
    return type(X).__name__ in ("ndarray", "memmap", "Series") and bool(X.shape)


def replaces(theirs: Any, *handled: str) -> Callable[[Callable[[Call], Any]], Callable[..., Any]]:
    """A call that sets any but the common and the ``handled`` arguments goes to ``theirs``."""
    signature = inspect.signature(theirs)
    others = [p for p in signature.parameters.values() if p.name not in (*_COMMON, *handled)]

    def decorate(ours: Callable[[Call], Any]) -> Callable[..., Any]:
        @wraps(theirs)
        def drop_in(*args: Any, **kwargs: Any) -> Any:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            given = bound.arguments
            refuse_ignored_groups(given["cv"], given["groups"])
            is_usual = all(given[p.name] is p.default or given[p.name] == {} for p in others)
            facts = map(given.get, ("estimator", "X", "y", "groups", "scoring"))
            if not (is_usual and is_for_the_runner(*facts)):
                return theirs(*args, **kwargs)
            validate_parameter_constraints(
                theirs._skl_parameter_constraints, given, theirs.__name__
            )
            return ours(Call(**given))

        drop_in.__module__, drop_in.__doc__ = ours.__module__, ours.__doc__
        return drop_in

    return decorate
