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

from outfold.core.fitting import final_step
from outfold.core.tables import count_rows, is_table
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
# A lone model of any other kind is refitted. That saves a fixed time per fit and costs a little
# per row, so it pays on small data only.
_SHARING = (
    "sklearn.linear_model",
    "sklearn.kernel_ridge",
    "sklearn.neighbors",
    "sklearn.naive_bayes",
)
_ROWS_THAT_REPAY = 10_000


class Call(SimpleNamespace):
    """The arguments of one call, by name."""

    X: Any
    y: Any

    def draw_folds(self) -> Folds:
        self.X, self.y = indexable(self.X, self.y)
        cv = check_cv(self.cv, self.y, classifier=is_classifier(self.estimator))
        return draw_folds(cv, self.X, self.y, self.groups)


def is_for_the_runner(estimator: Any, X: Any, y: Any, groups: Any, scoring: Any) -> bool:
    """A quick look, which draws no split and so leaves a call fit to be handed over whole."""
    return (
        is_reproducible(estimator)
        and y is not None
        and (type(scoring) is _Scorer or not callable(scoring))
        and (groups is None or not get_config()["enable_metadata_routing"])
        and (isinstance(X, list) or hasattr(X, "nnz") or is_table(X) or _is_array(X))
    )


def _is_array(X: Any) -> bool:
    return type(X).__name__ in ("ndarray", "memmap", "Series") and bool(X.shape)


def _repays(estimator: Any, X: Any, most_rows: float) -> bool:
    return count_rows(X) <= most_rows or type(final_step(estimator)).__module__.startswith(_SHARING)


def replaces(
    theirs: Any, *handled: str, most_rows: float = _ROWS_THAT_REPAY
) -> Callable[[Callable[[Call], Any]], Callable[..., Any]]:
    """A call that sets any but the common and the ``handled`` arguments goes to ``theirs``.

    So does one with over ``most_rows`` rows, unless its splits can share work.
    """
    signature = inspect.signature(theirs)
    defaults = {name: parameter.default for name, parameter in signature.parameters.items()}
    others = [name for name in defaults if name not in (*_COMMON, *handled)]

    def is_ours(given: dict[str, Any]) -> bool:
        facts = map(given.get, ("estimator", "X", "y", "groups", "scoring"))
        is_usual = (given[name] is defaults[name] or given[name] == {} for name in others)
        is_sound = is_for_the_runner(*facts) and all(is_usual)
        return is_sound and _repays(given["estimator"], given["X"], most_rows)

    def decorate(ours: Callable[[Call], Any]) -> Callable[..., Any]:
        @wraps(theirs)
        def drop_in(*args: Any, **kwargs: Any) -> Any:
            given = {**defaults, **dict(zip(defaults, args, strict=False)), **kwargs}
            refuse_ignored_groups(given["cv"], given["groups"])
            if not is_ours(given):
                return theirs(*args, **kwargs)
            signature.bind(*args, **kwargs)
            constraints = theirs._skl_parameter_constraints
            validate_parameter_constraints(constraints, given, theirs.__name__)
            return ours(Call(**given))

        drop_in.__module__, drop_in.__doc__ = ours.__module__, ours.__doc__
        return drop_in

    return decorate
