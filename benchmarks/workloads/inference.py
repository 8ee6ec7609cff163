"""Comparisons and permutation tests."""

import numpy as np
from sklearn import model_selection
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge

import outfold as of
from benchmarks.harness import Contest, Peer, Workload

SCORING = "neg_mean_squared_error"


def linear_data(n, p):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, X[:, 0] + rng.normal(size=n)


def permutations(n_jobs):
    (X, y), cv = linear_data(1000, 20), model_selection.KFold(10)

    def ours():
        test = of.permutation_test(Ridge(), X, y, cv=cv, permutations=99, n_jobs=n_jobs)
        return test.estimate, test.p_value

    def theirs():
        score, _, p_value = model_selection.permutation_test_score(
            Ridge(), X, y, cv=cv, n_permutations=99, scoring=SCORING
        )
        return -score, p_value

    return Contest(ours, [Peer("permutation_test_score", theirs, target=2)])


def comparison(n_jobs):
    (X, y), cv = linear_data(20_000, 30), model_selection.KFold(10)
    models = {"linear": LinearRegression(), "ridge": Ridge(100.0), "baseline": DummyRegressor()}

    def ours():
        return list(of.compare(models, X, y, cv=cv, n_jobs=n_jobs).estimates.values())

    def theirs():
        scores = (
            model_selection.cross_val_score(model, X, y, cv=cv, scoring=SCORING)
            for model in models.values()
        )
        return [-own.mean() for own in scores]

    return Contest(ours, [Peer("cross_val_score", theirs, target=2)])


WORKLOADS = [
    Workload(
        "permutations", "ridge against chance: 1,000 x 20, 99 shuffles of 10-fold", permutations
    ),
    Workload("comparison", "two linear models and a baseline: 20,000 x 30, 10-fold", comparison),
]
