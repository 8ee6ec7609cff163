import os
import random
import sys
import threading
import tracemalloc
import types
import warnings

import joblib
import numpy as np
import pytest
import sklearn
from oracle import classification_data, refit_estimates, regression_data
from run.fakes import Traced, fitters
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, MinMaxScaler, TargetEncoder
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_info, threadpool_limits

import outfold as of
from outfold.run.pool import crews, processes
from outfold.run.pool.crews import LocalCrew, Outlook

X, y = regression_data()


class Reports(Traced):
    """Predicts whatever ``shift`` returns when it is called during the fit."""

    def fit(self, X, y):
        self.mean_ = float(self.shift(X))
        return self


def reported(function, features=X, **options):
    result = of.evaluate(Reports(function), features, features[:, 0], cv=4, **options)
    return set(result.predictions["prediction"])


def test_any_n_jobs_gives_the_same_numbers():
    model, grid = RandomForestRegressor(3), {"max_depth": [1, 3]}
    plan = KFold(3, shuffle=True, random_state=0)
    results = [
        of.select(model, grid, X, y, cv=plan, engine="refit", n_jobs=n) for n in (1, 2, None)
    ]
    plain = refit_estimates(model.set_params(random_state=0), grid, X, y, plan.split(X))
    assert results[0].estimates == pytest.approx(plain)
    for result in results[1:]:
        assert np.array_equal(result.estimates, results[0].estimates)
        assert result.estimate == results[0].estimate


def test_a_nested_race_is_the_same_in_workers():
    model = of.Tuned(DecisionTreeClassifier(), {"max_depth": [1, 2, 4]}, race=True)
    here, there = (of.evaluate(model, *classification_data(), cv=6, n_jobs=n) for n in (1, 2))
    assert here.chosen == there.chosen
    assert here.predictions.equals(there.predictions)


def test_the_global_generator_is_seeded_and_put_back():
    np.random.seed(5)
    before = np.random.get_state()[1].copy()
    draws = [reported(lambda X: np.random.rand(), n_jobs=n, seed=3) for n in (1, 2, None)]
    assert draws == [{np.random.RandomState(3).rand()}] * 3
    assert np.array_equal(np.random.get_state()[1], before)


def test_pythons_generator_is_seeded_and_put_back():
    before = random.getstate()
    draws = [reported(lambda X: random.random(), n_jobs=n, seed=3) for n in (1, 2, None)]
    assert draws == [{random.Random(3).random()}] * 3
    assert random.getstate() == before


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_numpys_error_handling_reaches_fits(n_jobs):
    with np.errstate(divide="raise"), pytest.raises(of.FitError, match="FloatingPointError"):
        reported(lambda X: 1 / (1 / np.float64(0)), n_jobs=n_jobs)


def test_a_fitted_model_is_left_alone():
    model = Traced().fit(X, y + 100)
    mean = model.mean_
    of.evaluate(model, X, y, n_jobs=2)
    assert model.mean_ == mean


def test_workers_are_used_again(log):
    of.evaluate(Traced(log=log), X, y, n_jobs=2)
    pool = {worker._process.pid for worker in processes._idle}
    fitters(log)
    of.evaluate(Traced(log=log), X, y, n_jobs=2)
    assert set(fitters(log)) <= pool


@pytest.fixture
def deposits(monkeypatch):
    deposits, deposit = [], processes.Workshop._deposit

    def counted(workshop, frames):
        deposits.append(deposit(workshop, frames))
        return deposits[-1]

    monkeypatch.setattr(processes.Workshop, "_deposit", counted)
    return deposits


def test_large_data_is_mapped_and_reaches_a_worker_once(deposits):
    wide, target = regression_data(100, 200)
    result = of.evaluate(of.Tuned(Traced(), {"shift": [0, 1]}), wide, target, cv=5, n_jobs=2)
    assert result.estimate == of.evaluate(Traced(), wide, target, cv=5, n_jobs=1).estimate
    assert len(deposits) == 1
    assert not os.path.exists(os.path.dirname(deposits[0].path))


