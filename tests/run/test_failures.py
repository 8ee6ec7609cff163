import os
import pickle
import random
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from oracle import regression_data
from run.fakes import Traced, fitters, is_running, start_script, wait_until

import outfold as of

X, y = regression_data()
GRID = {"shift": [0.0, 1.0, 2.0]}
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

# It has no main guard, and its estimator lives in __main__.
HANGS = """
    import os, time
    import numpy as np
    import outfold as of
    from sklearn.dummy import DummyRegressor

    class Hangs(DummyRegressor):
        def fit(self, X, y):
            if self.constant == 2 and "RESUMED" not in os.environ:
                print(os.getpid(), flush=True)
                time.sleep(600)
            return super().fit(X, y)

    def search(**options):
        X, y = np.arange(30.0)[:, None], np.arange(30.0)
        return of.select(Hangs(strategy="constant"), {"constant": [1, 2]}, X, y, cv=3, **options)

    try:
        search(timeout=600, n_jobs=1)
    except KeyboardInterrupt as error:
        print("stopped", flush=True)
        os.environ["RESUMED"] = "1"
        print(search(store=error.finished, n_jobs=1).explain(), flush=True)
        time.sleep(600)
"""


@pytest.fixture
def hanging(tmp_path):
    with start_script(tmp_path, HANGS) as script:
        try:
            yield script, int(script.stdout.readline())
        finally:
            script.kill()


def test_ctrl_c_ends_the_workers_and_keeps_finished_fits(hanging):
    script, worker = hanging
    script.send_signal(signal.SIGINT)
    assert script.stdout.readline() == "stopped\n"
    assert not is_running(worker)
    assert [script.stdout.readline() for _ in range(3)][1:] == [
        "real fits: 3\n",
        "reused from the store: 3\n",
    ]


def test_no_worker_outlives_a_killed_caller(hanging):
    script, worker = hanging
    script.kill()
    wait_until(lambda: not is_running(worker))


def test_ctrl_c_does_not_wait_for_a_fit_in_this_process(monkeypatch):
    monkeypatch.setattr("outfold.run.pool.crews.cores", lambda: 2)
    monkeypatch.setattr("outfold.run.pool.crews._SECONDS_ALONE", 600)
    released, went_on = threading.Event(), []

    class Stuck(Traced):
        def fit(self, X, y):
            if self.shift == 2:
                os.kill(os.getpid(), signal.SIGINT)
                released.wait()
                went_on.append(True)
            return super().fit(X, y)

    with pytest.raises(KeyboardInterrupt, match="kept 20 finished fits"):
        of.select(Stuck(), GRID, X, y)
    released.set()
    wait_until(lambda: all(thread.name != "outfold-fits" for thread in threading.enumerate()))
    assert not went_on


@pytest.mark.parametrize("n_jobs", [1, None])
def test_finished_fits_ride_on_an_interrupt(n_jobs, log, monkeypatch):
    monkeypatch.setattr("outfold.run.pool.crews._SECONDS_ALONE", 600)
    model = Traced(log=log, trouble="interrupt_once", when=2.0)
    with pytest.raises(KeyboardInterrupt, match="store=error.finished") as caught:
        of.select(model, GRID, X, y, n_jobs=n_jobs)
    assert len(fitters(log)) >= 20
    resumed = of.select(model, GRID, X, y, n_jobs=1, store=caught.value.finished)
    assert len(fitters(log)) <= 10
    plain = of.select(model, GRID, X, y, n_jobs=1)
    assert np.array_equal(resumed.estimates, plain.estimates)
    assert resumed.estimate == plain.estimate


def test_finished_fits_ride_on_a_fit_error(log):
    model = Traced(log=log, trouble="fail", when=2.0)
    with pytest.raises(of.FitError, match="shift=2 failed in split 0: ZeroDivision") as caught:
        of.select(model, GRID, X, y, n_jobs=1)
    fitters(log)
    result = of.select(model, GRID, X, y, on_error="skip", store=caught.value.finished)
    assert not fitters(log)
    assert np.isnan(result.estimates).tolist() == [False, False, True]
    assert "fits-failed" in [finding.code for finding in result.findings]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_an_error_in_a_worker_brings_its_traceback():
    class Awkward(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    class Raises(Traced):
        def fit(self, X, y):
            raise Awkward(1, 2)

    with pytest.raises(of.FitError, match="split 0: Awkward: 1 and 2") as caught:
        of.evaluate(Raises(), X, y, timeout=600, n_jobs=1)
    assert "in fit\n" in caught.value.__cause__.__notes__[0]


def test_a_dead_worker_is_replaced(log):
    model = Traced(log=log, trouble="die_once", when=1.0)
    survived = of.select(model, GRID, X, y, n_jobs=2)
    assert Path(f"{log}.happened").exists()
    assert np.array_equal(survived.estimates, of.select(Traced(), GRID, X, y).estimates)


def test_a_fit_that_keeps_killing_workers_is_named():
    with pytest.raises(of.FitError, match=r"shift=1 failed in split 0: .*worker 3 times \(Killed"):
        of.select(Traced(trouble="die", when=1.0), GRID, X, y, cv=of.Holdout(), n_jobs=2)


def test_the_processes_of_a_stopped_fit_end_with_it(log):
    def fit(X, y):
        program = subprocess.Popen(["sleep", "20"])
        Path(log).write_text(str(program.pid))
        program.wait()

    with pytest.raises(of.FitError, match="timeout"):
        of.evaluate(of.FunctionModel(fit), X, y, cv=of.Holdout(), timeout=1, n_jobs=1)
    (program,) = fitters(log)
    wait_until(lambda: not is_running(program), seconds=5)


def test_a_fit_past_its_timeout_fails_alone():
    model = Traced(trouble="hang", when=2.0)
    result = of.select(model, GRID, X, y, cv=of.Holdout(), n_jobs=1, timeout=1.5, on_error="skip")
    assert np.isnan(result.estimates).tolist() == [False, False, True]
    assert any("longer than the timeout of 1.5 s" in f.message for f in result.findings)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_killed_run_resumes_to_the_same_result(n_jobs, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.kills import kill_and_resume

    trial = kill_and_resume(tmp_path, n_jobs, random.Random(7 + 2 * n_jobs), seconds=0.05)
    assert trial.is_identical
    assert trial.redone < trial.finished_before
    assert trial.redone * 0.05 <= n_jobs
