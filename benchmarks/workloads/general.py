"""Making folds, and nested cross-validation of a model that has no shortcut."""

import numpy as np
from sklearn import model_selection
from sklearn.svm import SVR

import outfold as of
from benchmarks.harness import Contest, Peer, Workload


def class_counts(cv, y, groups=None):
    return np.array([np.bincount(y[test]) for _, test in cv.split(y[:, None], y, groups)])


def no_worse_balance(ours, theirs):
    return ours.std(axis=0).sum() <= theirs.std(axis=0).sum() + 1e-9


def stratified_folds(n_jobs):
    y = np.random.default_rng(0).choice(3, 5_000_000, p=[0.7, 0.2, 0.1])
    theirs = model_selection.StratifiedKFold(10, shuffle=True, random_state=0)
    peer = Peer("StratifiedKFold", lambda: class_counts(theirs, y), 3, agrees=no_worse_balance)
    return Contest(lambda: class_counts(of.KFold(10), y), [peer])


def grouped_folds(n_jobs):
    rng = np.random.default_rng(0)
    y, groups = rng.choice(3, 200_000, p=[0.7, 0.2, 0.1]), rng.integers(20_000, size=200_000)
    theirs = model_selection.StratifiedGroupKFold(10, shuffle=True, random_state=0)
    peer = Peer(
        "StratifiedGroupKFold", lambda: class_counts(theirs, y, groups), 20, agrees=no_worse_balance
    )
    return Contest(lambda: class_counts(of.KFold(10), y, groups), [peer])


def nested_search(race):
    def prepare(n_jobs):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(500, 10))
        y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + rng.normal(scale=0.5, size=500)
        grid, outer = (
            {"C": [0.01, 0.1, 1, 10], "gamma": [0.003, 0.03, 0.3, 3]},
            model_selection.KFold(10),
        )

        def ours():
            result = of.evaluate(of.Tuned(SVR(), grid, race=race), X, y, cv=outer, n_jobs=n_jobs)
            return [result.estimate, *result.model.predict(X[:3])]

        def theirs():
            options = {"scoring": "neg_mean_squared_error", "n_jobs": n_jobs}
            inner = model_selection.GridSearchCV(SVR(), grid, cv=9, scoring=options["scoring"])
            scores = model_selection.cross_val_score(inner, X, y, cv=outer, **options)
            final = model_selection.GridSearchCV(SVR(), grid, cv=outer, **options).fit(X, y)
            return [-scores.mean(), *final.predict(X[:3])]

        return Contest(ours, [Peer("GridSearchCV in cross_val_score", theirs, 4 if race else 1.8)])

    return prepare


WORKLOADS = [
    Workload("row14", "stratified folds of 5 million rows", stratified_folds),
    Workload("row14-groups", "stratified folds of 200,000 rows in 20,000 groups", grouped_folds),
    Workload(
        "row15", "nested 10 x 9 and the final search, 16 SVRs, 500 x 10", nested_search(False)
    ),
    Workload("row15-race", "the same with racing", nested_search(True)),
]
