"""Kill a nested search with SIGKILL at random moments, resume it, and compare the results."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

import outfold as of

FITS = 35
SECONDS_PER_FIT = 0.1
SECONDS_REDONE_PER_WORKER = 1.0


class SlowRidge(RegressorMixin, BaseEstimator):
    """Ridge regression that takes its time, and notes each finished fit in the file ``log``."""

    def __init__(self, alpha=1.0, log=None, seconds=0.0):
        self.alpha, self.log, self.seconds = alpha, log, seconds

    def fit(self, X, y):
        time.sleep(self.seconds)
        self.coef_ = np.linalg.solve(X.T @ X + self.alpha * np.eye(X.shape[1]), X.T @ y)
        with open(self.log, "a") as log:
            log.write(f"{self.alpha} {y.sum()}\n")
        return self

    def predict(self, X):
        return X @ self.coef_


def search(folder: Path, seconds: float, **options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 20))
    y = X[:, 0] + 2 * rng.normal(size=100)
    model = SlowRidge(log=str(folder / "log"), seconds=seconds)
    return of.evaluate(of.Tuned(model, {"alpha": [100, 200, 400]}), X, y, cv=5, **options)


@dataclass(frozen=True)
class Trial:
    is_identical: bool
    finished_before: int
    redone: int


def finished(folder: Path) -> list[str]:
    log = folder / "log"
    return log.read_text().splitlines() if log.exists() else []


def kill_and_resume(folder: Path, n_jobs: int, rng: random.Random, seconds: float) -> Trial:
    command = [sys.executable, "-m", "benchmarks.kills", "--victim", str(folder), str(seconds)]
    victim = subprocess.Popen([*command, str(n_jobs)], cwd=Path(__file__).parent.parent)
    fits = rng.randrange(1, FITS - 1)
    while len(finished(folder)) < fits and victim.poll() is None:
        time.sleep(0.005)
    time.sleep(rng.uniform(0, seconds))
    victim.kill()
    victim.wait()
    before = len(finished(folder))
    resumed = search(folder, seconds, store=folder / "store", n_jobs=1)
    redone = sum(count - 1 for count in Counter(finished(folder)).values())
    plain = search(folder, 0.0, n_jobs=1)
    same_outputs = np.array_equal(resumed.table.outputs.predicted, plain.table.outputs.predicted)
    return Trial(same_outputs and resumed.chosen == plain.chosen, before, redone)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.kills", description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--victim", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.victim:
        folder, seconds, n_jobs = options.victim
        search(Path(folder), float(seconds), store=Path(folder, "store"), n_jobs=int(n_jobs))
        return 0
    rng, passed, worst = random.Random(0), 0, 0.0
    for run in range(options.runs):
        n_jobs = 1 + run % 2
        with tempfile.TemporaryDirectory() as folder:
            trial = kill_and_resume(Path(folder), n_jobs, rng, SECONDS_PER_FIT)
        lost = trial.redone * SECONDS_PER_FIT / n_jobs
        passed += trial.is_identical and lost <= SECONDS_REDONE_PER_WORKER
        worst = max(worst, lost)
        print(f"n_jobs={n_jobs} {trial}", flush=True)
    print(f"{passed} of {options.runs} passed; at most {worst:.2f} s of fits redone per worker")
    return int(passed < options.runs)


if __name__ == "__main__":
    sys.exit(main())
