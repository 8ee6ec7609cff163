"""The models that have a name on the command line, each with a grid that suits the data's size."""

import os
import pkgutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from outfold.api.compare import BASELINE
from outfold.api.tuned import Tuned
from outfold.cli.prepare import AsTable, Prepare
from outfold.cli.problem import Problem
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError, listing, unknown
from outfold.core.learner import classifies, parts_of
from outfold.metrics.catalogue import CLASSIFICATION, REGRESSION

# Finding neighbours takes time that grows with the square of the rows.
_MOST_ROWS_FOR_NEIGHBOURS = 50_000
_MOST_ROWS_PER_TREE = 50_000
_LARGE = 5_000
_WEIGHT = "sample_weight"


def _linear(problem: Problem) -> Any:
    from sklearn.linear_model import LinearRegression

    return _behind(_preparing(problem), LinearRegression(), scale=True)


def _ridge(problem: Problem) -> Any:
    from sklearn.linear_model import Ridge

    alphas = _total_weight(problem) * _powers(-6, 4, per_decade=3)
    return _tuned(_behind(_preparing(problem), Ridge(), scale=True), "alpha", alphas)


def _lasso(problem: Problem) -> Any:
    """The penalty is in the target's units. Only their power of ten is taken from the data."""
    from sklearn.linear_model import Lasso

    unit = 10 ** np.round(np.log10(np.std(problem.y)))
    alphas = unit * _powers(-2 if _is_wide(problem) else -3, 0.5, per_decade=4)
    lasso = Lasso(max_iter=20_000)
    return _tuned(_behind(_preparing(problem), lasso, scale=True), "alpha", alphas)


def _logistic(problem: Problem) -> Any:
    from sklearn.linear_model import LogisticRegression

    strengths = _powers(-2, 4.5, per_decade=2) / _total_weight(problem)
    logistic = LogisticRegression(max_iter=2_000)
    return _tuned(_behind(_preparing(problem), logistic, scale=True), "C", strengths)


def _knn(problem: Problem) -> Any:
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    model = KNeighborsClassifier() if problem.classifies else KNeighborsRegressor()
    # An inner training set may be as small as a quarter of the rows, when time is declared.
    counts = [k for k in (1, 3, 5, 9, 15, 25, 45, 75) if k <= max(len(problem.y) / 6, 1)]
    return _tuned(_behind(_preparing(problem), model, scale=True), "n_neighbors", counts)


