"""Lasso and logistic paths.

adelie and cv.glmnet run in environments of their own. OUTFOLD_ADELIE_PYTHON names a Python that
has adelie, and OUTFOLD_RSCRIPT an Rscript that has glmnet. Each times its own work.
"""

import os
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

import joblib
import numpy as np
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression, LogisticRegressionCV
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outfold as of
from benchmarks.harness import Contest, Peer, Timed, Workload

PEERS = Path(__file__).parents[1] / "peers"
# On these correlated columns scikit-learn's default of 1,000 sweeps stops short at small alphas.
LASSO = Lasso(max_iter=100_000)


def features_and_signal(n, p):
    """Gaussian columns that share a factor, of which 20 matter."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    return X, X[:, rng.choice(p, 20, replace=False)] @ rng.normal(size=20), rng


def regression(n, p, count):
    """Data, and the alphas that glmnet and LassoCV would try on it."""
    X, signal, rng = features_and_signal(n, p)
    y = signal + 2 * rng.normal(size=n)
    largest = np.abs((y - y.mean()) @ X).max() / n
    return X, y, largest * np.geomspace(1, 1e-3 if n > p else 1e-2, count)


def classification(n, p):
    X, signal, rng = features_and_signal(n, p)
    return X, (signal / 2 + rng.logistic(size=n) > 0).astype(int)


def ten_folds(X):
    plan = of.KFold(10, stratify=False, seed=0)
    return plan, list(plan.split(X))


def outside(variable, script, X, y, penalties, splits, family, n_jobs):
    """Run a peer on raw float64 files. It prints its seconds, then its loss at each penalty."""
    program = os.environ.get(variable)
    if not program:
        raise ImportError(f"{variable} is unset")
    folds = np.empty(len(y))
    for fold, (_, test) in enumerate(splits):
        folds[test] = fold
    with tempfile.TemporaryDirectory() as folder:
        for name, values in {"X": X.T, "y": y, "folds": folds, "penalties": penalties}.items():
            values.astype(float).tofile(Path(folder, name))
        command = [program, PEERS / script, folder, family, str(joblib.effective_n_jobs(n_jobs))]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    seconds, *losses = map(float, printed.split())
    return Timed(seconds, np.array(losses))


def other_process(*arguments):
    """The script repeats its own timing, so it is started once."""
    return cache(partial(outside, *arguments))


def lasso(n, p, targets, rtol, n_jobs):
    X, y, alphas = regression(n, p, 100)
    plan, splits = ten_folds(X)

    def lasso_cv():
        search = LassoCV(alphas=alphas, cv=splits, max_iter=LASSO.max_iter, n_jobs=n_jobs)
        return search.fit(X, y).mse_path_.mean(axis=1)

    job = (X, y, alphas, splits, "gaussian", n_jobs)
    peers = {
        "LassoCV": lasso_cv,
        "adelie": other_process("OUTFOLD_ADELIE_PYTHON", "with_adelie.py", *job),
        "cv.glmnet": other_process("OUTFOLD_RSCRIPT", "with_glmnet.R", *job),
    }
    return Contest(
        lambda: of.select(LASSO, {"alpha": alphas}, X, y, cv=plan, n_jobs=n_jobs).estimates,
        [Peer(name, run, targets.get(name), rtol=rtol) for name, run in peers.items()],
    )


def logistic_cv(Cs, splits, n_jobs):
    return LogisticRegressionCV(
        Cs=Cs,
        cv=splits,
        l1_ratios=(0,),
        scoring="neg_log_loss",
        n_jobs=n_jobs,
        use_legacy_attributes=False,
    )


def logistic(n_jobs):
    (X, y), Cs = classification(20_000, 100), np.logspace(-4, 4, 20)
    plan, splits = ten_folds(X)

    def ours():
        options = {"cv": plan, "metric": "log_loss", "n_jobs": n_jobs}
        return of.select(LogisticRegression(), {"C": Cs}, X, y, **options).estimates

    def theirs():
        return -logistic_cv(Cs, splits, n_jobs).fit(X, y).scores_.mean(axis=(0, 1))

    job = (X, y, 1 / (Cs * len(splits[0][0])), splits, "binomial", n_jobs)
    glmnet = other_process("OUTFOLD_RSCRIPT", "with_glmnet.R", *job)
    return Contest(
        ours,
        [Peer("LogisticRegressionCV", theirs, 3, rtol=1e-3), Peer("cv.glmnet", glmnet, rtol=1e-3)],
    )


def khan(n_jobs):
    folder = Path(os.environ.get("OUTFOLD_REFERENCE_DATA", "OUTFOLD_REFERENCE_DATA"))
    X = np.loadtxt(folder / "Khan_xtrain.csv", delimiter=",", skiprows=1)
    y = np.loadtxt(folder / "Khan_ytrain.csv", dtype=int, skiprows=1)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    grid, plan = {"logisticregression__C": np.logspace(-4, 4, 20)}, of.KFold(7, seed=0)
    search = GridSearchCV(
        model, grid, scoring="neg_log_loss", cv=list(plan.split(X, y)), n_jobs=n_jobs, refit=False
    )
    return Contest(
        lambda: of.select(model, grid, X, y, cv=plan, metric="log_loss", n_jobs=n_jobs).estimates,
        [Peer("GridSearchCV", lambda: -search.fit(X, y).cv_results_["mean_test_score"], 2)],
    )


def nested(tuned, search, loss, X, y, n_jobs):
    """``search(splits)`` is scikit-learn's path estimator, run on the first outer fold only."""
    plan, splits = ten_folds(X)
    train, test = splits[0]
    folds = [np.searchsorted(train, fold) for _, fold in splits[1:]]
    inner = [(np.delete(np.arange(len(train)), fold), fold) for fold in folds]

    def ours():
        return of.evaluate(tuned, X, y, cv=plan, metric=tuned.metric, n_jobs=n_jobs).split_scores[0]

    def theirs():
        return loss(search(inner).fit(X[train], y[train]), X[test], y[test])

    name = f"{type(search(inner)).__name__} in each outer fold"
    return Contest(ours, [Peer(name, theirs, 2, scale=10, rtol=1e-3)])


