"""The drop-ins beside scikit-learn's functions of the same name, with default scorers and folds."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import Contest, Peer, Workload
from outfold import sklearn as drop_ins

NO_SLOWER = 1 / 1.05


def _gaussian(n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, X @ rng.normal(size=p) + 3 * rng.normal(size=n)


def _contest(call: Callable[[Any], Any], target: float) -> Contest:
    """``call(module)`` is the same code for both sides, as after changing one import."""

    def theirs() -> Any:
        np.random.seed(0)
        return call(model_selection)

    def ours() -> Any:
        np.random.seed(0)
        return call(drop_ins)

    return Contest(ours, [Peer("scikit-learn", theirs, target)])


def _search(model: Any, grid: Any, X: Any, y: Any, n_jobs: int, module: Any) -> np.ndarray:
    return module.GridSearchCV(model, grid, n_jobs=n_jobs).fit(X, y).cv_results_["mean_test_score"]


def ridge_grid(n_jobs: int) -> Contest:
    grid = {"alpha": np.logspace(-2, 4, 50)}
    return _contest(partial(_search, Ridge(), grid, *_gaussian(10_000, 100), n_jobs), 50)


def housing(n_jobs: int) -> Contest:
    import pandas as pd

    X = pd.read_csv(Path(os.environ["OUTFOLD_REFERENCE_DATA"]) / "housing.csv")
    y = X.pop("median_house_value")
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), ["ocean_proximity"]),
    )
    grid = {"ridge__alpha": np.logspace(-2, 4, 20)}
    return _contest(partial(_search, make_pipeline(columns, Ridge()), grid, X, y, n_jobs), 8)


def _scores(model: Any, data: Callable[[], Any], **options: Any) -> Callable[[int], Contest]:
    def prepare(n_jobs: int) -> Contest:
        X, y = data()
        return _contest(lambda module: module.cross_val_score(model, X, y, **options), NO_SLOWER)

    return prepare


def predictions(n_jobs: int) -> Contest:
    X, y = load_iris(return_X_y=True)
    return _contest(lambda module: module.cross_val_predict(GaussianNB(), X, y), NO_SLOWER)


_iris, _diabetes = partial(load_iris, return_X_y=True), partial(load_diabetes, return_X_y=True)
_ONE_SPLIT = model_selection.ShuffleSplit(1, random_state=0)

WORKLOADS = [
    Workload("dropin-ridge", "GridSearchCV, ridge, 50 penalties, 10,000 x 100", ridge_grid),
    Workload("dropin-housing", "GridSearchCV, ridge pipeline, 20 penalties, housing", housing),
    Workload("dropin-tiny", "cross_val_score, one ridge, diabetes", _scores(Ridge(), _diabetes)),
    Workload(
        "dropin-one-fit",
        "cross_val_score, naive Bayes, one split of iris",
        _scores(GaussianNB(), _iris, cv=_ONE_SPLIT),
    ),
    Workload("dropin-predict", "cross_val_predict, naive Bayes, iris", predictions),
    Workload(
        "dropin-handed-over",
        "cross_val_score, a tree without a seed, iris",
        _scores(DecisionTreeClassifier(), _iris),
    ),
    Workload(
        "dropin-threads",
        "cross_val_score, histogram boosting with its own threads, 20,000 x 20",
        _scores(
            HistGradientBoostingRegressor(max_iter=30, random_state=0),
            partial(_gaussian, 20_000, 20),
        ),
    ),
]
