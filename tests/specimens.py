"""One small result of every kind, for the tests of plots, reports and saving."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import make_scorer, median_absolute_error
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeRegressor

import outfold as of

QUIET = {"n_jobs": 1, "progress": False}
ALPHAS = {"alpha": [0.01, 0.1, 1.0, 10.0, 100.0]}


def draw(n=48, rng=None):
    rng = rng or np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    return X, X @ [1.0, -1.0, 0.5] + rng.normal(size=n)


X, Y = draw()
LABELS = np.where(Y > 0, "yes", "no").astype(object)
THREE = np.digitize(Y, [-0.8, 0.8])
GROUPS = np.arange(len(Y)) // 4
DAYS = pd.date_range("2021-03-01", periods=len(Y), tz="Europe/Paris")


def cubed_error(truth, predicted):
    return np.abs(truth - predicted) ** 3


def slope_size(estimator, X, y):
    return -float(np.abs(estimator.coef_).sum())


def _evaluate(model, y, **options):
    return of.evaluate(model, X, y, **{"cv": 4, **QUIET, **options})


MAKERS = {
    "regression": lambda: _evaluate(Ridge(), Y, metric=["rmse", "r2", "mae", of.Pinball(0.9)]),
    "nested": lambda: _evaluate(of.Tuned(Ridge(), ALPHAS, rule="1se"), Y, groups=GROUPS, cv=5),
    "binary": lambda: _evaluate(GaussianNB(), LABELS, metric=["auc", "log_loss", "f1", "accuracy"]),
    "multiclass": lambda: _evaluate(GaussianNB(), THREE, metric="brier", sample_weight=1 + GROUPS),
    "forecast": lambda: of.evaluate(
        Ridge(),
        pd.DataFrame(X, index=DAYS),
        Y,
        time=DAYS,
        cv=of.RollingOrigin(24, horizon=3),
        metric=cubed_error,
        **QUIET,
    ),
    "scorers": lambda: _evaluate(
        Ridge(),
        Y,
        cv=of.Holdout(0.5),
        metric=[make_scorer(median_absolute_error, greater_is_better=False), slope_size],
    ),
    "selection": lambda: of.select(Ridge(), ALPHAS, X, Y, rule="1se", cv=4, **QUIET),
    "comparison": lambda: of.compare(
        {"logistic": LogisticRegression(), "ridge": RidgeClassifier()}, X, LABELS, cv=4, **QUIET
    ),
    "bootstrap": lambda: of.bootstrap_error(Ridge(), X, Y, resamples=10, **QUIET),
    "learning-curve": lambda: of.learning_curve(
        DecisionTreeRegressor(), X, Y, sizes=[0.5, 1.0], cv=4, **QUIET
    ),
    "smoother": lambda: of.smoother(Ridge(), X, Y),
    "criterion": lambda: of.select_by("aicc", Ridge(), ALPHAS, X, Y),
    "permutation": lambda: of.permutation_test(Ridge(), X, Y, permutations=19, cv=2, **QUIET),
    "simulation": lambda: of.simulate(Ridge(), draw, 12, cv=2, datasets=4, test_rows=50, **QUIET),
}


@cache
def specimen(name):
    return MAKERS[name]()