def nested_lasso(n_jobs):
    X, y, alphas = regression(20_000, 100, 50)
    return nested(
        of.Tuned(LASSO, {"alpha": alphas}, metric="mse"),
        lambda splits: LassoCV(alphas=alphas, cv=splits, max_iter=LASSO.max_iter, n_jobs=n_jobs),
        lambda fitted, X, y: mean_squared_error(y, fitted.predict(X)),
        X,
        y,
        n_jobs,
    )


def nested_logistic(n_jobs):
    Cs = np.logspace(-4, 4, 20)
    return nested(
        of.Tuned(LogisticRegression(), {"C": Cs}, metric="log_loss"),
        lambda splits: logistic_cv(Cs, splits, n_jobs),
        lambda fitted, X, y: log_loss(y, fitted.predict_proba(X)),
        *classification(10_000, 50),
        n_jobs,
    )


WORKLOADS = [
    Workload(
        "row04",
        "lasso, 100 penalties, 50,000 x 200",
        partial(lasso, 50_000, 200, {"LassoCV": 8}, 2e-3),
    ),
    Workload(
        "row05",
        "lasso, 100 penalties, 200 x 5,000",
        partial(lasso, 200, 5_000, {"adelie": 2, "cv.glmnet": 2}, 2e-2),
    ),
    Workload("row06", "logistic, 20 values of C, 20,000 x 100", logistic),
    Workload("khan", "scaler + logistic, 20 values of C, 7-fold, Khan (63 x 2,308)", khan),
    Workload("nested-lasso", "nested 10 x 9, lasso, 50 penalties, 20,000 x 100", nested_lasso),
    Workload(
        "nested-logistic", "nested 10 x 9, logistic, 20 values of C, 10,000 x 50", nested_logistic
    ),
]
