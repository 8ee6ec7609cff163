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
from sklearn.datasets import load_digits
from sklearn.naive_bayes import BernoulliNB, ComplementNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import outfold as of

COUNTING = [
    MultinomialNB(),
    MultinomialNB(fit_prior=False),
    ComplementNB(),
    ComplementNB(norm=True),
    BernoulliNB(binarize=0.5),
]
MODELS = [GaussianNB(), *COUNTING]


def grid_for(model):
    return {"alpha": [0.01, 1]} if hasattr(model, "alpha") else {"var_smoothing": [0.1, 1e-9]}


def case_for(model, name="plain", **options):
    case = make_case(name, 3, **options)
    return case if isinstance(model, GaussianNB) else replace(case, X=abs(case.X))


def assert_same_scores(model, case, cv, atol=1e-8):
    result = of.evaluate(model, case.X, case.y, cv=cv, sample_weight=case.weights)
    assert "it met" not in result.explain()
    splits = splits_of(model, case, {"cv": cv})
    expected = refit_predictions(model, case, splits, "predict_proba")
    np.testing.assert_allclose(result.table.outputs.scores[0], expected, atol=atol)
    predicted = result.table.layout.classes[result.table.outputs.predicted[0]]
    assert np.array_equal(predicted, refit_predictions(model, case, splits))
    return result


@pytest.mark.parametrize("model", [GaussianNB(), MultinomialNB()], ids=str)
@pytest.mark.parametrize("name", CASES)
def test_awkward_data(name, model):
    is_tied = name == "offset" and isinstance(model, MultinomialNB)
    case = case_for(model, name)
    assert_matches_refit(model, grid_for(model), case, "kfold", None if is_tied else "bayes")


@pytest.mark.parametrize("model", [GaussianNB(), BernoulliNB(binarize=0.5)], ids=str)
@pytest.mark.parametrize("plan", PLANS)
def test_plans(plan, model):
    assert_matches_refit(model, grid_for(model), case_for(model), plan, "bayes")


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("cv", [4, of.LeaveOneOut()], ids=str)
def test_probabilities_with_weights(model, cv):
    assert assert_same_scores(model, case_for(model, "weights"), cv).engine == "bayes"


@pytest.mark.parametrize("model", [GaussianNB(), MultinomialNB()], ids=str)
def test_nested_and_poisoned(model):
    case, grid = case_for(model, n=60), grid_for(model)
    assert_nested_matches_refit(model, grid, case, "bayes")
    assert_not_poisoned(of.Tuned(model, grid), case, "kfold", "bayes")
    assert_not_poisoned(model, case, "loo", "bayes")


@pytest.mark.parametrize("model", COUNTING, ids=str)
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix])
def test_sparse_counts_with_empty_rows(model, kind):
    rng, y = np.random.default_rng(0), np.arange(240) % 3
    counts = rng.poisson(rng.gamma(1, 1, (3, 40))[y]) * (np.arange(240) % 11 > 0)[:, None]
    result = assert_same_scores(model, Case(kind(counts), y), 4)
    assert "real fits: 0" in result.explain()


def test_pixels_that_are_constant_in_a_class():
    X, y = load_digits(return_X_y=True)
    assert "real fits: 0" in assert_same_scores(GaussianNB(), Case(X, y), 5, 1e-6).explain()
    assert_same_scores(GaussianNB(), Case(X[:100], y[:100]), of.LeaveOneOut(), 1e-6)


def test_more_rows_than_one_chunk():
    case = make_case("plain", 3, n=30_000, p=12)
    assert assert_same_scores(GaussianNB(), case, 2).engine == "bayes"


def test_as_the_last_step_of_a_pipeline():
    model = make_pipeline(MinMaxScaler(clip=True), MultinomialNB())
    grid = {"multinomialnb__alpha": [0.1, 5]}
    assert_matches_refit(model, grid, make_case("plain", 3), "kfold", "pipeline+bayes")


@pytest.mark.parametrize("model", [GaussianNB(), MultinomialNB(), BernoulliNB()], ids=str)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_the_model_refuses_fail_as_in_a_fit(model, bad):
    case = case_for(model)
    case.X[3, 1] = bad
    with pytest.raises(of.OutfoldError, match=r"NaN|missing|infinit"):
        of.evaluate(model, case.X, case.y)


@pytest.mark.parametrize(
    ("model", "reason"),
    [(GaussianNB(priors=[0.2, 0.3, 0.5]), "priors"), (MultinomialNB(alpha=np.ones(4)), "alpha")],
)
def test_settings_that_are_refitted(model, reason):
    case = case_for(model)
    result = of.evaluate(model, case.X, case.y)
    assert result.engine == "refit" and reason in result.explain()


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    seed=st.integers(0, 999),
    model=st.sampled_from([*MODELS, BernoulliNB(binarize=None), MultinomialNB(alpha=1e-9)]),
    columns=st.integers(1, 6),
    scale=st.sampled_from([1, 0.1]),
    weighted=st.booleans(),
    cv=st.sampled_from([3, of.LeaveOneOut(), of.LeavePOut(3, sample=6)]),
)
def test_ties_are_settled_as_by_the_estimator(seed, model, columns, scale, weighted, cv):
    rng = np.random.default_rng(seed)
    X, y = scale * rng.integers(2, size=(36, columns)), rng.permutation(36) % 3
    if getattr(model, "norm", False) and columns == 1:
        return
    assert_same_scores(
        model, Case(X, y, rng.integers(1, 4, 36) / 10 if weighted else None), cv, 1e-6
    )