def test_a_worker_sees_a_module_as_it_is_now(tmp_path, monkeypatch):
    module = types.ModuleType("constants_of_a_user")
    module.__file__ = str(tmp_path / "constants_of_a_user.py")
    exec("LEVEL = 1\ndef level(X):\n    return LEVEL", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    assert reported(module.level, n_jobs=2) == {1}
    module.LEVEL = 2
    assert reported(module.level, n_jobs=2) == {2}


def test_what_cannot_be_pickled_runs_in_this_process():
    lock = threading.Lock()
    model = Reports(lambda X: lock.locked() + os.getpid())
    result = of.evaluate(model, X, y, n_jobs=2)
    assert set(result.predictions["prediction"]) == {os.getpid()}
    assert "not-parallel" in [finding.code for finding in result.findings]
    with pytest.raises(of.OutfoldError, match="timeout needs a worker"):
        of.evaluate(model, X, y, timeout=5)


def test_a_short_run_stays_in_this_process_and_a_long_one_spreads(log, monkeypatch):
    monkeypatch.setattr(crews, "cores", lambda: 2)
    monkeypatch.setattr(crews, "_SECONDS_ALONE", 600)
    of.evaluate(Traced(log=log), X, y)
    assert set(fitters(log)) == {os.getpid()}

    def waits_for_company(X):
        open(f"{log}.{os.getpid()}", "w").close()
        while len(os.listdir(os.path.dirname(log))) < 3:
            threading.Event().wait(0.01)
        return os.getpid()

    # The first fit ends only once a worker has begun another.
    monkeypatch.setattr(crews, "_SECONDS_ALONE", 0.1)
    pids = reported(waits_for_company)
    assert len(pids) == 2 and os.getpid() in pids


@pytest.mark.parametrize(
    ("spent", "ahead", "tasks", "workers"),
    [
        (0.1, 100, 50, 0),
        (0.3, 0.5, 50, 0),
        (0.3, 9, 50, 3),
        (4, 0.01, 5, 2),
        (9, 99, 50, 4),
        (9, 0, 1, 0),
    ],
)
def test_workers_start_once_the_work_repays_them(spent, ahead, tasks, workers, monkeypatch):
    monkeypatch.setattr(crews, "idle_workers", lambda: 0)
    assert LocalCrew(4, False, False).wanted(Outlook(spent, ahead, tasks)) == workers


def test_no_worker_starts_while_threads_keep_the_cores_busy():
    crew = LocalCrew(4, False, False)
    assert [crew.wanted(Outlook(0.3, 9, 50, busy)) for busy in (3.8, 1.5)] == [0, 3]


@pytest.mark.parametrize(
    ("model", "threads"),
    [
        (DecisionTreeClassifier(max_features=3), 2),
        (make_pipeline(MinMaxScaler(), DecisionTreeClassifier(max_features=3)), 2),
        (make_pipeline(FunctionTransformer(np.sin), DecisionTreeClassifier()), 1),
        (make_pipeline(Binarizer(), TargetEncoder(), DecisionTreeClassifier()), 1),
    ],
)
def test_compiled_fits_share_threads_of_the_calling_process(model, threads, monkeypatch):
    seen, fit = set(), DecisionTreeClassifier.fit
    features, labels = classification_data(600, 20)
    alone = of.evaluate(model, features, labels, n_jobs=1)

    def spy(self, *arguments, **options):
        seen.add(threading.get_ident())
        return fit(self, *arguments, **options)

    monkeypatch.setattr(crews, "cores", lambda: 2)
    monkeypatch.setattr(crews, "_SECONDS_ALONE", 99)
    monkeypatch.setattr(DecisionTreeClassifier, "fit", spy)
    assert of.evaluate(model, features, labels).predictions.equals(alone.predictions)
    assert len(seen) == threads


@pytest.mark.parametrize("n_jobs", [1, 2, None])
def test_each_fit_gets_one_thread_and_the_limits_come_back(n_jobs, monkeypatch):
    monkeypatch.setattr("outfold.run.threads.cores", lambda: 2)
    with threadpool_limits(2):
        before = threadpool_info()
        most = reported(lambda X: max(i["num_threads"] for i in threadpool_info()), n_jobs=n_jobs)
        assert most == {1}
        assert threadpool_info() == before


def test_lightgbm_is_limited_though_loaded_late(monkeypatch):
    monkeypatch.setattr("outfold.run.threads.cores", lambda: 2)
    of.evaluate(Traced(), X, y, n_jobs=1)
    library = pytest.importorskip("lightgbm").basic._LIB

    def limit(X):
        import ctypes

        library.LGBM_GetMaxThreads(ctypes.byref(threads := ctypes.c_int()))
        return threads.value

    assert reported(limit, n_jobs=1) == {1}
    assert limit(X) == -1


def test_xgboosts_own_warnings_are_heard_in_a_thread():
    model = pytest.importorskip("xgboost").XGBRegressor(n_estimators=1, unheard_of=3)
    findings = of.evaluate(model, X, y, cv=2).findings
    assert any("unheard_of" in finding.message for finding in findings)


def test_no_pool_starts_inside_a_fit():
    def pids_of_inner_runs(X):
        inner = of.evaluate(Reports(lambda X: os.getpid()), X, X[:, 0], cv=2, n_jobs=2)
        own = joblib.Parallel(2)(joblib.delayed(os.getpid)() for _ in range(2))
        return len({*inner.predictions["prediction"], *own, os.getpid()})

    assert reported(pids_of_inner_runs, n_jobs=2) == {1}


def test_joblib_configuration_is_honoured():
    with joblib.parallel_config(n_jobs=2):
        assert os.getpid() not in reported(lambda X: os.getpid())
    for backend in ("sequential", "threading"):
        with joblib.parallel_config(backend):
            assert reported(lambda X: os.getpid(), n_jobs=2) == {os.getpid()}


@pytest.mark.parametrize("n_jobs", [1, 2, None])
def test_warnings_are_counted_under_the_callers_filters(n_jobs):
    def messages():
        result = of.evaluate(Traced(trouble="warn"), X, y, n_jobs=n_jobs)
        return [finding.message for finding in result.findings if finding.code == "fit-warning"]

    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("default")
        (message,) = messages()
        assert message.startswith("10 fits gave RuntimeWarning: gap of") and not shown
        warnings.simplefilter("ignore", RuntimeWarning)
        assert not messages()
        warnings.simplefilter("error", RuntimeWarning)
        with pytest.raises(of.FitError, match="RuntimeWarning: gap"):
            messages()


@pytest.mark.parametrize("n_jobs", [2, None])
def test_scikit_learns_configuration_reaches_fits(n_jobs):
    with sklearn.config_context(working_memory=77):
        assert reported(lambda X: sklearn.get_config()["working_memory"], n_jobs=n_jobs) == {77}


def test_equal_candidates_are_fitted_once(log):
    result = of.select(Traced(log=log), {"shift": [0, 1, 0, 1, 2]}, X, y, cv=3, n_jobs=1)
    assert len(fitters(log)) == 9
    assert result.estimates[:2].tolist() == result.estimates[2:4].tolist()
    assert result.estimates[0] != result.estimates[1]


def test_leave_one_out_does_not_list_its_tasks():
    rows = np.random.default_rng(0).normal(size=(200_000, 1))
    tracemalloc.start()
    try:
        with pytest.raises(of.FitError, match="split 0"):
            model, grid = Traced(trouble="fail"), {"shift": range(20)}
            of.select(model, grid, rows, rows[:, 0], cv=of.LeaveOneOut(), n_jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200 * len(rows)


def test_the_bar_covers_all_stages_and_is_silent_in_a_pipe(capsys):
    model = of.Tuned(Traced(), {"shift": [0, 1]})
    of.evaluate(model, X, y, cv=5, n_jobs=1, progress=True)
    shown = capsys.readouterr()
    assert shown.err.count("Fitting") == 1 and "25/25" in shown.err and not shown.out
    of.evaluate(Traced(seconds=0.6), X, y, cv=2, n_jobs=1)
    assert capsys.readouterr() == ("", "")


def test_in_a_notebook_the_bar_is_one_display_that_is_updated(monkeypatch):
    frames = []
    handle = types.SimpleNamespace(update=lambda shown, raw=False: frames.append(shown))
    shell = types.SimpleNamespace(get_ipython=lambda: types.SimpleNamespace(kernel=None))
    display = types.SimpleNamespace(display=lambda shown, display_id: handle)
    monkeypatch.setitem(sys.modules, "IPython", shell)
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    of.evaluate(Traced(), X, y, n_jobs=1, progress=True)
    assert "10/10" in frames[-2]._repr_mimebundle_(None, None)["text/html"]
    assert frames[-1] == {"text/plain": ""}


@pytest.mark.parametrize(
    "option", [{"n_jobs": 0}, {"timeout": 0}, {"timeout": "1"}, {"store": 3}, {"client": "here"}]
)
def test_a_bad_option_is_refused_before_any_fit(option, log):
    with pytest.raises(of.OutfoldError, match=next(iter(option))):
        of.evaluate(Traced(log=log), X, y, **option)
    assert not fitters(log)


@pytest.mark.parametrize("cv", [of.Holdout(), 3])
def test_the_last_pipelines_are_shared_out_and_give_the_same_numbers(cv, monkeypatch):
    sizes, send = [], processes.Worker.send

    def counted(worker, tasks, conditions):
        sizes.extend(task.size for task in tasks)
        send(worker, tasks, conditions)

    monkeypatch.setattr(processes.Worker, "send", counted)
    model, grid = make_pipeline(MinMaxScaler(), Traced()), {"traced__shift": range(4)}
    here, there = (of.select(model, grid, X, y, cv=cv, n_jobs=n) for n in (1, 2))
    assert sorted(sizes) == ([2, 2, 4, 4] if cv == 3 else [2, 2])
    assert np.array_equal(here.estimates, there.estimates) and here.estimate == there.estimate
    assert here.explain() == there.explain()


def test_an_array_that_all_candidates_read_is_sent_once(deposits):
    table = np.arange(10_000.0)
    grid = {"shift": [lambda X, step=step: table[step] for step in range(3)]}
    assert of.select(Reports(), grid, X, 0 * y, n_jobs=2).estimates.tolist() == [0, 1, 4]
    assert len(deposits) == 1
