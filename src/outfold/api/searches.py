"""Read scikit-learn's searches and default scorers."""

from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin

from outfold.core.engine import is_exactly
from outfold.core.errors import OutfoldError

_SEARCHES = ("GridSearchCV", "RandomizedSearchCV")


def is_plain_search(model: Any) -> bool:
    """Whether it is a grid or randomised search, scikit-learn's or the drop-in, and no subclass."""
    modules = ("sklearn.model_selection", "outfold.sklearn")
    return any(is_exactly(model, module, *_SEARCHES) for module in modules)


def require_sound(search: Any) -> None:
    """Refuse the grids and scorings that the search's own ``fit`` would refuse."""
    from sklearn.model_selection import ParameterGrid, ParameterSampler

    try:
        if hasattr(search, "param_grid"):
            ParameterGrid(search.param_grid)
        else:
            ParameterSampler(search.param_distributions, search.n_iter)
        if isinstance(search.scoring, dict | list | tuple | set):
            if not search.scoring:
                raise ValueError("scoring is empty.")
            search._check_refit_for_multimetric(search.scoring)
    except (TypeError, ValueError) as error:
        raise OutfoldError(f"The {type(search).__name__} cannot be run. {error}") from None


def default_score(estimator: Any) -> str | None:
    """The name of what the estimator's ``score`` computes, if it is one of the two usual ones."""
    if is_exactly(estimator, "sklearn.pipeline", "Pipeline"):
        return default_score(estimator.steps[-1][1])
    method = getattr(type(estimator), "score", None)
    if method is RegressorMixin.score or is_exactly(estimator, "sklearn.dummy", "DummyRegressor"):
        return "r2"
    # These override ``score`` only to accept X=None.
    is_lenient = is_exactly(estimator, "sklearn.dummy", "DummyClassifier") or is_exactly(
        estimator, "sklearn.neighbors", "KNeighborsClassifier"
    )
    return "accuracy" if method is ClassifierMixin.score or is_lenient else None


def own_score(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    return estimator.score(X, y, **weights)


def leading_scorer(search: Any, models: Any) -> Any:
    """The scoring that picks the search's winner among ``models``, as a ``metric=``."""
    scoring = search.scoring
    if isinstance(scoring, dict | list | tuple | set):
        name = search.refit if search.refit in list(scoring) else next(iter(scoring))
        scoring = scoring[name] if isinstance(scoring, dict) else name
    if scoring is not None:
        return scoring
    names = {default_score(model) for model in models}
    return (names.pop() if len(names) == 1 else None) or own_score


def swapped_in(estimator: Any, grid: Any) -> list[Any]:
    """The estimator, and the final steps that a grid puts in place of its own."""
    last = estimator.steps[-1][0] if hasattr(estimator, "steps") else None
    parts = [grid] if isinstance(grid, dict) else grid
    return [estimator, *(step for part in parts for step in part.get(last, ()))]


def as_grid(candidates: Any) -> list[dict[str, list[Any]]]:
    """A grid with exactly these candidates, in this order."""
    return [{name: [value] for name, value in params.items()} for params in candidates]
