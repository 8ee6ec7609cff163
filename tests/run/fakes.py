"""Small estimators that leave a trace, or misbehave on demand, in any process."""

import os
import signal
import subprocess
import sys
import textwrap
import time
import warnings
from pathlib import Path

import numpy as np
import psutil
from sklearn.base import BaseEstimator, RegressorMixin


class Traced(RegressorMixin, BaseEstimator):
    """Predicts the training mean plus ``shift``, and logs the process of each finished fit.

    ``trouble`` names a method that is called first, when ``shift`` is ``when``.
    """

    def __init__(self, shift=0.0, log=None, trouble=None, when=0.0, seconds=0.0):
        self.shift, self.log, self.trouble, self.when = shift, log, trouble, when
        self.seconds = seconds

    def fit(self, X, y, sample_weight=None):
        if self.trouble and self.shift == self.when:
            getattr(self, self.trouble)()
        time.sleep(self.seconds)
        self.mean_ = np.average(y, weights=sample_weight) + self.shift
        if self.log:
            with open(self.log, "a") as log:
                log.write(f"{os.getpid()}\n")
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)

    def _first_time(self):
        try:
            Path(f"{self.log}.happened").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def die(self):
        os.kill(os.getpid(), signal.SIGKILL)

    def die_once(self):
        if self._first_time():
            self.die()

    def interrupt_once(self):
        if self._first_time():
            raise KeyboardInterrupt

    def fail(self):
        raise ZeroDivisionError("no good")

    def hang(self):
        time.sleep(600)

    def warn(self):
        warnings.warn(f"gap of {time.time_ns()}", RuntimeWarning, stacklevel=1)


def fitters(log):
    """The process of each fit logged so far. The log then starts again."""
    pids = [int(pid) for pid in Path(log).read_text().split()] if Path(log).exists() else []
    Path(log).write_text("")
    return pids


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def start_script(folder, source):
    (folder / "script.py").write_text(textwrap.dedent(source))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"TMPDIR": str(folder)}
    return subprocess.Popen([sys.executable, "script.py"], cwd=folder, env=environment, **pipes)
