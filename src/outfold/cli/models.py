"""The models that have a name on the command line, each with a grid that suits the data's size."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from outfold.api.compare import BASELINE
from outfold.api.tuned import Tuned
from outfold.cli.prepare import MOST_INDICATORS, AsTable, Indicators, Prepare
from outfold.cli.problem import Problem
from outfold.core.arrays import Array
from outfold.core.learner import parts_of
from outfold.report.prose import joined

# Finding neighbours takes time that grows with the square of the rows.
_MOST_ROWS_FOR_NEIGHBOURS = 50_000
_MOST_ROWS_PER_TREE = 50_000
_LARGE = 5_000
_WEIGHT = "sample_weight"


def _baseline(problem: Problem) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    return DummyClassifier() if problem.classifies else DummyRegressor()


def _linear(problem: Problem) -> Any:
    from sklearn.linear_model import LinearRegression

    return _behind(_preparing(problem), LinearRegression(), scale=True)


def _ridge(problem: Problem) -> Any:
    from sklearn.linear_model import Ridge

    alphas = _total_weight(problem) * _powers(-6, 4, per_decade=3)
    return _tuned(_penalised(problem, Ridge()), "alpha", alphas)


def _lasso(problem: Problem) -> Any:
    """The penalty is in the target's units. Only their power of ten is taken from the data."""
    from sklearn.linear_model import Lasso

    unit = 10 ** np.round(np.log10(np.std(problem.y)))
    alphas = unit * _powers(-2 if _is_wide(problem) else -3, 0.5, per_decade=4)
    lasso = Lasso(max_iter=20_000)
    return _tuned(_penalised(problem, lasso), "alpha", alphas)


def _logistic(problem: Problem) -> Any:
    from sklearn.linear_model import LogisticRegression

    from outfold.cli.scarce import LenientLogistic, may_train_on_one_class

    strengths = _powers(-2, 4.5, per_decade=2) / _total_weight(problem)
    kind = LenientLogistic if may_train_on_one_class(problem) else LogisticRegression
    model = kind(max_iter=2_000)
    name, values = ("alpha", 1 / strengths) if hasattr(model, "alpha") else ("C", strengths)
    return _tuned(_penalised(problem, model), name, values)


def _knn(problem: Problem) -> Any:
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    model = KNeighborsClassifier() if problem.classifies else KNeighborsRegressor()
    # Tuning trains on a part of the smallest training set: half of it, when time is declared.
    most = max((problem.fewest_trained or len(problem.y) / 2) / 3, 1)
    counts = [k for k in (1, 3, 5, 9, 15, 25, 45, 75) if k <= most]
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
        learning_rate=0.15,
        early_stopping=False,
    )
    rounds = [1, 5, 10, 20, 30, 45, 70, 100] + [150, 200, 300] * (rows >= _LARGE)
    units = [len(pd.unique(values)) for key, values in problem.structure.items() if key != _WEIGHT]
    folds = 3 if min([rows, *units]) >= 30 else None
    return _tuned(_behind(_preparing(problem), model), "max_iter", rounds, folds)


@dataclass(frozen=True)
class Named:
    """``words`` say what it is, for a methods paragraph."""

    build: Callable[[Problem], Any]
    words: str
    task: str | None = None


NAMED = {
    BASELINE: Named(_baseline, "a constant prediction"),
    "linear": Named(_linear, "least squares", "regression"),
    "ridge": Named(_ridge, "ridge regression on standardised features", "regression"),
    "lasso": Named(_lasso, "the lasso on standardised features", "regression"),
    "logistic": Named(
        _logistic, "L2-penalised logistic regression on standardised features", "classification"
    ),
    "knn": Named(_knn, "nearest neighbours on standardised features"),
    "forest": Named(_forest, "a random forest of 100 trees"),
    "boosting": Named(_boosting, "histogram gradient boosting"),
}


def _powers(first: float, last: float, per_decade: int) -> Array:
    return np.logspace(first, last, round((last - first) * per_decade) + 1)


def _total_weight(problem: Problem) -> float:
    weights = problem.structure.get(_WEIGHT)
    return len(problem.y) if weights is None else float(weights.sum()) or 1.0


def _is_wide(problem: Problem) -> bool:
    return 2 * problem.X.shape[1] > len(problem.y)


def _preparing(problem: Problem, up_front: bool = False) -> list[Any]:
    """No step at all for complete numbers. Two labels are an indicator as they are."""
    X, labels = problem.X, problem.features.labels
    gapped = tuple(np.flatnonzero(np.isnan(X).any(axis=0)).tolist())
    levels = {
        at: range(int(X[:, at].min()), len(known))
        for at, known in labels.items()
        if len(known) > 2 or X[:, at].min() < 0
    }
    fixed = {
        at: tuple(own) for at, own in levels.items() if up_front and len(own) <= MOST_INDICATORS
    }
    coded = tuple(at for at in levels if at not in fixed)
    steps: list[Any] = [("indicators", Indicators(fixed))] if fixed else []
    return [*steps, ("prepare", Prepare(gapped, coded))] if gapped or coded else steps


def _penalised(problem: Problem, model: Any) -> Any:
    """A penalty makes a reference level needless, and so the indicators need no training rows."""
    return _behind(_preparing(problem, up_front=True), model, scale=True)


def _behind(steps: list[Any], model: Any, scale: bool = False) -> Any:
    steps = steps + [("scale", StandardScaler())] * scale
    return Pipeline([*steps, ("model", model)]) if steps else model


def _tuned(model: Any, parameter: str, values: Any, folds: int | None = None) -> Tuned:
    prefix = "model__" if isinstance(model, Pipeline) else ""
    return Tuned(model, {prefix + parameter: values}, cv=folds)


def readied(model: Any, problem: Problem) -> Any:
    """A user's own estimator, behind the steps that the data needs."""
    if any(type(part).__name__ == "ColumnTransformer" for part in parts_of(model)):
        return _behind([("table", AsTable(problem.features.names, problem.features.labels))], model)
    return _behind(_preparing(problem), model)


def model_sentences(names: Iterable[str], problem: Problem) -> list[str]:
    """What the built-in models among these are, and what they were given."""
    known = [f"{name} is {NAMED[name].words}" for name in names if name in NAMED]
    features = problem.features
    sentences = [f"The models predicted {problem.roles['target']} from {joined(features.names)}"]
    if known:
        sentences.append(f"Here {joined(known)}")
    if known and features.labels:
        sentences.append("Categories entered as indicators")
    if known and np.isnan(problem.X).any():
        sentences.append("Missing numbers were replaced by the median of the training set")
    return sentences


def unfit_models(problem: Problem) -> dict[str, str]:
    """The models that are left out unless asked for, and why."""
    unfit = {}
    if _WEIGHT in problem.structure:
        unfit["knn"] = "it takes no weights"
    elif len(problem.y) > _MOST_ROWS_FOR_NEIGHBOURS:
        unfit["knn"] = f"it is slow beyond {_MOST_ROWS_FOR_NEIGHBOURS:,} rows"
    if not problem.classifies and _is_wide(problem):
        unfit["linear"] = "least squares needs far more rows than features"
    return unfit
