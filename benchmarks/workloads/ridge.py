"""Ridge, least squares and kernel ridge: K-fold, leave-one-out, nested, rolling and bootstrap."""

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outfold as of
from benchmarks.harness import Contest, Peer, Workload

MSE = "neg_mean_squared_error"
TEN_FOLD = of.KFold(10, seed=0)


def make_data(n, p, shared_factor=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) + shared_factor * rng.normal(size=(n, 1))
    return X, X @ rng.normal(size=p) / np.sqrt(p) + rng.normal(size=n)


def folds_of(X, y):
    """Outfold's test folds, so that peers score the same splits."""
    return [test for _, test in TEN_FOLD.split(X, y)]


def labels_of(folds):
    labels = np.empty(sum(map(len, folds)), dtype=int)
    for label, rows in enumerate(folds):
        labels[rows] = label
    return labels


def tenth_agrees(ours, theirs):
    return np.allclose(ours[::10], theirs, rtol=1e-8)


def kfold_search(n_jobs):
    X, y = make_data(50_000, 200, 0.5)
    alphas, folds = np.logspace(-2, 5, 50), folds_of(X, y)

    def by_cvmatrix():
        from cvmatrix.cvmatrix import CVMatrix

        matrices = CVMatrix(center_X=True, center_Y=True, scale_X=False, scale_Y=False, copy=False)
        matrices.fit(X, y[:, None])
        squares = np.zeros(len(alphas))
        for test in folds:
            (XTX, XTy), (x_mean, _, y_mean, _) = matrices.training_XTX_XTY(test)
            values, vectors = np.linalg.eigh(XTX)
            slopes = vectors @ (vectors.T @ XTy / (values[:, None] + alphas))
            residuals = X[test] @ slopes + (y_mean - x_mean @ slopes) - y[test, None]
            squares += (residuals**2).sum(axis=0)
        return squares / len(y)

    def ours():
        return of.select(Ridge(), {"alpha": alphas}, X, y, cv=TEN_FOLD, n_jobs=n_jobs).estimates

    return Contest(ours, [Peer("cvmatrix", by_cvmatrix, target=2, rtol=1e-8)])


def loo_search(n_jobs):
    X, y = make_data(50_000, 200, 0.5)
    alphas, plan = np.logspace(-2, 5, 50), of.LeaveOneOut()

    def by_ridgecv():
        return RidgeCV(alphas, store_cv_results=True).fit(X, y).cv_results_.mean(axis=0)

    def ours():
        return of.select(Ridge(), {"alpha": alphas}, X, y, cv=plan, n_jobs=n_jobs).estimates

    return Contest(ours, [Peer("RidgeCV", by_ridgecv, target=20, rtol=1e-8)])


def nested_search(n_jobs):
    X, y = make_data(20_000, 100)
    model, grid = make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": np.logspace(-2, 4, 30)}
    labels = labels_of(folds_of(X, y))
    train, test = np.flatnonzero(labels != 0), np.flatnonzero(labels == 0)

    def first_outer_fold():
        search = GridSearchCV(
            model, grid, scoring=MSE, cv=PredefinedSplit(labels[train]), n_jobs=n_jobs
        )
        return -search.fit(X[train], y[train]).score(X[test], y[test])

    def ours():
        return of.evaluate(of.Tuned(model, grid), X, y, cv=TEN_FOLD, n_jobs=n_jobs).split_scores[0]

    return Contest(ours, [Peer("GridSearchCV, nested", first_outer_fold, 500, scale=10, rtol=1e-8)])


def kernel_search(n_jobs):
    X, y = make_data(2000, 20)
    alphas, labels = np.logspace(-3, 2, 20), labels_of(folds_of(X, y))
    model = KernelRidge(kernel="rbf", gamma=0.05)

    def by_himalaya():
        from himalaya.kernel_ridge import KernelRidgeCV

        own = {"kernel": "rbf", "kernel_params": {"gamma": 0.05}, "warn": False}
        search = KernelRidgeCV(alphas, cv=PredefinedSplit(labels), **own).fit(X, y)
        return -float(np.ravel(search.cv_scores_)[0])

    def ours():
        return of.select(model, {"alpha": alphas}, X, y, cv=TEN_FOLD, n_jobs=n_jobs).estimates.min()

    return Contest(ours, [Peer("himalaya", by_himalaya, target=8)])


