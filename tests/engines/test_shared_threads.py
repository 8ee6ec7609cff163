"""Shortcuts that share their work among threads still give the numbers of a plain loop."""

import numpy as np
import pytest
from oracle import classification_data, refit_estimates, regression_data
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

import outfold as of
from outfold.engines import threads
from outfold.engines.lasso import wide

FOLDS = KFold(10, shuffle=True, random_state=0)


@pytest.fixture
def shares(monkeypatch):
    """The number of shares in each piece of work that went to threads."""
    counts, real = [], threads.map_threads

    def counted(work, items):
        counts.append(len(items))
        return real(work, items)

    monkeypatch.setattr(threads, "map_threads", counted)
    monkeypatch.setattr(threads, "_VALUES_PER_THREAD", 1000)
    with threadpool_limits(3, "blas"):
        yield counts


def test_kernel_ridge_shares_out_its_penalties(shares):
    X, y = regression_data(600, 4)
    model, grid = KernelRidge(kernel="rbf"), {"alpha": np.logspace(-2, 1, 10)}
    ours = of.select(model, grid, X, y, cv=FOLDS).estimates
    assert 3 in shares
    with threadpool_limits(1):
        theirs = refit_estimates(model, grid, X, y, list(FOLDS.split(X)))
    np.testing.assert_allclose(ours, theirs, rtol=1e-8)


def test_a_wide_lasso_shares_out_its_splits(shares, monkeypatch):
    monkeypatch.setattr(wide, "map_threads", threads.map_threads)
    X, y = regression_data(500, 3)
    X = np.hstack([X, np.random.default_rng(1).normal(size=(500, 600))])
    model, grid = Lasso(tol=1e-10), {"alpha": np.logspace(-1, -0.3, 8)}
    ours = of.select(model, grid, X, y, cv=FOLDS)
    assert ours.engine == "lasso" and max(shares) > 3
    with threadpool_limits(1):
        theirs = refit_estimates(model, grid, X, y, list(FOLDS.split(X)))
    np.testing.assert_allclose(ours.estimates, theirs, rtol=1e-6)


@pytest.mark.parametrize("classes", [2, 8])
def test_logistic_regression_shares_out_its_rows(shares, classes):
    X, y = classification_data(8000, 4, classes)
    model, grid = LogisticRegression(tol=1e-8, max_iter=1000), {"C": [0.01, 0.1, 1]}
    ours = of.select(model, grid, X, y, cv=FOLDS, metric="log_loss")
    assert 3 in shares
    assert ours.engine == "logistic"
    assert "it met" not in ours.explain()

    def log_loss(truth, chances):
        return -np.log(chances[np.arange(len(truth)), truth])

    options = {"loss": log_loss, "method": "predict_proba"}
    with threadpool_limits(1):
        theirs = refit_estimates(model, grid, X, y, list(FOLDS.split(X)), **options)
    np.testing.assert_allclose(ours.estimates, theirs, rtol=1e-6)
