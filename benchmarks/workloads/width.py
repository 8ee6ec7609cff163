"""Shapes that nobody tuned for, timed up to the printed result, beside plain scikit-learn.

The peer computes the estimate only; Outfold also checks the input and adds interval and findings.
"""

import subprocess
import sys

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import model_selection
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import outfold as of
from benchmarks.harness import Contest, Peer, Workload

ALPHAS = {"alpha": np.logspace(-2, 3, 10)}
FOLDS = model_selection.KFold(5, shuffle=True, random_state=0)


def numbers(n, p, dtype=float, order="C"):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.normal(size=(n, p)), dtype, order)
    return X, X[:, :5] @ rng.normal(size=5) + rng.normal(size=n)


def labels(n, p, classes=2):
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=n)
    return rng.normal(size=(classes, p))[y] * 2 / np.sqrt(p) + rng.normal(size=(n, p)), y


def word_counts():
    rng = np.random.default_rng(0)
    y, rows = rng.integers(4, size=10_000), np.repeat(np.arange(10_000), 40)
    words = (rng.zipf(1.2, len(rows)) + (rng.random(len(rows)) < 0.1) * y[rows]) % 30_000
    return sparse.csr_matrix((np.full(len(rows), 0.1), (rows, words))), y


def mixed_table():
    X, y = numbers(20_000, 8)
    towns = np.random.default_rng(1).integers(30, size=20_000)
    table = pd.DataFrame(X).add_prefix("x").assign(town=[f"town {town}" for town in towns])
    return table, y + np.sin(towns)


def encoded_ridge():
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder=StandardScaler())
    return make_pipeline(encode.set_params(sparse_threshold=0), Ridge())


def scoring(y):
    return ("accuracy", 1) if y.dtype.kind == "i" else ("neg_mean_squared_error", -1)


def printed(result, value):
    str(result)
    return value(result)


def plain(model, make, cv=FOLDS, groups=None):
    def prepare(n_jobs):
        (X, y), declared = make(), groups and np.arange(groups * 3) % groups
        name, sign = scoring(y)
        options = {"cv": cv, "groups": declared}

        def ours():
            own = options | {"cv": cv.n_splits} if groups else options
            result = of.evaluate(model, X, y, metric=name, n_jobs=jobs(n_jobs), **own)
            return printed(result, lambda result: result.estimate)

        def theirs():
            return (
                sign
                * model_selection.cross_val_score(
                    model, X, y, scoring=name, n_jobs=n_jobs, **options
                ).mean()
            )

        return Contest(ours, [Peer("cross_val_score", theirs, rtol=5e-3)])

    return prepare


def search(model, grid, make, cv=FOLDS):
    def prepare(n_jobs):
        X, y = make()
        name, sign = scoring(y)

        def ours():
            result = of.select(model, grid, X, y, cv=cv, metric=name, n_jobs=jobs(n_jobs))
            return printed(result, lambda result: result.estimates)

        def theirs():
            peer = model_selection.GridSearchCV(
                model, grid, cv=cv, scoring=name, refit=False, n_jobs=n_jobs
            )
            return sign * peer.fit(X, y).cv_results_["mean_test_score"]

        return Contest(ours, [Peer("GridSearchCV", theirs, rtol=1e-2)])

    return prepare


def curve(n_jobs):
    (X, y), sizes = numbers(100_000, 30), [0.1, 0.3, 0.6, 1.0]

    def ours():
        result = of.learning_curve(Ridge(), X, y, sizes=sizes, cv=FOLDS, n_jobs=jobs(n_jobs))
        return printed(result, lambda result: result.validation)

    def theirs():
        options = {"cv": FOLDS, "scoring": "neg_mean_squared_error", "n_jobs": n_jobs}
        return -model_selection.learning_curve(Ridge(), X, y, train_sizes=sizes, **options)[2].mean(
            1
        )

    return Contest(ours, [Peer("learning_curve", theirs, rtol=1e-2)])


