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
)
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import classification_data, regression_data
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import outfold as of

GRID = {"n_neighbors": [1, 4], "weights": ["uniform", "distance"]}


def model_for(classes, **params):
    return (KNeighborsClassifier if classes else KNeighborsRegressor)(**params)


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("name", [name for name in CASES if name != "weights"])
def test_awkward_data(name, classes):
    assert_matches_refit(model_for(classes), GRID, make_case(name, classes), "kfold", "neighbors")


@pytest.mark.parametrize("plan", PLANS)
def test_plans(plan):
    assert_matches_refit(model_for(0), GRID, make_case("plain"), plan, "neighbors")


@pytest.mark.parametrize("classes", [0, 3])
def test_nested_and_poisoned(classes):
    case, model = make_case("plain", classes, n=60), model_for(classes)
    assert_nested_matches_refit(model, GRID, case, "neighbors")
    assert_not_poisoned(of.Tuned(model, GRID), case, "kfold", "neighbors")
    assert_not_poisoned(model, case, "loo", "neighbors")


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_other_distances(metric, is_sparse):
    X, y = regression_data(60, 18)
    case = Case(sparse.csr_array(X * (X > 0)) if is_sparse else X, y)
    assert_matches_refit(model_for(0, metric=metric), GRID, case, "holdout", "neighbors")


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(
    seed=st.integers(0, 999),
    columns=st.sampled_from([2, 5, 17]),
    levels=st.integers(2, 4),
    change=st.sampled_from([np.asarray, np.float32, lambda X: X / 7 + 3, lambda X: X + 1e8]),
    metric=st.sampled_from(["mse", "error", "brier"]),
    power=st.sampled_from([1, 2, 2, 3]),
    cv=st.sampled_from([3, of.LeavePOut(1, sample=21), of.Bootstrap(2), of.KFold(2, repeats=3)]),
)
def test_ties_are_settled_as_by_the_estimator(seed, columns, levels, change, metric, power, cv):
    rng = np.random.default_rng(seed)
    X, y = change(rng.integers(levels, size=(40, columns))), rng.integers(3, size=40)
    grid = {"n_neighbors": [2, 5, 19], "weights": ["uniform", "distance"]}
    arguments = (model_for(metric != "mse", p=power), grid, X, y)
    fast, plain = (of.select(*arguments, cv=cv, metric=metric, engine=e) for e in ("auto", "refit"))
    assert fast.engine == "neighbors"
    np.testing.assert_allclose(fast.estimates, plain.estimates, rtol=1e-6)


def test_discrete_data_takes_at_most_one_fit_per_split():
    X, y = load_digits(return_X_y=True)
    grid = {"n_neighbors": [1, 2, 3, 8]}
    case = Case(X[:500] // 6, y[:500])
    # Which of two equally near rows scikit-learn takes depends on its number of threads.
    with threadpool_limits(1):
        result = assert_matches_refit(model_for(10), grid, case, "kfold", "neighbors")
    assert "real fits: 5\n" in result.explain() + "\n"


def test_where_nearly_all_rows_tie_the_search_is_given_up():
    rng = np.random.default_rng(0)
    arguments = (model_for(0), GRID, rng.integers(2, size=(100, 2)), rng.normal(size=100))
    fast, plain = (of.select(*arguments, cv=3, n_jobs=1, engine=e) for e in ("auto", "refit"))
    assert "could not vouch" in fast.explain()
    np.testing.assert_allclose(fast.estimates, plain.estimates)


def test_more_rows_than_one_tile():
    case = Case(*regression_data(8500, 16))
    plan = {"cv": of.Holdout(150)}
    assert_matches_refit(model_for(0), {"n_neighbors": [1, 70]}, case, plan, "neighbors")


def test_several_targets():
    X, y = regression_data()
    case = Case(X.round(), np.column_stack([y, X[:, 0]]))
    assert_matches_refit(model_for(0), GRID, case, "kfold", "neighbors")


def test_nested_groups_whose_neighbours_are_all_held_out():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(10), 15)
    X, y = 9 * rng.normal(size=(10, 3))[groups] + rng.normal(size=(150, 3)), rng.normal(size=150)
    tuned = of.Tuned(model_for(0), GRID)
    fast, plain = (
        of.evaluate(tuned, X, y, groups=groups, cv=5, engine=e) for e in ("auto", "refit")
    )
    assert (fast.engine, fast.chosen) == ("neighbors", plain.chosen)
    assert fast.estimate == pytest.approx(plain.estimate)


def test_behind_a_scaler():
    model = make_pipeline(StandardScaler(), model_for(2))
    grid = {"kneighborsclassifier__n_neighbors": [1, 2, 7]}
    assert_matches_refit(model, grid, Case(*classification_data()), "kfold", "pipeline+neighbors")


def test_what_a_refit_rejects_is_an_error():
    X, y = regression_data(20)
    with pytest.raises(of.OutfoldError, match="n_neighbors=19"):
        of.select(model_for(0), {"n_neighbors": [1, 19]}, X, y)
    X[3, 0] = np.nan
    with pytest.raises(of.OutfoldError, match="NaN"):
        of.select(model_for(0), GRID, X, y)
