"""Run the installed scikit-learn's own tests with the drop-ins in place of its names.

    python -m benchmarks.sklearn_suite [pytest options]

Only tests that call a drop-in are counted. The command fails below a pass rate of 95%.
"""

import inspect
import sys
import tempfile
from collections import Counter
from functools import wraps
from pathlib import Path
from typing import Any

import pytest
import sklearn

import outfold.sklearn as drop_ins
from outfold.run.runner import Runner

MODULES = ("test_validation.py", "test_search.py")
LEAST_PASS_RATE = 0.95


class Substitution:
    """A pytest plugin that swaps the names before collection, and watches who does the work."""

    def __init__(self) -> None:
        self.calls: Counter[str] = Counter()
        self.runs = 0
        self.callers: set[str] = set()
        self.failed: set[str] = set()
        self.skipped: set[str] = set()
        self.current = ""

    def pytest_sessionstart(self) -> None:
        run = Runner.run

        def counted_run(runner: Runner, *args: Any, **kwargs: Any) -> Any:
            self.runs += 1
            return run(runner, *args, **kwargs)

        Runner.run = counted_run
        for name in drop_ins.__all__:
            ours = getattr(drop_ins, name)
            if inspect.isclass(ours):
                ours.fit = self._watched(ours.fit)
            else:
                ours = self._watched(ours)
            setattr(sklearn.model_selection, name, ours)

    def _watched(self, function: Any) -> Any:
        @wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            before = self.runs
            self.callers.add(self.current)
            try:
                return function(*args, **kwargs)
            finally:
                self.calls["runner" if self.runs > before else "scikit-learn"] += 1

        return watched

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.current = item.nodeid

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self.failed.add(report.nodeid)
        elif report.skipped:
            self.skipped.add(report.nodeid)


def main(options: list[str]) -> int:
    folder = Path(sklearn.__file__).parent / "model_selection" / "tests"
    plugin = Substitution()
    with tempfile.TemporaryDirectory() as root:
        quiet = ["-q", "--tb=no", "--disable-warnings", "-p", "no:cacheprovider"]
        paths = [str(folder / module) for module in MODULES]
        pytest.main([*quiet, f"--rootdir={root}", *paths, *options], plugins=[plugin])
    counted = (plugin.callers - plugin.skipped) | plugin.failed
    passed = len(counted - plugin.failed)
    rate = passed / max(len(counted), 1)
    print(f"scikit-learn {sklearn.__version__}: {passed} of {len(counted)} tests pass ({rate:.1%})")
    print(f"{plugin.calls['runner']} of {plugin.calls.total()} calls went through Outfold's runner")
    return int(rate < LEAST_PASS_RATE)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