def _forest(problem: Problem) -> Any:
    """A forest is the one model that gains little from tuning, and the dearest to fit."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    rows = len(problem.y)
    share = None if rows < _LARGE else min(0.5, _MOST_ROWS_PER_TREE / rows)
    if problem.classifies:
        return _behind(_preparing(problem), RandomForestClassifier(max_samples=share))
    model = RandomForestRegressor(max_features=0.4, min_samples_leaf=3, max_samples=share)
    return _behind(_preparing(problem), model)


def _boosting(problem: Problem) -> Any:
    """The trees are counted by inner folds. Its own early stopping would cut through groups."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    rows = len(problem.y)
    kind = HistGradientBoostingClassifier if problem.classifies else HistGradientBoostingRegressor
    model = kind(
        max_leaf_nodes=31 if rows >= _LARGE else 6,
        min_samples_leaf=int(np.clip(rows // 20, 2, 20)),
        early_stopping=False,
    )
    rounds = [10, 20, 30, 45, 70, 100] + [150, 200, 300] * (rows >= _LARGE)
    units = [len(pd.unique(values)) for key, values in problem.structure.items() if key != _WEIGHT]
    folds = 3 if min([rows, *units]) >= 30 else None
    return _tuned(_behind(_preparing(problem), model), "max_iter", rounds, folds)


@dataclass(frozen=True)
class _Named:
    build: Callable[[Problem], Any]
    task: str | None = None


_NAMED = {
    "linear": _Named(_linear, "regression"),
    "ridge": _Named(_ridge, "regression"),
    "lasso": _Named(_lasso, "regression"),
    "logistic": _Named(_logistic, "classification"),
    "knn": _Named(_knn),
    "forest": _Named(_forest),
    "boosting": _Named(_boosting),
}


def _powers(first: float, last: float, per_decade: int) -> Array:
    return np.logspace(first, last, round((last - first) * per_decade) + 1)


def _total_weight(problem: Problem) -> float:
    weights = problem.structure.get(_WEIGHT)
    return len(problem.y) if weights is None else float(weights.sum()) or 1.0


def _is_wide(problem: Problem) -> bool:
    return 2 * problem.X.shape[1] > len(problem.y)


def _preparing(problem: Problem) -> list[Any]:
    """No step at all for complete numbers. Two labels are an indicator as they are."""
    X, labels = problem.X, problem.features.labels
    gapped = tuple(np.flatnonzero(np.isnan(X).any(axis=0)).tolist())
    coded = tuple(at for at, known in labels.items() if len(known) > 2 or X[:, at].min() < 0)
    return [("prepare", Prepare(gapped, coded))] if gapped or coded else []


def _behind(steps: list[Any], model: Any, scale: bool = False) -> Any:
    steps = steps + [("scale", StandardScaler())] * scale
    return Pipeline([*steps, ("model", model)]) if steps else model


def _tuned(model: Any, parameter: str, values: Any, folds: int | None = None) -> Tuned:
    prefix = "model__" if isinstance(model, Pipeline) else ""
    return Tuned(model, {prefix + parameter: values}, cv=folds)


def look_up(specs: Sequence[str]) -> dict[str, Any]:
    """The models that the user named: built-in ones, and estimators from modules."""
    found: dict[str, Any] = {}
    for spec in (part.strip() for parts in specs for part in parts.split(",")):
        if ":" in spec:
            found[spec] = _imported(spec)
        elif spec.lower() in (BASELINE, *_NAMED):
            found[spec.lower()] = _NAMED.get(spec.lower(), _Named(_baseline))
        else:
            raise unknown("model", spec, [BASELINE, *_NAMED, "package.module:object"])
    return found


def _baseline(problem: Problem) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    return DummyClassifier() if problem.classifies else DummyRegressor()


def _imported(spec: str) -> Any:
    """An estimator, or a class or function that makes one without arguments."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = pkgutil.resolve_name(spec)
        model = found() if isinstance(found, type) or not hasattr(found, "fit") else found
    except Exception as error:
        raise OutfoldError(
            f"Cannot load the model {spec!r}: {type(error).__name__}: {error}. Name an estimator, "
            "or a class or function that makes one without arguments, as package.module:object."
        ) from None
    if not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise OutfoldError(f"{spec!r} gives a {type(model).__name__}. Name an estimator.")
    return model


def _task_of(model: Any) -> str | None:
    if isinstance(model, _Named):
        return model.task
    return {True: "classification", False: "regression", None: None}[classifies(model)]


def implied_task(models: dict[str, Any], metrics: Sequence[str]) -> str | None:
    """The task that the named models and metrics call for, if any does."""
    tasks = dict.fromkeys(REGRESSION, "regression") | dict.fromkeys(
        CLASSIFICATION, "classification"
    )
    implied = [*map(_task_of, models.values()), *map(tasks.get, metrics)]
    return next(filter(None, implied), None)


def default_models(problem: Problem) -> tuple[dict[str, Any], list[str]]:
    """The models that suit the problem, and a note on each that had to be left out."""
    unfit = {}
    if _WEIGHT in problem.structure:
        unfit["knn"] = "it takes no weights"
    elif len(problem.y) > _MOST_ROWS_FOR_NEIGHBOURS:
        unfit["knn"] = f"it is slow beyond {_MOST_ROWS_FOR_NEIGHBOURS:,} rows"
    if not problem.classifies and _is_wide(problem):
        unfit["linear"] = "least squares needs far more rows than features"
    models = {
        name: model
        for name, model in _NAMED.items()
        if model.task in (None, problem.task) and name not in unfit
    }
    return models, [f"Left out the model {name}: {why}." for name, why in unfit.items()]


def build(models: dict[str, Any], problem: Problem) -> dict[str, Any]:
    """Each model behind the steps that the data needs."""
    problem.features.require_some()
    for name, model in models.items():
        if _task_of(model) not in (None, problem.task):
            fitting = [name for name, named in _NAMED.items() if named.task in (None, problem.task)]
            raise OutfoldError(
                f"{name} is a model for {_task_of(model)}, but the task is {problem.task}. "
                f"Choose from: {', '.join(fitting)}."
            )
    return {name: _built(model, problem) for name, model in models.items()}


def _built(model: Any, problem: Problem) -> Any:
    if isinstance(model, _Named):
        return model.build(problem)
    if any(type(part).__name__ == "ColumnTransformer" for part in parts_of(model)):
        return _behind([("table", AsTable(problem.features.names, problem.features.labels))], model)
    return _behind(_preparing(problem), model)


def one_model(models: dict[str, Any], problem: Problem) -> tuple[str, Any]:
    """The model of a command that takes one: by default the penalised linear one."""
    if len(models) > 1:
        raise OutfoldError(f"This command takes one model, not {listing(list(models))}.")
    default = look_up(["logistic" if problem.classifies else "ridge"])
    return next(iter(build(models or default, problem).items()))
