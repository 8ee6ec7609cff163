"""Published values, the cases where the textbook shortcuts fail, and each route at its own size."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from contract import (
    Case,
    assert_matches_refit,
    assert_not_poisoned,
    make_case,
    plan_options,
    refit_predictions,
    splits_of,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import reference_file, regression_data
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

import outfold as of

LOO = of.LeaveOneOut()
MANY = np.logspace(-2, 3, 10)
SCALED = make_pipeline(StandardScaler(), Ridge())


def codes(result):
    return {finding.code for finding in result.findings}


def assert_no_fits(result):
    assert "real fits: 0" in result.explain(), result.explain()


def test_auto_by_leave_one_out():
    table = pd.read_csv(reference_file("Auto.csv"), na_values="?").dropna()
    X, y = table[["horsepower"]], table["mpg"]
    assert of.evaluate(LinearRegression(), X, y, cv=LOO).estimate == pytest.approx(
        24.231513517929, 1e-12
    )
    model = make_pipeline(PolynomialFeatures(), LinearRegression())
    centred = (X - 138) / 92
    result = of.select(model, {"polynomialfeatures__degree": range(1, 11)}, centred, y, cv=LOO)
    published = (
        "24.23151 19.24821 19.33498 19.42443 19.03321 18.97864 18.83305 18.96115 19.06863 19.49093"
    )
    np.testing.assert_allclose(result.estimates, np.array(published.split(), float), atol=6e-6)
    assert result.engine == "ridge" and "rank-dropped" not in codes(result)
    assert_no_fits(result)


def test_pigweights_by_leave_one_pig_out():
    table = pd.read_csv(reference_file("pigweights.csv"))[["pigid", "weeknumber", "weight"]]
    result = of.evaluate(LinearRegression(), table, "weight", groups="pigid", cv=LOO)
    assert (result.engine, round(result.estimate, 3)) == ("ridge", 19.973)


def test_prostate_test_error():
    table = pd.read_csv(reference_file("prostate.data"), sep=r"\s+", index_col=0)
    is_train = table.pop("train") == "T"
    split = np.flatnonzero(is_train), np.flatnonzero(~is_train)
    result = of.evaluate(LinearRegression(), table, "lpsa", cv=[split])
    assert (result.engine, round(result.estimate, 3)) == ("ridge", 0.521)
    assert round(result.predictions["loss"].sem(), 3) == 0.179


def test_parkinsons_by_subject_behind_a_scaler():
    table = pd.read_csv(reference_file("parkinsons_updrs.data")).drop(columns="motor_UPDRS")[::3]
    groups, y = table.pop("subject#").to_numpy(), table.pop("total_UPDRS").to_numpy()
    plan = {"cv": LOO, "groups": groups}
    grid = {"ridge__alpha": [0.01, 1000]}
    assert_no_fits(assert_matches_refit(SCALED, grid, Case(table.to_numpy(), y), plan, "ridge"))


@pytest.mark.parametrize("model", [Ridge(), SCALED, LinearRegression()])
def test_a_one_row_category_among_huge_features(model):
    case = make_case("one-row category")
    assert_no_fits(assert_matches_refit(model, {}, Case(case.X * 1e7, case.y), "loo", "ridge"))


@pytest.mark.parametrize("plan", ["kfold", "loo", "leave-group-out", "sliding"])
def test_an_extreme_value_costs_the_other_splits_no_digits(plan):
    X, y = regression_data(40)
    X[3, 0], y[9] = 1e9, 1e9
    case = Case(X, y)
    splits = splits_of(Ridge(), case, plan)
    ours = of.evaluate(SCALED, X, y, **plan_options(plan, 40))
    expected = refit_predictions(SCALED, case, splits)
    np.testing.assert_allclose(ours.table.outputs.predicted[0], expected, rtol=1e-7)
    assert ours.engine == "ridge"


@pytest.mark.parametrize("plan", ["kfold", "loo", "expanding"])
def test_dropped_rank_is_matched_and_reported(plan):
    x = np.linspace(50, 230, 60)[:, None]
    case = Case(x, np.sin(x[:, 0] / 30))
    model = make_pipeline(PolynomialFeatures(6), LinearRegression())
    result = assert_matches_refit(model, {}, case, plan, "ridge")
    assert "rank-dropped" in codes(result)
    assert_no_fits(result)


@pytest.mark.parametrize("name", ["plain", "weights", "offset", "collinear", "one-row category"])
@pytest.mark.parametrize("model", [Ridge(), make_pipeline(StandardScaler(), LinearRegression())])
@pytest.mark.parametrize("ahead", [{}, {"horizon": 4, "step": 2, "gap": 3}])
def test_long_expanding_windows(name, model, ahead):
    case = make_case(name, n=90)
    plan = {"cv": of.RollingOrigin(8, **ahead), "time": np.arange(90)}
    assert_no_fits(assert_matches_refit(model, {}, case, plan, "ridge"))


def test_later_targets_change_no_forecast():
    plan = {"cv": of.RollingOrigin(20, horizon=3, step=1), "time": np.arange(90)}
    assert_not_poisoned(Ridge(), make_case("plain", n=90), plan, "ridge")


def test_sliding_windows_follow_a_drifting_series():
    X, y = regression_data(300, 2)
    X[:, 0] = np.arange(300.0) ** 3
    plan = {"cv": of.RollingOrigin(12, window=12, step=5), "time": np.arange(300)}
    assert_no_fits(assert_matches_refit(SCALED, {}, Case(X, y), plan, "ridge"))


@pytest.mark.parametrize("name", ["weights", "scales", "collinear", "wide"])
@pytest.mark.parametrize("plan", ["kfold", "leave-2-out", "bootstrap"])
def test_many_penalties_and_several_targets(name, plan):
    case = make_case(name, n=60)
    case = Case(case.X, np.column_stack([case.y, case.X[:, 0] ** 2]), case.weights)
    assert_no_fits(assert_matches_refit(Ridge(), {"alpha": MANY}, case, plan, "ridge"))


@pytest.mark.parametrize("model", [Ridge(), Ridge(fit_intercept=False), LinearRegression()])
def test_many_small_groups(model):
    groups = np.random.default_rng(0).integers(60, size=140)
    plan = {"cv": LOO, "groups": groups}
    grid = {"alpha": [0.1, 1, 10, 100]} if model.fit_intercept and hasattr(model, "alpha") else {}
    assert_no_fits(
        assert_matches_refit(model, grid, make_case("weights", n=140, p=30), plan, "ridge")
    )


def test_a_perfect_fit_has_no_negative_error():
    X, y = regression_data(400, noise=1e-7)
    assert_matches_refit(Ridge(), {"alpha": [1e-9, 1e-6]}, Case(X, y), "kfold", "ridge", 1e-6)


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3, 2: 0.5}])
@pytest.mark.parametrize("name", ["weights", "wide"])
@pytest.mark.parametrize("steps", [(), (StandardScaler(),)])
def test_class_scores_with_a_class_that_a_training_set_lacks(class_weight, name, steps):
    case = make_case(name, classes=3)
    case.y[0] = 3
    model = make_pipeline(*steps, RidgeClassifier(class_weight=class_weight))
    plan = {"cv": of.KFold(4, stratify=False)}
    result = of.evaluate(model, case.X, case.y, sample_weight=case.weights, **plan)
    refit = of.evaluate(model, case.X, case.y, sample_weight=case.weights, engine="refit", **plan)
    assert result.engine == "ridge"
    np.testing.assert_allclose(result.table.outputs.scores, refit.table.outputs.scores, atol=1e-9)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear", "precomputed"])
@pytest.mark.parametrize("plan", ["kfold", "leave-2-out", "leave-group-out"])
def test_one_decomposition_of_a_kernel(kernel, plan):
    X, y = regression_data(40)
    X, weights = X @ X.T if kernel == "precomputed" else X, np.linspace(0.5, 2, 40)
    options = {**plan_options(plan, 40), "sample_weight": weights}
    ours, refit = (
        of.select(KernelRidge(kernel=kernel), {"alpha": MANY}, X, y, engine=engine, **options)
        for engine in ("auto", "refit")
    )
    assert ours.engine == "kernel"
    assert_no_fits(ours)
    np.testing.assert_allclose(ours.estimates, refit.estimates, rtol=1e-8)


@pytest.mark.parametrize(
    ("model", "convert", "reason"),
    [
        (Ridge(positive=True), np.asarray, "no closed form"),
        (Ridge(solver="lsqr"), np.asarray, "stops short"),
        (Ridge(), sparse.csr_array, "one solve anyway"),
        (Ridge(solver="lsqr"), sparse.csr_array, "the default solver"),
        (LinearRegression(), sparse.csr_array, "the default solver"),
        (KernelRidge(100, kernel="sigmoid"), np.asarray, "positive semidefinite"),
    ],
)
def test_declines_with_a_reason(model, convert, reason):
    X, y = regression_data()
    result = of.evaluate(model, convert(X), y, cv=3)
    assert result.engine == "refit" and reason in result.explain()


@pytest.mark.parametrize("model", [Ridge(), SCALED, LinearRegression(), KernelRidge()])
@pytest.mark.parametrize("cv", [5, LOO])
def test_a_missing_feature_fails_as_a_refit_does(model, cv):
    X, y = regression_data(30)
    X[4, 1] = np.nan
    with pytest.raises(of.OutfoldError, match="NaN"):
        of.evaluate(model, X, y, cv=cv)


@pytest.mark.parametrize("cv", [5, LOO, of.RollingOrigin(1000, horizon=5)])
def test_a_memory_map_is_never_copied(tmp_path, cv):
    X, y = regression_data(30_000, 150)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    result = of.evaluate(Ridge(), mapped, y, cv=cv)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.engine == "ridge" and peak < X.nbytes * 0.7


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    n=st.integers(16, 30),
    p=st.integers(1, 35),
    alpha=st.floats(1e-2, 1e4),
    scaled=st.booleans(),
    plan=st.sampled_from(["kfold", "loo", "leave-2-out", "sliding", "bootstrap"]),
    seed=st.integers(0, 100),
)
def test_any_shape_equals_refitting(n, p, alpha, scaled, plan, seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(3, size=(n, p)) * rng.lognormal(size=p) + 10 * rng.normal(size=p)
    model = make_pipeline(StandardScaler(with_std=scaled), Ridge(alpha))
    case = Case(X, rng.normal(size=n), rng.exponential(size=n))
    assert_matches_refit(model, {}, case, plan, "ridge")


@pytest.mark.parametrize("cv", [5, LOO])
def test_threads_change_no_result_and_are_given_back(cv):
    X, y = regression_data(12_000, 60)
    estimates = []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            estimates.append(of.select(Ridge(), {"alpha": MANY}, X, y, cv=cv).estimates)
            pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
            assert {pool["num_threads"] for pool in pools} == {threads}
    np.testing.assert_allclose(*estimates, rtol=1e-12)
