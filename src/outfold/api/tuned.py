"""``Tuned``: a search as an estimator, so that evaluating it is nested cross-validation."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, ClassVar, Self

from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from outfold.api.candidates import families_of
from outfold.api.conventions import familiar_errors, sized, warn_of_column_target
from outfold.api.deferred import Deferred
from outfold.api.delegate import Delegate
from outfold.api.inner_folds import require_same_rows
from outfold.api.search import open_search
from outfold.api.searches import as_grid, is_plain_search, leading_scorer, require_sound, swapped_in
from outfold.api.select import Selection, run_selection
from outfold.api.study import open_study
from outfold.core import tables
from outfold.core.data import Structure
from outfold.plans.choose import Inside, inner_plan
from outfold.run.settings import RunOptions

_SEARCH_FOLDS = 5


class Tuned(Delegate):
    """A model that picks its own parameters by cross-validation on the rows that it is fitted on.

    The arguments are those of ``select``, with ``random_state`` for its ``seed``. Inside a verb,
    ``metric=None`` means the verb's leading metric, and the inner folds follow the verb's seed
    and respect the groups and time declared there.

    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> Tuned(Ridge(), {"alpha": [0.1, 10]}).fit(*load_diabetes(return_X_y=True)).best_params_
    {'alpha': 0.1}
    """

    # Like a splitter, it asks for groups and time unbidden: folds that miss them would leak.
    __metadata_request__fit: ClassVar = {"groups": True, "time": True, "structure": UNUSED}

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
        random_state: int | None = None,
    ) -> None:
        self.model = model
        self.grid = grid
        self.cv = cv
        self.metric = metric
        self.rule = rule
        self.simpler = simpler
        self.draws = draws
        self.race = race
        self.random_state = random_state

    @property
    def first_model(self) -> Any:
        return families_of(self.model)[0]

    @property
    def search_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("rule", "simpler", "draws", "race")}

    @property
    def selection_(self) -> Selection:
        """The search behind the choice, with the winner's corrected estimate."""
        check_is_fitted(self)
        return self._selection.get()

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        structure: Structure | None = None,
    ) -> Self:
        """Search, then fit the winner on all rows. Verbs pass ``structure`` through a pipeline.

        A column of ``X`` that is named for a role is no feature, here or in ``predict``.
        """
        X, y, sample_weight = map(sized, (X, y, sample_weight))
        warn_of_column_target(self.first_model, y)
        options: RunOptions = {"seed": self.random_state or 0}
        cv = self.cv
        if structure is not None:
            require_same_rows(structure, X, "Tuned")
            options = {**options, "n_jobs": 1, "progress": False}
            groups, time = structure.groups, structure.times and structure.times.values
            if structure.inner_plan is not None:
                cv = Inside(inner_plan(cv, structure), structure)
        rows = {"groups": groups, "time": time, "sample_weight": sample_weight}
        with familiar_errors(self.first_model, X, y, sample_weight):
            models = families_of(self.model)
            study = open_study(models, X, y, cv=cv, metric=self.metric, options=options, **rows)
            search = open_search(study, self.model, self.grid, study.metrics, **self.search_options)
            selection = run_selection(search)
        self.best_params_, self.best_estimator_ = selection.best_params, selection.model
        features = set(tables.column_names(study.data.X))
        self._not_features = tuple(name for name in tables.column_names(X) if name not in features)
        self._selection = Deferred(lambda: selection)
        return self


def as_tuned(model: Any) -> Tuned | None:
    """The model as a ``Tuned``, if it is a search that the runner can open up."""
    if type(model) is Tuned:
        return model
    if not is_plain_search(model) or callable(model.refit):
        return None
    if callable(model.scoring) and isinstance(model.refit, str):
        return None  # The scorer returns a dict, of which ``refit`` names one entry.
    require_sound(model)
    grid, draws = _grid_of(model)
    return Tuned(
        model.estimator,
        grid,
        cv=_SEARCH_FOLDS if model.cv is None else model.cv,
        metric=leading_scorer(model, swapped_in(model.estimator, grid)),
        draws=draws,
    )


def _grid_of(search: Any) -> tuple[Any, int | None]:
    from sklearn.model_selection import ParameterSampler

    if hasattr(search, "param_grid"):
        return search.param_grid, None
    if search.random_state is None:
        return search.param_distributions, search.n_iter
    generator = deepcopy(search.random_state)
    drawn = ParameterSampler(search.param_distributions, search.n_iter, random_state=generator)
    return as_grid(drawn), None
