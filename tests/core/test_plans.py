import datetime as dt
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import refit_estimate, regression_data
from sklearn import model_selection
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from spies import Spy, numbered

import outfold as of

quick = settings(max_examples=60, deadline=None, derandomize=True)


def blank(n):
    return np.zeros((n, 1))


@quick
@given(st.integers(2, 8), st.integers(8, 60), st.integers(1, 5), st.booleans(), st.integers(0, 99))
def test_kfold_tests_each_row_once_per_repeat(k, n, classes, grouped, seed):
    rng = np.random.default_rng(seed)
    y = np.array(list("abcdef"))[np.r_[0, 5, rng.integers(classes, size=n - 2)]]
    groups = np.r_[np.arange(k), rng.integers(n // 2, size=n - k)] if grouped else None
    splits = list(of.KFold(k, repeats=2, seed=seed).split(blank(n), y, groups))
    for repeat in (splits[:k], splits[k:]):
        assert sorted(np.concatenate([test for _, test in repeat])) == list(range(n))
        for train, test in repeat:
            assert len(test)
            assert np.array_equal(train, np.delete(np.arange(n), test))
            assert not grouped or not set(groups[train]) & set(groups[test])
        for label in () if grouped else np.unique(y):
            assert np.ptp([np.sum(y[test] == label) for _, test in repeat]) <= 1


def test_repeats_differ_when_all_group_sizes_do():
    groups = np.repeat(np.arange(8), 2 ** np.arange(8))
    tests = [frozenset(test) for _, test in of.KFold(3, 6).split(blank(255), None, groups)]
    assert len({frozenset(tests[start : start + 3]) for start in range(0, 18, 3)}) == 6


@pytest.mark.parametrize("count", [60, 4000])
def test_grouped_folds_are_as_balanced_as_scikit_learns(count):
    rng = np.random.default_rng(0)
    groups, y = rng.integers(count, size=8 * count), rng.choice(3, 8 * count, p=[0.7, 0.2, 0.1])

    def imbalance(cv):
        counts = np.array([np.bincount(y[test]) for _, test in cv.split(y[:, None], y, groups)])
        return (counts / counts.sum(axis=0)).std(axis=0).mean()

    assert imbalance(of.KFold(5)) <= 1.0001 * imbalance(model_selection.StratifiedGroupKFold(5))


def test_strata_from_quantiles_labels_and_a_column():
    rng = np.random.default_rng(0)
    y, labels = rng.lognormal(size=200), rng.integers(2, size=(200, 2))
    table = pd.DataFrame({"site": np.repeat(list("abcd"), 50)})
    for _, test in of.KFold(5, stratify=True).split(table, y):
        assert np.sum(y[test] > np.quantile(y, 0.9)) == 4
    for _, test in of.KFold(5, stratify="site").split(table, y):
        assert set(table.site[test].value_counts()) == {10}
    counts = [np.bincount(labels[test] @ [1, 2]) for _, test in of.KFold(5).split(table, labels)]
    assert np.ptp(counts, axis=0).max() <= 1


def test_holdout_is_stratified():
    y = np.repeat([0, 1], [90, 10])
    assert [y[test].sum() for _, test in of.Holdout(0.2, 5).split(blank(100), y)] == [2] * 5


@pytest.mark.parametrize(("sample", "count"), [(None, 35), (30, 30), (5, 5), (99, 35)])
def test_leave_p_out_gives_different_sets_of_groups(sample, count):
    groups = np.arange(14) // 2
    tests = [
        frozenset(groups[t]) for _, t in of.LeavePOut(3, sample).split(blank(14), None, groups)
    ]
    assert len(tests) == len(set(tests)) == count
    assert {len(test) for test in tests} == {3}


@pytest.mark.parametrize(
    "plan",
    [
        of.KFold(2, stratify=False),
        of.KFold(3, repeats=2, stratify=False),
        of.Holdout(2, repeats=2, stratify=False),
        of.LeaveOneOut(),
        of.LeavePOut(2),
        of.Splits([([0, 1], [2]), ([1, 2, 3], [0, 4])], weights=[3, 1]),
    ],
    ids=repr,
)
def test_the_expectation_is_the_weighted_risk_at_each_training_size(plan):
    """For Bernoulli(p) rows, the mean of k of them has the risk p (1 - p) (1 + 1 / k)."""
    p, X = 0.3, numbered(5)[0]
    expectation = sum(
        p ** sum(y) * (1 - p) ** (5 - sum(y)) * of.evaluate(Spy(), X, y, cv=plan).estimate
        for y in product([0.0, 1.0], repeat=5)
    )
    train, test = np.array([(len(train), len(test)) for train, test in plan.split(X)]).T
    weights = plan.weights if isinstance(plan, of.Splits) else test
    assert expectation == pytest.approx(np.average(p * (1 - p) * (1 + 1 / train), weights=weights))


def test_the_bootstrap_expectation_counts_the_copies():
    p, X, plan = 0.3, numbered(5)[0], of.Bootstrap(6)
    expectation = sum(
        p ** sum(y) * (1 - p) ** (5 - sum(y)) * of.evaluate(Spy(), X, y, cv=plan).estimate
        for y in product([0.0, 1.0], repeat=5)
    )
    risks, sizes = zip(
        *((1 + np.sum((np.bincount(train) / 5) ** 2), len(test)) for train, test in plan.split(X)),
        strict=True,
    )
    assert expectation == pytest.approx(p * (1 - p) * np.average(risks, weights=sizes))


@pytest.mark.parametrize(
    "cv",
    [
        model_selection.KFold(4),
        model_selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        model_selection.ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0),
        model_selection.TimeSeriesSplit(3, gap=2, max_train_size=30),
        model_selection.LeaveOneOut(),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_scikit_learn_splitters_and_their_pairs_are_obeyed(cv):
    X, y = regression_data(50)
    expected = pytest.approx(refit_estimate(Ridge(), X, y, cv.split(X)))
    assert of.evaluate(Ridge(), X, y, cv=cv).estimate == expected
    assert of.evaluate(Ridge(), X, y, cv=cv.split(X)).estimate == expected


@quick
@given(*[st.integers(1, 5)] * 3, st.none() | st.integers(1, 6), st.integers(0, 2))
def test_rolling_origin_equals_its_definition(initial, horizon, step, window, gap):
    time = np.random.default_rng(0).permutation(np.repeat(np.arange(15), 2))
    plan = of.RollingOrigin(initial, horizon, step, window, gap)
    expected = [
        (
            np.flatnonzero((time < origin) & (time >= origin - (window or 99))).tolist(),
            np.flatnonzero((time >= origin + gap) & (time < origin + gap + horizon)).tolist(),
        )
        for origin in range(initial, 16 - gap - horizon, step)
    ]
    splits = plan.split(blank(30), time=time**2 / 7)
    assert [(train.tolist(), sorted(test)) for train, test in splits] == expected


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_months_follow_the_local_calendar(zone):
    time = pd.date_range("2021-01-01", "2021-06-30 23:00", freq="h", tz=zone)
    plan = of.RollingOrigin("2 months", "1M", window=pd.DateOffset(months=1))
    months = [
        (set(time[train].month), set(time[test].month))
        for train, test in plan.split(blank(len(time)), time=time)
    ]
    assert months == [({month - 1}, {month}) for month in (3, 4, 5, 6)]


def test_durations_on_irregular_dates_skip_empty_periods():
    days = [0, 1, 5, 9, 10, 11, 30, 31]
    time = [dt.date(2020, 1, 1) + dt.timedelta(day) for day in days]
    plan = of.RollingOrigin(dt.timedelta(7), "1 week", gap="3d")
    splits = [(train.tolist(), test.tolist()) for train, test in plan.split(blank(8), time=time)]
    assert splits == [([0, 1, 2], [4, 5]), ([0, 1, 2, 3, 4, 5], [6]), ([0, 1, 2, 3, 4, 5], [7])]


@pytest.mark.parametrize("lengths", [np.full(60, 3), np.arange(60) % 7])
def test_no_training_label_reaches_into_the_test_period_at_any_depth(lengths):
    X, y = numbered(60)
    table = pd.DataFrame(X, columns=["id", "x"]).assign(start=np.arange(60))
    ends = table["end"] = table.start + lengths
    Spy.reset()
    model, cv = of.Tuned(Spy(), {"shift": [0, 1]}), of.RollingOrigin(30, 10, end="end")
    of.evaluate(model, table, y, time="start", cv=cv)
    assert len(Spy.log) > 10
    for train, test in Spy.log:
        assert train.tolist() == np.flatnonzero(ends < test.min()).tolist()


def test_purged_folds_leave_out_overlaps_and_the_embargo():
    time = np.arange(30)
    train, test = list(of.PurgedKFold(3, end=time + 2, embargo=3).split(blank(30), time=time))[1]
    assert test.tolist() == list(range(10, 20))
    assert train.tolist() == [*range(8), *range(25, 30)]


@pytest.mark.parametrize("new_groups", [False, True])
def test_a_panel_goes_forward_and_says_what_it_did_with_groups(new_groups):
    (X, y), time, groups = numbered(120), np.arange(120) // 10, np.arange(120) % 10
    Spy.reset()
    cv = of.RollingOrigin(6, 3, new_groups=new_groups)
    result = of.evaluate(Spy(), X, y, time=time, groups=groups, cv=cv)
    assert ("held out too" if new_groups else "seen in training") in result.design
    for train, test in Spy.log:
        assert time[train].max() < time[test].min()
        assert set(groups[train]).isdisjoint(groups[test]) == new_groups
    assert result.by_horizon().rows.tolist() == [20, 20, 20]
    assert result.by_horizon().mse.mean() == pytest.approx(result.estimate)


def test_blocks_of_time_say_that_they_cut_groups():
    (X, y), time = numbered(60), np.arange(60)
    assert (
        "known groups"
        in of.evaluate(Spy(), X, y, time=time, groups=time % 6, cv=of.PurgedKFold()).target
    )
    assert "new groups" in of.evaluate(Spy(), X, y, groups=time % 6).target


@pytest.mark.parametrize("search", [of.Tuned, model_selection.GridSearchCV])
def test_a_search_inside_a_pipeline_keeps_the_outer_plans_rules(search):
    (X, y), days = numbered(80), pd.date_range("2020", periods=80)
    model = make_pipeline("passthrough", search(Spy(), {"shift": [0, 1]}))
    for plan, time in (
        (of.RollingOrigin(60, 10, end="3 days"), days),
        (of.RollingOrigin(60, 10, gap=3), None),
    ):
        Spy.reset()
        of.evaluate(model, X, y, time=time, cv=plan)
        assert len(Spy.log) > 10
        assert all(train.max() + 3 < test.min() for train, test in Spy.log)
