"""Time adelie's lasso on the files that benchmarks/workloads/paths.py writes.

``cv_grpnet`` draws its own folds and adds to the penalties, so this is its loop over given ones.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path

import adelie
import numpy as np

folder, workers = Path(sys.argv[1]), int(sys.argv[3])
y, folds, penalties = (np.fromfile(folder / name) for name in ("y", "folds", "penalties"))
X = np.fromfile(folder / "X").reshape(-1, len(y)).T


def squared_errors(fold, threads):
    held = folds == fold
    loss = adelie.glm.gaussian(y, weights=~held / np.count_nonzero(~held))
    options = {"early_exit": False, "progress_bar": False, "n_threads": threads}
    state = adelie.grpnet(X, loss, lmda_path=penalties, **options)
    predicted = state.betas @ X[held].T + state.intercepts[:, None]
    return ((predicted - y[held]) ** 2).sum(axis=1)


seconds = []
while len(seconds) < 6 and sum(seconds) < 3:
    # All cores go to the solver in one run, and to the folds in the next. The best counts.
    threads = 1 if len(seconds) % 2 else workers
    started = time.perf_counter()
    with ThreadPoolExecutor(workers // threads) as pool:
        losses = sum(pool.map(squared_errors, np.unique(folds), repeat(threads))) / len(y)
    seconds.append(time.perf_counter() - started)
print(min(seconds), *losses)
