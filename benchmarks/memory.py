"""Peak memory and growth of time for linear methods. Run ``python -m benchmarks.memory``."""

import tempfile
import time
import tracemalloc

import numpy as np
from sklearn.linear_model import Ridge

import outfold as of

GRID = {"alpha": np.logspace(-2, 3, 20)}
JOBS = {
    "search with its corrected estimate": lambda X, y: of.select(Ridge(), GRID, X, y),
    "nested grouped CV": lambda X, y: of.evaluate(
        of.Tuned(Ridge(), GRID), X, y, groups=np.arange(len(y)) // 6
    ),
    "leave-one-out search": lambda X, y: of.select(Ridge(), GRID, X, y, cv=of.LeaveOneOut()),
    "one-step rolling origin": lambda X, y: of.evaluate(Ridge(), X, y, cv=of.RollingOrigin(100)),
    "learning curve": lambda X, y: of.learning_curve(Ridge(), X, y),
}


def cost(job, X, y):
    """Seconds to the printed result, and its peak allocation as a multiple of the size of X."""
    started = time.perf_counter()
    str(job(X, y))
    seconds = time.perf_counter() - started
    tracemalloc.start()
    str(job(X, y))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def main():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600_000, 30))
    y = X @ rng.normal(size=30) + rng.normal(size=len(X))
    print(
        "| job on 600,000 x 30 | peak beyond the input, in X | time over 60,000 rows | memory "
        "over 60,000 rows |"
    )
    print("|---|---|---|---|")
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, X)
        mapped = {
            "the search on a memory map": (next(iter(JOBS.values())), np.load(file.name, "r"))
        }
        for name, (job, features) in (
            {name: (job, X) for name, job in JOBS.items()} | mapped
        ).items():
            job(features[:1000], y[:1000])
            small, large = cost(job, features[:60_000], y[:60_000]), cost(job, features, y)
            growth = " | ".join(f"{b / a:.1f}x" for a, b in zip(small, large, strict=True))
            print(f"| {name} | {large[1] / X.nbytes:.2f} | {growth} |", flush=True)


if __name__ == "__main__":
    main()
