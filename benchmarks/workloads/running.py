"""Outfold against itself: what two workers gain, and what a store costs."""

import tempfile

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

import outfold as of
from benchmarks.harness import Contest, Peer, Workload
from outfold.run.pool.processes import stop_idle_workers


def regression(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 20))
    return X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(size=rows)


def workers(n_jobs, is_cold):
    X, y = regression(2000)
    grid = {"min_samples_leaf": [1, 2, 3, 4, 6, 8], "max_features": [0.3, 0.5]}

    def search(n_jobs):
        if is_cold:
            stop_idle_workers()
        model = RandomForestRegressor(15)
        return of.select(model, grid, X, y, engine="refit", n_jobs=n_jobs).estimates

    if not is_cold:
        of.evaluate(RandomForestRegressor(1), X, y, engine="refit", n_jobs=n_jobs)
    return Contest(lambda: search(n_jobs), [Peer("n_jobs=1", lambda: search(1), 1.7, rtol=0)])


def store(n_jobs):
    X, y = regression(3000)

    def search(store=None):
        grid = {"min_samples_leaf": [1, 2, 3, 4]}
        model = DecisionTreeRegressor()
        return of.select(model, grid, X, y, engine="refit", n_jobs=n_jobs, store=store).estimates

    def stored():
        with tempfile.TemporaryDirectory() as folder:
            return search(folder)

    return Contest(stored, [Peer("no store", search, round(1 / 1.05, 3), rtol=0)])


WORKLOADS = [
    Workload("workers-auto", "120 forests, default n_jobs, cold", lambda _: workers(None, True)),
    Workload("workers-cold", "120 forests, n_jobs=2, cold", lambda _: workers(2, True)),
    Workload("workers-warm", "120 forests, n_jobs=2, reused", lambda _: workers(2, False)),
    Workload("store", "40 trees on 3,000 x 20, into an empty store", store),
]
