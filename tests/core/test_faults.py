"""Inputs that mislead other tools, and the right result for each."""

import numpy as np
import pandas as pd
import pytest
from oracle import classification_data, refit_estimate, regression_data
from sklearn import model_selection
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import f1_score, r2_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from spies import Constant, Spy, numbered

import outfold as of

NEAREST = KNeighborsClassifier(1)


def codes(result):
    return {finding.code for finding in result.findings}


def clustered(jitter=1e-3, seed=0, columns=4):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(30), 5)
    X = rng.normal(size=(30, columns))[groups] + jitter * rng.normal(size=(150, columns))
    return X, rng.integers(2, size=30)[groups], groups


class TestStructureReachesEverySplit:
    def test_a_number_of_folds_keeps_groups_whole(self):
        X, y, groups = clustered()
        assert of.evaluate(NEAREST, X, y, cv=5).estimate == 0
        assert of.evaluate(NEAREST, X, y, cv=5, groups=groups).estimate > 0.3

    def test_a_splitter_that_cuts_a_group_is_refused(self):
        X, y, groups = clustered()
        cv = model_selection.KFold(5, shuffle=True)
        with pytest.raises(of.OutfoldError, match=r"cuts group 'p\d+'"):
            of.evaluate(NEAREST, X, y, cv=cv, groups=[f"p{group}" for group in groups])

    @pytest.mark.parametrize("columns", [1, 2, 4, 300])
    def test_copies_share_a_fold_unless_a_plan_is_named(self, columns):
        X, y, _ = clustered(jitter=0, columns=columns)
        default, named = of.evaluate(NEAREST, X, y), of.evaluate(NEAREST, X, y, cv=of.KFold(10))
        assert default.estimate > 0.25
        assert named.estimate == 0
        assert "duplicate-rows" in codes(default) & codes(named)

    @pytest.mark.parametrize("plan", [None, 3, of.KFold(4, 2), of.Holdout(), of.Bootstrap(4)])
    @pytest.mark.parametrize("inner", [None, 3, of.LeaveOneOut()])
    def test_no_group_crosses_a_split_at_any_depth(self, plan, inner):
        X, y = numbered(48)
        groups = np.random.default_rng(0).permutation(48) // 4
        Spy.reset()
        of.evaluate(of.Tuned(Spy(), {"shift": [0, 1]}, cv=inner), X, y, groups=groups, cv=plan)
        assert len(Spy.log) > 4
        assert not any(set(groups[train]) & set(groups[test]) for train, test in Spy.log)

    def test_a_tuned_step_of_a_pipeline_gets_the_groups(self):
        X, y = numbered(40)
        groups = np.arange(40) % 10
        Spy.reset()
        model = make_pipeline("passthrough", of.Tuned(Spy(), {"shift": [0, 1]}, cv=3))
        of.evaluate(model, X, y, groups=groups, cv=3)
        assert len(Spy.log) == 3 * (6 + 1)
        assert not any(set(groups[train]) & set(groups[test]) for train, test in Spy.log)

    @pytest.mark.parametrize("plan", [None, 3, of.RollingOrigin(12, 2, gap=1), of.Holdout()])
    def test_no_later_time_is_trained_on_at_any_depth(self, plan):
        X, y = numbered(140)
        time = np.random.default_rng(0).permutation(140) // 7
        Spy.reset()
        of.evaluate(of.Tuned(Spy(), {"shift": [0, 1]}), X, y, time=time, cv=plan)
        assert len(Spy.log) > 4
        assert all(time[train].max() < time[test].min() for train, test in Spy.log)

    def test_inner_folds_never_see_the_outer_test_rows(self):
        X, y = numbered(40)
        model = of.Tuned(Spy(), {"shift": np.linspace(-1, 1, 41)})
        cv = of.KFold(5, seed=0)
        _, test = next(cv.split(X))
        poisoned = y.copy()
        poisoned[test] += 100
        first, second = (of.evaluate(model, X, target, cv=cv) for target in (y, poisoned))
        assert first.chosen[0] == second.chosen[0]

    def test_copies_in_a_bootstrap_draw_share_an_inner_fold(self):
        X, y = numbered(30)
        Spy.reset()
        of.bootstrap_error(of.Tuned(Spy(), {"shift": [0, 1]}, cv=3), X, y, resamples=4)
        inner = [(train, test) for train, test in Spy.log if len(train) < 30]
        assert len(inner) == 5 * 6
        assert not any(set(train) & set(test) for train, test in inner)

    def test_a_shuffled_random_walk_is_ordered_by_its_dates(self):
        rng = np.random.default_rng(0)
        X, y = np.arange(200.0)[:, None], rng.normal(size=200).cumsum()
        dates, order = pd.date_range("2020-01-01", periods=200), rng.permutation(200)
        model = KNeighborsRegressor(1)
        shuffled = of.evaluate(model, X[order], y[order], time=dates[order])
        assert shuffled.estimate == pytest.approx(of.evaluate(model, X, y, time=dates).estimate)
        assert shuffled.estimate > 2 * of.evaluate(model, X, y).estimate

    @pytest.mark.parametrize("cv", [of.KFold(), of.LeaveOneOut(), model_selection.KFold()])
    def test_a_plan_that_trains_on_the_future_is_refused(self, cv):
        with pytest.raises(of.OutfoldError, match="time is declared"):
            of.evaluate(Ridge(), *regression_data(), time=np.arange(80), cv=cv)

    def test_test_rows_among_the_training_rows_are_refused(self):
        with pytest.raises(of.OutfoldError, match="tests on rows that it trains on: 3"):
            of.evaluate(Ridge(), *regression_data(), cv=[(range(20), [3, 30])])


