"""``Tuned``: a search as an estimator, so that evaluating it is nested cross-validation."""

from collections.abc import Callable
from typing import Any, Self

from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from outfold.api.candidates import families_of
from outfold.api.search import open_search
from outfold.api.select import run_selection
from outfold.api.study import open_study
from outfold.core.data import Structure
from outfold.core.errors import OutfoldError


def _offered(method: str) -> Any:
    def check(tuned: "Tuned") -> bool:
        return hasattr(getattr(tuned, "best_estimator_", tuned.first_model), method)

    return available_if(check)


class Tuned(MetaEstimatorMixin, BaseEstimator):
    """A model that picks its own parameters by cross-validation on the rows that it is fitted on.

    The arguments are those of ``select``. Inside a verb, ``metric=None`` means the verb's
    leading metric, and the inner folds respect the groups and time declared there.
    """

    def __init__(
        self,
        model: Any,
        grid: Any,
        *,
        cv: Any = None,
        metric: Any = None,
        rule: str = "min",
        simpler: Callable[[dict[str, Any]], Any] | None = None,
        draws: int | None = None,
        race: bool = False,
    ) -> None:
        self.model = model
        self.grid = grid
        self.cv = cv
        self.metric = metric
        self.rule = rule
        self.simpler = simpler
        self.draws = draws
        self.race = race

    @property
    def first_model(self) -> Any:
        return families_of(self.model)[0]

    @property
    def search_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("rule", "simpler", "draws", "race")}

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        structure: Structure | None = None,
    ) -> Self:
        """Search, then fit the winner on all rows. Verbs pass ``structure`` through a pipeline."""
        if structure is not None and (structure.groups is not None or structure.times is not None):
            if structure.n != len(y):
                raise OutfoldError(
                    "A step before Tuned changes the rows, so their groups and times are lost. "
                    "Put the whole pipeline inside Tuned."
                )
            groups, time = structure.groups, structure.times and structure.times.values
        study = open_study(
            families_of(self.model),
            X,
            y,
            cv=self.cv,
            metric=self.metric,
            groups=groups,
            time=time,
            sample_weight=sample_weight,
            options={"n_jobs": 1, "progress": False} if structure is not None else {},
        )
        search = open_search(study, self.model, self.grid, study.metrics, **self.search_options)
        self.selection_ = run_selection(search)
        self.best_params_ = self.selection_.best_params
        self.best_estimator_ = self.selection_.model
        return self

    def _winner(self) -> Any:
        check_is_fitted(self)
        return self.best_estimator_

    @property
    def classes_(self) -> Any:
        return self.best_estimator_.classes_

    def predict(self, X: Any) -> Any:
        return self._winner().predict(X)

    @_offered("predict_proba")
    def predict_proba(self, X: Any) -> Any:
        return self._winner().predict_proba(X)

    @_offered("decision_function")
    def decision_function(self, X: Any) -> Any:
        return self._winner().decision_function(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return float(self._winner().score(X, y, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.first_model)


def as_tuned(model: Any) -> Tuned | None:
    """The model as a ``Tuned``, if it is a search that the runner can open up."""
    return model if type(model) is Tuned else None