def rolling_origin(n_jobs):
    initial = 100
    X, y = make_data(initial + 4000, 20)
    plan, time = of.RollingOrigin(initial), np.arange(len(y))

    def by_statsmodels():
        from statsmodels.api import OLS, add_constant
        from statsmodels.stats.diagnostic import recursive_olsresiduals

        residuals = recursive_olsresiduals(OLS(y, add_constant(X)).fit(), skip=initial)[0]
        return np.mean(residuals[initial:] ** 2)

    def ours():
        return of.evaluate(LinearRegression(), X, y, cv=plan, time=time, n_jobs=n_jobs).estimate

    return Contest(ours, [Peer("statsmodels", by_statsmodels, target=2, rtol=1e-8)])


def bootstrap(n_jobs):
    X, y = make_data(1000, 20)

    def by_mlxtend():
        from mlxtend.evaluate import bootstrap_point632_score

        return bootstrap_point632_score(Ridge(), X, y, n_splits=200, random_seed=0).mean()

    def ours():
        return of.bootstrap_error(Ridge(), X, y, resamples=200, n_jobs=n_jobs).e632plus

    # The draws differ, and mlxtend takes its training error from the resampled fits.
    return Contest(ours, [Peer("mlxtend, plain .632", by_mlxtend, target=5, rtol=0.03)])


def scaled_loo(n_jobs):
    X, y = make_data(5000, 20, 0.5)
    model, alphas = make_pipeline(StandardScaler(), Ridge()), np.logspace(-2, 4, 30)
    rows, plan = np.arange(len(y)), of.LeaveOneOut()
    some = [(np.delete(rows, row), rows[row : row + 1]) for row in range(250)]
    last = make_pipeline(StandardScaler(), Ridge(alphas[-1]))

    def by_refitting():
        return -cross_val_score(last, X, y, cv=some, scoring=MSE, n_jobs=n_jobs)

    def ours():
        of.select(model, {"ridge__alpha": alphas}, X, y, cv=plan, n_jobs=n_jobs)
        return of.evaluate(last, X, y, cv=plan, n_jobs=n_jobs).split_scores[: len(some)]

    scale = len(alphas) * len(y) / len(some)
    return Contest(ours, [Peer("cross_val_score", by_refitting, scale=scale)])


def wide_search(n_jobs):
    X, y = make_data(200, 20_000, 0.5)
    alphas, splitter = np.logspace(0, 6, 50), PredefinedSplit(labels_of(folds_of(X, y)))

    def by_grid_search():
        search = GridSearchCV(
            Ridge(), {"alpha": alphas[::10]}, scoring=MSE, cv=splitter, refit=False, n_jobs=n_jobs
        )
        return -search.fit(X, y).cv_results_["mean_test_score"]

    def ours():
        return of.select(Ridge(), {"alpha": alphas}, X, y, cv=TEN_FOLD, n_jobs=n_jobs).estimates

    return Contest(ours, [Peer("GridSearchCV", by_grid_search, scale=10, agrees=tenth_agrees)])


WORKLOADS = [
    Workload("row01", "ridge, 50 penalties, 50,000 x 200", kfold_search),
    Workload("row02", "ridge by leave-one-out, 50 penalties, 50,000 x 200", loo_search),
    Workload("row03", "nested 10 x 9, scaler + ridge, 30 penalties, 20,000 x 100", nested_search),
    Workload("row08", "RBF kernel ridge, 20 penalties, 2,000 x 20", kernel_search),
    Workload("row12", "one-step rolling origin, least squares, 4,000 origins x 20", rolling_origin),
    Workload("row13", ".632+, ridge, 200 resamples, 1,000 x 20", bootstrap),
    Workload(
        "ridge-scaled-loo", "scaler + ridge by leave-one-out, 30 penalties, 5,000 x 20", scaled_loo
    ),
    Workload("ridge-wide", "ridge, 50 penalties, 200 x 20,000", wide_search),
]