class TestRowDataTravelsTogether:
    def test_weights_enter_the_fit_and_the_loss(self):
        X, y = regression_data(40, noise=0.5)
        weights = np.ones(40)
        X[:10], y[:10], weights[:10] = 1e3 * X[:10], y[:10] + 50, 0
        model, cv = make_pipeline(StandardScaler(), Ridge()), of.KFold(5, seed=0)
        result = of.evaluate(model, X, y, sample_weight=weights, cv=cv)
        assert result.estimate < 1
        assert result.estimate == pytest.approx(
            refit_estimate(model, X, y, cv.split(X), weights=weights)
        )

    def test_a_model_without_weights_is_refused(self):
        with pytest.raises(of.OutfoldError, match="KNeighborsRegressor takes no sample_weight"):
            of.evaluate(KNeighborsRegressor(), *regression_data(), sample_weight=np.ones(80))

    def test_indexes_that_disagree_are_refused(self):
        X, y = regression_data()
        with pytest.raises(of.OutfoldError, match="indexes of X and y disagree"):
            of.evaluate(Ridge(), pd.DataFrame(X).sort_values(0), pd.Series(y))

    def test_a_column_with_a_role_is_no_feature(self):
        X, y = regression_data()
        table = pd.DataFrame(X, columns=list("abcde")).assign(who=[f"p{i % 9}" for i in range(80)])
        by_name = of.evaluate(Ridge(), table, y, groups="who")
        assert by_name.estimate == pytest.approx(
            of.evaluate(Ridge(), X, y, groups=table.who).estimate
        )


class TestEachMetricDeclaresHowItAggregates:
    def test_leave_one_out_pools_rmse_and_r2(self):
        X, y = regression_data(30)
        said = model_selection.cross_val_predict(Ridge(), X, y, cv=model_selection.LeaveOneOut())
        result = of.evaluate(Ridge(), X, y, cv=of.LeaveOneOut(), metric=["rmse", "r2"])
        expected = {"rmse": np.sqrt(np.mean((y - said) ** 2)), "r2": r2_score(y, said)}
        assert result.estimates == pytest.approx(expected)

    def test_leave_one_out_pools_f1(self):
        X, y = classification_data(40)
        said = model_selection.cross_val_predict(NEAREST, X, y, cv=model_selection.LeaveOneOut())
        result = of.evaluate(NEAREST, X, y, cv=of.LeaveOneOut(), metric="f1")
        assert result.estimate == pytest.approx(f1_score(y, said))

    def test_leave_one_out_auc_names_a_sound_plan(self):
        X, y = classification_data(20)
        with pytest.raises(of.OutfoldError, match="KFold"):
            of.evaluate(DummyClassifier(), X, y, cv=of.LeaveOneOut(), metric="auc")
        assert (
            of.evaluate(DummyClassifier(), X, y, cv=of.LeavePOut(2), metric="auc").estimate == 0.5
        )

    def test_folds_weigh_by_size(self):
        y = np.array([0, 0, 0, 0, 0, 0, 7.0])
        result = of.evaluate(Constant(), numbered(7)[0], y, cv=of.KFold(5, shuffle=False))
        assert result.estimate == pytest.approx(7)

    def test_a_class_in_one_fold_only_is_named(self):
        X, y = classification_data()
        labels = np.array(["no", "yes", "rare"])[np.r_[2, y[1:]]]
        result = of.evaluate(LogisticRegression(), X, labels, metric="log_loss")
        assert np.isfinite(result.split_scores).all()
        (finding,) = (one for one in result.findings if one.code == "class-missing")
        assert "'rare'" in finding.message
        assert f"fold {result.predictions.split[0]}" in finding.message


class TestAFailureNeverWins:
    @pytest.mark.parametrize("on_error", ["raise", "skip"])
    def test_all_nan_is_an_error(self, on_error):
        with pytest.raises(of.OutfoldError, match="finite"):
            of.select(Constant(), {"value": [np.nan] * 2}, *numbered(20), on_error=on_error)

    def test_a_failure_is_named_and_skipping_is_listed(self):
        (X, y), cv = numbered(20), of.KFold(5, shuffle=False)
        grid = [{"value": [9.0]}, {"needs": [10]}]
        with pytest.raises(of.FitError, match="needs=10 failed in split 2"):
            of.select(Constant(), grid, X, y, cv=cv)
        skipped = of.select(Constant(), grid, X, y, cv=cv, on_error="skip")
        assert skipped.best_params == {"value": 9.0}
        assert np.isnan(skipped.estimates[1])
        assert "fits-failed" in codes(skipped)

    def test_ties_and_edges_are_findings(self):
        X, y = numbered(20)
        assert "tied-winner" in codes(of.select(Constant(), {"value": [-1, 1]}, X, y - y.mean()))
        assert "grid-edge" in codes(of.select(Constant(), {"value": [5, 6, 7]}, X, y))
        assert not codes(of.select(Constant(), {"value": [-5, 0.1, 7]}, X, y))


