from dataclasses import replace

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
    refit_predictions,
    splits_of,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

import outfold as of

GRID = {"C": [0.3, 1, 10]}


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("name", CASES)
def test_awkward_data(name, classes):
    engine = {"offset": "refit", "weights": "refit", "outlier": None}.get(name, "svm")
    model = SVC() if classes else SVR()
    assert_matches_refit(model, GRID, make_case(name, classes), "kfold", engine)


@pytest.mark.parametrize("model", [SVR(), SVC(class_weight="balanced")], ids=str)
def test_positive_weights(model):
    case = make_case("weights", 3 * isinstance(model, SVC))
    assert_matches_refit(model, GRID, replace(case, weights=case.weights + 0.1), "kfold", "svm")


@pytest.mark.parametrize("plan", PLANS)
def test_plans(plan):
    grid = {**GRID, "gamma": ["auto", 0.05]}
    assert_matches_refit(SVR(), grid, make_case("plain"), plan, "svm")


@pytest.mark.parametrize("classes", [0, 3])
def test_nested_and_poisoned(classes):
    case, model = make_case("plain", classes, n=60), SVC() if classes else SVR()
    assert_nested_matches_refit(model, GRID, case, "svm")
    assert_not_poisoned(of.Tuned(model, GRID), case, "kfold", "svm")


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize(
    "model", [SVC(kernel="linear"), SVC(class_weight="balanced"), NuSVC(nu=0.3)], ids=str
)
def test_one_model_on_many_features(model, kind):
    case = make_case("plain", 3, n=200, p=120)
    case = replace(case, X=kind(case.X * (case.X > 0.5)))
    result = of.evaluate(model, case.X, case.y, cv=4)
    assert result.engine == "svm", result.explain()
    splits = splits_of(model, case, {"cv": 4})
    expected = refit_predictions(model, case, splits, "decision_function")
    np.testing.assert_allclose(result.table.outputs.scores[0], expected, atol=1e-9)


def test_as_the_last_step_of_a_pipeline():
    model, grid = make_pipeline(StandardScaler(), NuSVR()), {"nusvr__C": GRID["C"]}
    assert_matches_refit(model, grid, make_case("scales"), "kfold", "pipeline+svm")


@pytest.mark.parametrize(
    ("model", "reason"),
    [(SVR(), "do not repay"), (SVR(kernel="poly"), "RBF and linear")],
)
def test_what_is_refitted(model, reason):
    case = make_case("plain")
    result = of.evaluate(model, case.X, case.y)
    assert result.engine == "refit" and reason in result.explain()


def test_duplicate_sparse_entries_are_left_to_libsvm():
    words = np.random.default_rng(0).integers(40, size=(60, 30))
    X = sparse.csr_matrix((np.ones(words.size), words.ravel(), np.arange(61) * 30), (60, 40))
    case = Case(X, (words < 5).sum(axis=1) + 0.5)
    assert_matches_refit(SVR(), GRID, case, "kfold", "refit")


@pytest.mark.filterwarnings("always")
def test_a_huge_penalty_stops_at_max_iter_and_each_fit_is_counted():
    case = make_case("plain", 2, n=1000, p=2)
    result = of.select(SVC(max_iter=20), {"C": [1e9, 1e10, 1e11]}, case.X, case.y, cv=3)
    assert result.engine == "svm"
    assert any("9 fits gave" in finding.message for finding in result.findings)


def test_a_candidate_that_fails_is_named():
    case = make_case("plain", 3)
    with pytest.raises(of.FitError, match=r"nu=0\.99.*infeasible"):
        of.select(NuSVC(), {"nu": [0.1, 0.2, 0.99]}, case.X, case.y, cv=3)


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(
    seed=st.integers(0, 999),
    columns=st.sampled_from([1, 3, 100]),
    levels=st.sampled_from([2, 5, 1000]),
    kernel=st.sampled_from(["rbf", "linear"]),
    kind=st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array]),
)
def test_copies_and_ties_lead_the_solver_the_same_way(seed, columns, levels, kernel, kind):
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(140, columns))[rng.integers(140, size=200)] / (0.7 * levels)
    case = Case(kind(X), X[:, 0] + rng.integers(3, size=200))
    engine = "svm" if kernel == "rbf" or columns == 100 else None
    assert_matches_refit(SVR(kernel=kernel), {"C": [0.1, 0.3, 1]}, case, "holdout", engine)
