"""What each doubling of the cores gains. Run ``python -m benchmarks.scaling``, on Linux."""

import os
import subprocess
import sys
import time

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR

import outfold as of
from benchmarks.__main__ import THREAD_VARIABLES

PENALTIES = np.logspace(-3, 1, 20)
# Each is a model, its grid, and the shape of its data.
SEARCHES = {
    "support vectors": (SVR(), {"C": [0.3, 1, 3, 10], "gamma": [0.01, 0.03, 0.1]}, (2500, 20)),
    "forest": (
        RandomForestRegressor(max_features=0.3),
        {"n_estimators": [10, 20, 40], "min_samples_leaf": [1, 3, 5, 10]},
        (3000, 20),
    ),
    "boosting": (
        HistGradientBoostingRegressor(),
        {"max_iter": [50, 100, 200], "max_depth": [3, 5, 8]},
        (8000, 20),
    ),
    "k-NN": (KNeighborsRegressor(), {"n_neighbors": range(1, 31)}, (40_000, 20)),
    "logistic": (LogisticRegression(), {"C": PENALTIES}, (100_000, 50)),
    "lasso": (Lasso(), {"alpha": np.logspace(-1.5, 0, 20)}, (1000, 20_000)),
    "ridge": (Ridge(), {"alpha": PENALTIES}, (200_000, 300)),
}


def seconds(name):
    """The first call in this process, so the start of the workers is counted."""
    model, grid, shape = SEARCHES[name]
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape)
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] + rng.normal(size=len(X))
    started = time.perf_counter()
    str(of.select(model, grid, X, y > 0 if isinstance(model, LogisticRegression) else y))
    return time.perf_counter() - started


def seconds_on(cores, name):
    environment = {key: value for key, value in os.environ.items() if key not in THREAD_VARIABLES}
    printed = subprocess.check_output(
        [sys.executable, "-m", "benchmarks.scaling", name],
        env=environment,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    return float(printed)


def main():
    cores = sorted(os.sched_getaffinity(0))
    counts = [2**power for power in range(1, len(cores).bit_length())]
    print("| search | one core, s |" + "".join(f" {count} cores |" for count in counts))
    print("|---|---|" + "---|" * len(counts))
    for name, (_, _, (rows, columns)) in SEARCHES.items():
        alone = seconds_on(cores[:1], name)
        gains = "".join(f" {alone / seconds_on(cores[:count], name):.2g}x |" for count in counts)
        print(f"| {name}, {rows:,} x {columns:,} | {alone:.3g} |{gains}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(seconds(sys.argv[1]))
    else:
        main()