class TestThePlanIsWhatWasAskedFor:
    def test_no_fold_is_empty(self):
        groups = np.repeat(np.arange(5), [3, 5, 4, 5, 2])
        y = np.array([1, 0, 0, 0, 1])[groups]
        sizes = [len(test) for _, test in of.KFold(5).split(y[:, None], y, groups)]
        assert sorted(sizes) == [2, 3, 4, 5, 5]

    def test_rows_sorted_by_target_are_shuffled(self):
        X, y = regression_data(100)
        order = np.argsort(y)
        assert of.evaluate(KNeighborsRegressor(), X[order], y[order], metric="r2").estimate > 0.4

    def test_a_spent_generator_is_an_error(self):
        with pytest.raises(of.OutfoldError, match="no splits"):
            of.evaluate(Ridge(), *regression_data(), cv=iter([]))


class TestNoHiddenState:
    def test_an_unseeded_forest_is_reproducible_and_untouched(self):
        X, y = regression_data()
        forest = RandomForestRegressor(3).fit(X[:10], y[:10])
        before, state = forest.predict(X), np.random.get_state()[1].copy()
        one, two = (of.evaluate(forest, X, y, cv=3, n_jobs=jobs) for jobs in (1, 2))
        assert one.estimate == two.estimate != of.evaluate(forest, X, y, cv=3, seed=1).estimate
        assert forest.random_state is None
        assert np.array_equal(before, forest.predict(X))
        assert np.array_equal(state, np.random.get_state()[1])

    @pytest.mark.parametrize("rows", [50, 60_000])
    def test_a_later_change_to_x_is_never_silent(self, rows):
        X, y = regression_data(rows, 10)
        expected = LinearRegression().fit(X, y).coef_
        selection = of.select(LinearRegression(), {}, X, y, cv=2)
        X[3, 4], y[0] = 1e6, 1e6
        if rows == 50:
            assert selection.model.coef_ == pytest.approx(expected)
        else:
            with pytest.raises(of.OutfoldError, match="X was changed"):
                _ = selection.model


def test_leave_ten_out_of_a_hundred_is_refused_at_once():
    with pytest.raises(of.OutfoldError, match="17,310,309,456,440 splits.*sample="):
        of.evaluate(DummyRegressor(), *numbered(100), cv=of.LeavePOut(10))


def spoiled(values, position, value):
    values = np.array(values, dtype=object if isinstance(values[0], str) else float)
    values[position] = value
    return values


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": spoiled(np.ones(20), 3, np.nan)}, "y is missing or infinite in 1 row: 3"),
        ({"y": spoiled(np.ones(20), [4, 5], np.inf)}, "2 rows: 4, 5"),
        ({"y": ["a", "b", "a", float("nan")] * 5}, "y is missing"),
        ({"y": ["a", "b"] * 10}, "regressor"),
        ({"y": np.ones(19)}, "y has 19 values but X has 20 rows"),
        ({"y": None}, "y is None"),
        ({"groups": spoiled(["a", "b"] * 10, 7, None)}, "groups is missing in 1 row: 7"),
        ({"groups": "subject"}, "without column names"),
        ({"groups": np.arange(20) % 3, "cv": 5}, "5 groups, but the data has 3"),
        ({"time": ["yesterday"] * 20}, "no number, date"),
        ({"sample_weight": spoiled(np.ones(20), 2, -1)}, "negative in 1 row: 2"),
        ({"sample_weight": np.zeros(20)}, "Every sample_weight is 0"),
        ({"cv": 21}, "21 rows, but the data has 20"),
        ({"cv": 1}, "at least 2"),
        ({"cv": "loo"}, "cv is 'loo'"),
        ({"metric": "rsme"}, "Did you mean 'rmse'"),
        ({"metric": "auc"}, "no metric for regression"),
        ({"metric": lambda truth, said: 0.0}, "one loss per row"),
        ({"grid": {"shfit": [1]}}, "Did you mean 'shift'"),
        ({"grid": {"shift": 1}}, "in a list"),
        ({"grid": {"shift": []}}, "no values"),
        ({"rule": "2se"}, "Unknown rule"),
        ({"rule": "1se"}, "simpler="),
        ({"engine": "fast"}, "Unknown engine"),
        ({"group": "a"}, "Did you mean 'groups'"),
    ],
)
def test_bad_input_is_refused_before_the_first_fit(change, message):
    X, y = numbered(20)
    Spy.reset()
    with pytest.raises(of.OutfoldError, match=message):
        of.select(**{"model": Spy(), "grid": {"shift": [0, 1]}, "X": X, "y": y, **change})
    assert not Spy.fits
