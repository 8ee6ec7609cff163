import warnings

import numpy as np
import pytest
from contract import (
    CASES,
    PLANS,
    Case,
    assert_matches_refit,
    assert_nested_matches_refit,
    assert_not_poisoned,
    make_case,
    splits_of,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import refit_estimates, regression_data
from scipy import sparse
from sklearn.linear_model import ElasticNet, Lasso, lars_path
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import outfold as of
from outfold.engines.lasso.homotopy import trace
from outfold.engines.lasso.problem import GramProblem

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

TIGHT = {"tol": 1e-11, "max_iter": 100_000}
ALPHAS = [0.3, 5.0, 0.02, 1.0, 0.1]


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def grid_for(model, alphas=ALPHAS):
    return {f"{model.steps[-1][0]}__alpha" if hasattr(model, "steps") else "alpha": alphas}


def very_wide(name="plain", n=30, p=400):
    case = make_case(name, n=n, p=p)
    X = np.asarray(case.X, dtype=float)
    signal = X[:, 1:4] - X[:, 1:4].mean(axis=0)
    y = 3 * signal.sum(axis=1) / signal.std() + np.random.default_rng(1).normal(size=n)
    return Case(case.X, y, case.weights, case.rtol)


def assert_same_as_loop(model, grid, X, y, rtol):
    splits = splits_of(model, Case(X, y), "kfold")
    selection = of.select(model, grid, X, y, cv=of.KFold(5))
    expected = refit_estimates(model, grid, X, y, splits)
    np.testing.assert_allclose(selection.estimates, expected, rtol=rtol)
    assert "it met" not in selection.explain()
    return selection


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("model", [Lasso(**TIGHT), scaled(ElasticNet(**TIGHT))])
def test_awkward_data(name, model):
    assert_matches_refit(model, grid_for(model), make_case(name), "kfold", "lasso", 1e-5)


@pytest.mark.parametrize("name", ["offset", "constant", "one-row category", "weights"])
@pytest.mark.parametrize("model", [scaled(Lasso(**TIGHT)), ElasticNet(**TIGHT)])
def test_awkward_wide_data(name, model):
    grid = grid_for(model, [4, 2, 1, 0.5, 0.3])
    assert_matches_refit(model, grid, very_wide(name), {"cv": of.KFold(3)}, "lasso", 1e-5)


def test_wide_float32():
    grid = {"alpha": [4, 2, 1, 0.5, 0.3]}
    assert_matches_refit(Lasso(tol=1e-6), grid, very_wide("float32"), "kfold", "lasso", 1e-3)


@pytest.mark.parametrize("plan", PLANS)
def test_every_plan(plan):
    model = scaled(Lasso(**TIGHT))
    grid = grid_for(model, ALPHAS[:4])
    assert_matches_refit(model, grid, make_case("weights", n=30), plan, "lasso", 1e-6)


@pytest.mark.parametrize("plan", ["bootstrap", "sliding", "listed"])
def test_plans_on_wide_data(plan):
    grid = {"alpha": [4, 2, 1, 0.7, 0.5]}
    assert_matches_refit(Lasso(**TIGHT), grid, very_wide(), plan, "lasso", 1e-5)


@pytest.mark.parametrize("case", [make_case("plain"), very_wide()])
@pytest.mark.parametrize("change", [{"positive": True}, {"fit_intercept": False}])
def test_options_and_a_grid_of_ratios(case, change):
    grid = {"alpha": [2, 1, 0.3], "l1_ratio": [0.4, 1]}
    model = ElasticNet(**TIGHT, **change)
    assert_matches_refit(model, grid, case, {"cv": of.KFold(3)}, "lasso", 1e-5)


def test_row_wise_steps_and_working_sets_on_a_gram_matrix():
    model = make_pipeline(PolynomialFeatures(2), StandardScaler(), Lasso(**TIGHT))
    case = make_case("plain", n=600, p=22)
    grid = grid_for(model, [1, 0.3, 0.05, 0.04])
    assert_matches_refit(model, grid, case, {"cv": of.KFold(2)}, "lasso", 1e-6)


@pytest.mark.parametrize("case", [make_case("weights"), very_wide()])
def test_nested(case):
    assert_nested_matches_refit(Lasso(**TIGHT), {"alpha": [3, 2, 1, 0.5, 0.3]}, case, "lasso", 1e-5)


@pytest.mark.parametrize("case", [make_case("plain"), very_wide()])
def test_held_out_targets_do_not_reach_the_fit(case):
    model = of.Tuned(Lasso(**TIGHT), {"alpha": [300, 200, 100, 3, 1]})
    assert_not_poisoned(model, case, "kfold", "lasso", 1e-6)


@pytest.mark.parametrize("case", [make_case("collinear"), very_wide()])
def test_fits_that_stop_at_max_iter_are_refitted(case):
    grid = {"alpha": np.geomspace(0.1, 0.001, 5)}
    selection = assert_same_as_loop(Lasso(max_iter=2), grid, case.X, case.y, 1e-10)
    assert selection.engine == "refit"


def test_large_fits_that_stop_at_max_iter_are_replayed_and_reported():
    X, y = regression_data(10_000, 50)
    X += 3 * X[:, :1]
    selection = assert_same_as_loop(Lasso(max_iter=5), {"alpha": [0.1, 0.01, 0.001]}, X, y, 1e-9)
    assert selection.engine == "lasso"
    assert "fit-warning" in [finding.code for finding in selection.findings]


def test_a_tiny_alpha_gives_the_model_that_the_estimator_stops_at():
    case = very_wide()
    grid = {"alpha": [3, 2, 1, 0.5, 1e-7]}
    assert assert_same_as_loop(Lasso(), grid, case.X, case.y, 2e-3).engine == "lasso"


@pytest.mark.parametrize("p", [6, 400])
def test_columns_that_differ_only_on_a_held_out_row(p):
    case = very_wide(p=p)
    X = np.column_stack([case.X, case.X[:, 1] + 5 * (np.arange(30) == 4)])
    assert_same_as_loop(Lasso(**TIGHT), {"alpha": [3, 2, 1, 0.5, 0.3]}, X, case.y, 1e-6)


@pytest.mark.parametrize("p", [4, 400])
def test_a_constant_target(p):
    X = regression_data(30, p)[0]
    selection = of.select(Lasso(), {"alpha": ALPHAS}, X, np.full(30, 2.0), cv=3)
    np.testing.assert_allclose(selection.estimates, 0, atol=1e-20)


@pytest.mark.parametrize("p", [4, 400])
def test_nan_in_a_row_that_is_only_tested_is_an_error(p):
    X, y = regression_data(30, p)
    X[29, 2] = np.nan
    with pytest.raises(of.OutfoldError, match="NaN"):
        of.select(Lasso(), {"alpha": [90, 80, 70, 60, 50]}, X, y, cv=[(range(25), range(25, 30))])


@pytest.mark.parametrize(
    ("model", "form"),
    [(Lasso(selection="random"), np.asarray), (Lasso(0), np.asarray), (Lasso(), sparse.csr_array)],
)
def test_declines(model, form):
    X, y = regression_data()
    with warnings.catch_warnings(action="ignore"):
        assert "lasso declined" in of.evaluate(model, form(X), y).explain()


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(3, 30), st.integers(1, 40), st.floats(0, 3), st.integers(0, 99))
def test_the_homotopy_follows_least_angle_regression(n, p, shared, seed):
    X, y = regression_data(n, p, seed)
    X += shared * np.random.default_rng(seed + 1).normal(size=(n, 1))
    knots, _, path = lars_path(X, y, method="lasso")
    alphas = knots[0] * np.geomspace(1.2, 1e-3, 9)
    expected = np.array([np.interp(alphas, knots[::-1], column[::-1]) for column in path]).T
    problem = GramProblem(X.T @ X / n, y @ X / n, y @ y / n)
    first = trace(problem, alphas[:5], np.zeros(p), positive=False)
    resumed = trace(problem, alphas[5:], first[-1], positive=False)
    np.testing.assert_allclose(np.vstack([first, resumed]), expected, atol=1e-6)