def first_call(n_jobs):
    start = (
        "from sklearn.datasets import load_diabetes; from sklearn.linear_model import Ridge; "
        "from sklearn.model_selection import KFold, GridSearchCV; "
        "X, y = load_diabetes(return_X_y=True); grid = "
        "{'alpha': [2**k / 1000 for k in range(20)]}; "
    )

    def best_alpha(code):
        command = [sys.executable, "-c", start + code + "print(best['alpha'])"]
        return lambda: float(subprocess.check_output(command))

    ours = (
        "import outfold; s = outfold.select(Ridge(), grid, X, y, cv=KFold(10)); "
        "str(s); best = s.best_params; "
    )
    theirs = (
        "s = GridSearchCV(Ridge(), grid, cv=KFold(10), scoring='neg_mean_squared_error'); "
        "best = s.fit(X, y).best_params_; "
    )
    return Contest(best_alpha(ours), [Peer("GridSearchCV", best_alpha(theirs))])


def jobs(n_jobs):
    """With all cores, Outfold runs with its default and decides for itself."""
    return None if n_jobs < 0 else n_jobs


_CS = {"C": np.logspace(-2, 1, 6)}
_CASES = {
    "tiny": ("evaluate ridge, 100 x 5", plain(Ridge(), lambda: numbers(100, 5))),
    "tiny-search": (
        "10 ridge penalties, 100 x 5",
        search(Ridge(), ALPHAS, lambda: numbers(100, 5)),
    ),
    "tiny-logistic": (
        "evaluate logistic, 100 x 5",
        plain(LogisticRegression(), lambda: labels(100, 5)),
    ),
    "tiny-lasso": ("evaluate lasso, 100 x 5", plain(Lasso(0.1), lambda: numbers(100, 5))),
    "tiny-knn": ("evaluate k-NN, 100 x 5", plain(KNeighborsClassifier(), lambda: labels(100, 5))),
    "million": ("evaluate ridge, 1,000,000 x 10", plain(Ridge(), lambda: numbers(10**6, 10))),
    "million-search": (
        "10 ridge penalties, 1,000,000 x 10",
        search(Ridge(), ALPHAS, lambda: numbers(10**6, 10)),
    ),
    "million-bayes": (
        "evaluate naive Bayes, 1,000,000 x 10",
        plain(GaussianNB(), lambda: labels(10**6, 10)),
    ),
    "columns": (
        "10 ridge penalties, 200 x 50,000",
        search(Ridge(), ALPHAS, lambda: numbers(200, 50_000)),
    ),
    "float32": (
        "10 ridge penalties, float32, 50,000 x 100",
        search(Ridge(), ALPHAS, lambda: numbers(50_000, 100, np.float32)),
    ),
    "fortran": (
        "evaluate ridge, Fortran order, 50,000 x 100",
        plain(Ridge(), lambda: numbers(50_000, 100, order="F")),
    ),
    "sparse": (
        "6 logistic penalties, sparse 10,000 x 30,000",
        search(LogisticRegression(), _CS, word_counts),
    ),
    "sparse-bayes": ("evaluate naive Bayes, the same", plain(MultinomialNB(), word_counts)),
    "table": (
        "10 ridge penalties, 20,000 rows with a text column",
        search(encoded_ridge(), {"ridge__alpha": ALPHAS["alpha"]}, mixed_table),
    ),
    "table-single": ("evaluate that pipeline", plain(encoded_ridge(), mixed_table)),
    "classes": (
        "6 logistic penalties, 100 classes, 5,000 x 20",
        search(LogisticRegression(), _CS, lambda: labels(5000, 20, 100)),
    ),
    "groups": (
        "evaluate ridge, 100,000 groups",
        plain(Ridge(), lambda: numbers(300_000, 10), model_selection.GroupKFold(5), 100_000),
    ),
    "svm": ("evaluate an SVM, 2,000 x 20", plain(SVC(), lambda: labels(2000, 20))),
    "boosting": (
        "evaluate boosting, 10,000 x 20",
        plain(HistGradientBoostingRegressor(), lambda: numbers(10_000, 20)),
    ),
    "curve": ("learning curve of ridge, 100,000 x 30", curve),
    "first-call": ("a new process that searches 20 ridge penalties on 442 x 10", first_call),
}
WORKLOADS = [Workload(f"width-{name}", *case) for name, case in _CASES.items()]
