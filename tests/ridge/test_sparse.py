from dataclasses import replace

import numpy as np
import pytest
from contract import (
    PLANS,
    assert_matches_refit,
    assert_nested_matches_refit,
    assert_not_poisoned,
    make_case,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge, RidgeClassifier

import outfold as of

GRID = {"alpha": [0.3, 3, 30]}
MODELS = {
    "ridge": (Ridge(), 0),
    "no intercept": (Ridge(fit_intercept=False), 0),
    "two classes": (RidgeClassifier(class_weight="balanced"), 2),
    "three classes": (RidgeClassifier(), 3),
}
CASES = ("plain", "wide", "weights", "collinear", "constant", "one-row category")


def sparse_case(name, classes=0, **options):
    case = make_case(name, classes, **options)
    return replace(case, X=sparse.csr_array(np.where(np.abs(case.X) > 0.05, case.X, 0)))


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("kind", MODELS)
def test_equals_refitting(kind, plan):
    model, classes = MODELS[kind]
    name = CASES[(PLANS.index(plan) + list(MODELS).index(kind)) % len(CASES)]
    model = clone(model).set_params(tol=1e-10)
    assert_matches_refit(model, GRID, sparse_case(name, classes, n=30), plan, "ridge", rtol=1e-7)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from(CASES), st.sampled_from([1e-1, 1e-2, 1e-4]))
def test_stops_where_the_estimator_stops(seed, name, tol):
    case = sparse_case(name, p=12, seed=seed)
    assert_matches_refit(Ridge(tol=tol), GRID, case, "kfold", "ridge", rtol=tol / 10)


@pytest.mark.parametrize("name", ["weights", "wide"])
@pytest.mark.parametrize("kind", ["ridge", "three classes"])
def test_nested_search_equals_refitting_and_is_not_poisoned(kind, name):
    model, classes = MODELS[kind]
    model, case = clone(model).set_params(tol=1e-10), sparse_case(name, classes)
    assert_nested_matches_refit(model, GRID, case, None, rtol=1e-7)
    assert "ridge:" in of.evaluate(of.Tuned(model, GRID), case.X, case.y, cv=5).explain()
    assert_not_poisoned(of.Tuned(model, GRID), case, "kfold", None)


def test_several_targets():
    case = sparse_case("plain")
    y = np.column_stack([case.y, 1e3 * case.y[::-1], np.ones(len(case.y))])
    ours, refit = (of.select(Ridge(), GRID, case.X, y, engine=name) for name in ("auto", "refit"))
    assert ours.engine == "ridge"
    np.testing.assert_allclose(ours.estimates, refit.estimates, rtol=1e-6)


def test_a_solve_cut_short_is_refitted():
    case = sparse_case("plain", p=12)
    ours, refit = (
        of.select(Ridge(max_iter=2), GRID, case.X, case.y, engine=name)
        for name in ("auto", "refit")
    )
    np.testing.assert_allclose(ours.estimates, refit.estimates, rtol=1e-12)


def test_a_missing_feature_fails_as_a_refit_does():
    case = sparse_case("plain")
    case.X.data[3] = np.nan
    with pytest.raises(of.OutfoldError, match="NaN"):
        of.select(Ridge(), GRID, case.X, case.y)
