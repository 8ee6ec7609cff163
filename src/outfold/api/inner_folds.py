"""Make declared groups and time reach estimators that cut folds of their own."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

from sklearn.base import clone

from outfold.api.delegate import Delegate
from outfold.core.data import Structure
from outfold.core.errors import OutfoldError
from outfold.core.learner import Learner, parts_of
from outfold.core.schedule import Schedule
from outfold.core.tables import count_rows
from outfold.core.training import routes
from outfold.plans.choose import inner_plan

_DEFAULT_FOLDS = 5


class WithInnerFolds(Delegate):
    """A scikit-learn ``...CV`` estimator whose ``cv`` is made from the structure of its rows."""

    def __init__(self, estimator: Any, random_state: int = 0) -> None:
        self.estimator = estimator
        self.random_state = random_state

    @property
    def first_model(self) -> Any:
        return self.estimator

    def fit(self, X: Any, y: Any, structure: Structure | None = None, **params: Any) -> Self:
        model, cv = clone(self.estimator), self.estimator.cv
        # Like any plan that the user names, a splitter may part copies that were not declared.
        is_open = cv is None or isinstance(cv, Integral)
        if structure is not None and (is_open or _is_declared(structure)):
            require_same_rows(structure, X, type(model).__name__)
            folds = cv or max(min(_DEFAULT_FOLDS, structure.n_units), 2)
            model.cv = list(inner_plan(folds, structure).schedule(structure, self.random_state))
        self.best_estimator_ = model.fit(X, y, **params)
        return self

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_") and "best_estimator_" in vars(self):
            return getattr(self.best_estimator_, name)
        raise AttributeError(name)


def require_same_rows(structure: Structure, X: Any, name: str) -> None:
    if structure.constrains_folds and structure.n != count_rows(X):
        raise OutfoldError(
            f"A step before {name} changes the rows, so their groups and times are lost. "
            "Put the whole pipeline inside Tuned."
        )


def with_inner_folds(learner: Learner, structure: Structure, outer: Schedule, seed: int) -> Learner:
    """The learner, with each step that cross-validates by itself told how to cut its rows."""
    if not structure.constrains_folds and outer.design.kind != "bootstrap":
        return learner
    return replace(learner, estimator=_wrapped(learner.estimator, structure, seed))


def _is_declared(structure: Structure) -> bool:
    return structure.group_names is not None or structure.times is not None


def _cuts_folds(part: Any) -> bool:
    is_named = any(kind.__name__.endswith("CV") for kind in type(part).__mro__)
    return is_named and not isinstance(getattr(part, "cv", "absent"), str)


def _wrapped(part: Any, structure: Structure, seed: int) -> Any:
    if _cuts_folds(part):
        if _is_declared(structure):
            _refuse_hidden_search(part)
        return WithInnerFolds(part, seed)
    if steps := getattr(part, "steps", None):
        part.steps = [(name, _wrapped(step, structure, seed)) for name, step in steps]
    elif type(part).__name__ == "TransformedTargetRegressor":
        part.regressor = _wrapped(part.regressor, structure, seed)
    elif _is_declared(structure) and not routes(part, "structure"):
        _refuse_hidden_search(part)
    return part


def _refuse_hidden_search(model: Any) -> None:
    """A search inside another model gets rows that this one chose, with no word of which."""
    for part in list(parts_of(model))[1:]:
        if any(kind.__name__ in ("BaseSearchCV", "Tuned") for kind in type(part).__mro__):
            raise OutfoldError(
                f"The {type(part).__name__} inside {type(model).__name__} is out of reach of the "
                "declared groups and time, so its folds would ignore them. Put the whole model "
                "inside outfold.Tuned, or make the search a step of a Pipeline."
            )
