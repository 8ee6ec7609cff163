"""Searches over neighbours, ensembles and pipelines, and the overhead of a plain refit."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    ParameterGrid,
    RepeatedKFold,
    cross_val_score,
)
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import outfold as of
from benchmarks.harness import Contest, Peer, Workload

SCORERS = {"accuracy": "accuracy", "mse": "neg_mean_squared_error"}
SIZES = [25, 50, 100, 150, 200]
# The first three sizes hold a third of all the trees.
THIRD = {"part": slice(3), "scale": 3}


def reference(name):
    return pd.read_csv(Path(os.environ.get("OUTFOLD_REFERENCE_DATA", "reference-data")) / name)


def gaussian(n, p, classes=True):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    y = X @ rng.normal(size=p) / np.sqrt(p) + 0.5 * rng.normal(size=n)
    return X, (y > 0).astype(int) if classes else y


def folds(k):
    return KFold(k, shuffle=True, random_state=0)


def grid_search(model, grid, X, y, cv, metric, n_jobs):
    search = GridSearchCV(model, grid, cv=cv, scoring=SCORERS[metric], n_jobs=n_jobs, refit=False)
    return np.abs(search.fit(X, y).cv_results_["mean_test_score"])


def search(model, grid, X, y, k, metric, n_jobs, target, more=(), part=slice(None), scale=1):
    """The peer tries a ``part`` of the candidates, which is 1 / ``scale`` of the work.

    The folds are of one size, so the mean of their scores is the pooled score.
    """
    tried = [{name: [value] for name, value in one.items()} for one in ParameterGrid(grid)][part]
    peer = Peer(
        "GridSearchCV",
        lambda: grid_search(model, tried, X, y, folds(k), metric, n_jobs),
        target,
        scale,
        agrees=lambda ours, theirs: np.allclose(ours[part], theirs, rtol=1e-6, atol=0),
    )
    return Contest(
        lambda: of.select(model, grid, X, y, cv=folds(k), metric=metric, n_jobs=n_jobs).estimates,
        [peer, *more],
    )


def neighbors(n_jobs):
    arguments = (KNeighborsClassifier(), {"n_neighbors": range(1, 26)}, *gaussian(10_000, 20))
    return search(*arguments, 10, "accuracy", n_jobs, 15, part=slice(2, None, 5), scale=5)


def forest(n_jobs):
    model, grid = RandomForestClassifier(random_state=0), {"n_estimators": SIZES}
    return search(model, grid, *gaussian(2_000, 20), 5, "accuracy", n_jobs, 2.3, **THIRD)


def histogram_boosting(n_jobs):
    model, grid = HistGradientBoostingRegressor(), {"max_iter": SIZES}
    return search(model, grid, *gaussian(2_000, 20, classes=False), 5, "mse", n_jobs, 2)


def shared_prefix(quantiles, n_jobs):
    X, y = gaussian(4_000, 100)
    steps = (QuantileTransformer(n_quantiles=quantiles), PCA(20), QuadraticDiscriminantAnalysis())
    grid = {"quadraticdiscriminantanalysis__reg_param": np.linspace(0, 0.9, 12)}

    def cached():
        with tempfile.TemporaryDirectory() as folder:
            model = make_pipeline(*steps, memory=folder)
            return grid_search(model, grid, X, y, folds(5), "accuracy", n_jobs)

    peer = Peer("GridSearchCV with Pipeline(memory=)", cached, 3)
    return search(make_pipeline(*steps), grid, X, y, 5, "accuracy", n_jobs, None, [peer])


def small_fits(n_jobs):
    X, y = load_iris(return_X_y=True)
    tree, cv = (
        DecisionTreeClassifier(random_state=0),
        RepeatedKFold(n_splits=10, n_repeats=30, random_state=0),
    )
    return Contest(
        lambda: of.evaluate(tree, X, y, cv=cv, metric="accuracy", n_jobs=n_jobs).estimate,
        [
            Peer(
                "cross_val_score",
                lambda: cross_val_score(tree, X, y, cv=cv, n_jobs=n_jobs).mean(),
                2,
            )
        ],
    )


def housing(n_jobs):
    X = reference("housing.csv")
    y = X.pop("median_house_value")
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = [
        ("numbers", numbers, make_column_selector(dtype_include="number")),
        ("place", OneHotEncoder(handle_unknown="ignore"), ["ocean_proximity"]),
    ]
    model = make_pipeline(ColumnTransformer(columns), Ridge())
    return search(model, {"ridge__alpha": np.logspace(-2, 4, 20)}, X, y, 5, "mse", n_jobs, 8)


def parkinsons(n_jobs):
    table = reference("parkinsons_updrs.data")
    groups, y = table["subject#"].to_numpy(), table["total_UPDRS"].to_numpy()
    X = table.drop(columns=["subject#", "motor_UPDRS", "total_UPDRS"]).to_numpy()
    model = make_pipeline(StandardScaler(), KNeighborsRegressor())
    grid = {"kneighborsregressor__n_neighbors": [5, 10, 20, 35, 50, 75, 100, 150]}
    outer = list(of.KFold(5, seed=0).split(X, y, groups))

    def nested():
        losses = []
        for train, test in outer:
            others = [np.isin(train, fold) for _, fold in outer if fold is not test]
            inner = [(np.flatnonzero(~held), np.flatnonzero(held)) for held in others]
            tuned = GridSearchCV(model, grid, cv=inner, scoring=SCORERS["mse"], n_jobs=n_jobs)
            losses.append((tuned.fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2)
        return np.concatenate(losses).mean()

    options = {"cv": of.KFold(5, seed=0), "groups": groups, "n_jobs": n_jobs}
    return Contest(
        lambda: of.evaluate(of.Tuned(model, grid), X, y, **options).estimate,
        [Peer("GridSearchCV in a loop", nested, 2)],
    )


def texts(n_jobs):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2_000)
    words = rng.zipf(1.3, size=(2_000, 60)) % 5_000
    words += (words > 20) * y[:, None] * (rng.random(words.shape) < 0.3)
    X = [" ".join(f"w{word}" for word in row) for row in words]
    grid = {"tfidfvectorizer__min_df": [1, 3], "multinomialnb__alpha": np.logspace(-2, 1, 8)}
    model = make_pipeline(TfidfVectorizer(), MultinomialNB())
    return search(model, grid, X, y, 5, "accuracy", n_jobs, 2)


def lightgbm_trees(n_jobs):
    import lightgbm

    X, y = gaussian(5_000, 20, classes=False)
    counts = np.array(SIZES)
    # GridSearchCV's workers would each start a thread per core, and stall.
    settings = {"verbose": -1, "n_jobs": 1, "random_state": 0}

    def native():
        params = {"objective": "regression", "metric": "l2", **settings, "n_jobs": n_jobs}
        curve = lightgbm.cv(params, lightgbm.Dataset(X, y), counts[-1], list(folds(5).split(X)))
        return np.array(curve["valid l2-mean"])[counts - 1]

    # lightgbm.cv bins the features once, on all rows, so its trees differ a little.
    peer = Peer("lightgbm.cv", native, 1, rtol=0.03)
    model, grid = lightgbm.LGBMRegressor(**settings), {"n_estimators": counts}
    return search(model, grid, X, y, 5, "mse", n_jobs, 2, [peer])


WORKLOADS = [
    Workload("row07", "k-NN, 25 values of k, 10,000 x 20", neighbors),
    Workload("row09", "forest of 25 to 200 trees, 5-fold, 2,000 x 20", forest),
    Workload(
        "row10",
        "100 quantiles + PCA + 12 QDA settings, 5-fold, 4,000 x 100",
        partial(shared_prefix, 100),
    ),
    Workload(
        "row10-dear", "the same with the default 1,000 quantiles", partial(shared_prefix, 1000)
    ),
    Workload("row11", "300 fits of a tree on iris", small_fits),
    Workload("histogram", "histogram boosting, 5 sizes, 5-fold, 2,000 x 20", histogram_boosting),
    Workload("lightgbm", "LightGBM, 5 tree counts, 5-fold, 5,000 x 20", lightgbm_trees),
    Workload("housing", "impute, scale, one-hot + ridge, 20 penalties, 5-fold, housing", housing),
    Workload("parkinsons", "nested 5 x 4 by patient, scaler + k-NN, 8 values of k", parkinsons),
    Workload("texts", "TF-IDF + naive Bayes, 2 x 8 settings, 5-fold, 2,000 texts", texts),
]
