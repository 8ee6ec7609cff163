import numpy as np
import pandas as pd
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
from oracle import classification_data, reference_file, refit_estimates, wrong
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outfold as of
from outfold.engines.logistic import solve

pytestmark = pytest.mark.filterwarnings("ignore")

CS = [1.0, 0.01, 30.0]


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def grid_for(model, Cs=CS):
    return {"logisticregression__C" if hasattr(model, "steps") else "C": Cs}


def log_loss(truth, chances):
    return -np.log(chances[np.arange(len(truth)), truth])


def assert_same_log_loss(model, case, engine="logistic", rtol=1e-6, Cs=CS, cv=None):
    """The probabilities are those of a plain loop over the same estimator."""
    plan, grid = {"cv": cv or of.KFold(4)}, grid_for(model, Cs)
    selection = of.select(
        model, grid, case.X, case.y, metric="log_loss", sample_weight=case.weights, **plan
    )
    splits, options = splits_of(model, case, plan), {"loss": log_loss, "weights": case.weights}
    expected = refit_estimates(
        model, grid, case.X, case.y, splits, method="predict_proba", **options
    )
    np.testing.assert_allclose(selection.estimates, expected, rtol=rtol)
    assert engine in (None, selection.engine), selection.explain()
    assert "it met" not in selection.explain(), selection.explain()
    return selection


@pytest.fixture
def optima(monkeypatch):
    """The members that the warm path answered."""
    answered, original = [], solve.at_optimum

    def spy(*arguments):
        fits = original(*arguments)
        answered.extend(np.unique(fits.members) if fits else ())
        return fits

    monkeypatch.setattr(solve, "at_optimum", spy)
    return answered


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("classes", [2, 3])
def test_awkward_data_behind_a_scaler(name, classes):
    case = make_case(name, classes, n=60)
    model = scaled(LogisticRegression())
    if name == "outlier":  # Its held-out probability is 0 or 1, which the metric clips.
        assert_matches_refit(model, grid_for(model), case, "kfold", "logistic")
    else:
        assert_same_log_loss(model, case, rtol=1e-3 if name == "float32" else 1e-5)


@pytest.mark.parametrize("name", CASES)
def test_awkward_data_as_it_is(name):
    engine = None if name in ("offset", "outlier", "scales") else "logistic"
    assert_matches_refit(LogisticRegression(), {"C": CS}, make_case(name, 2), "kfold", engine)


@pytest.mark.parametrize("plan", PLANS)
def test_every_plan(plan):
    model = scaled(LogisticRegression(class_weight="balanced"))
    grid = grid_for(model, [*CS, 0.1, 3] if plan in ("holdout", "listed") else CS[:2])
    assert_matches_refit(model, grid, make_case("weights", 3), plan, "logistic")


def test_short_windows_of_a_long_series():
    plan = {"cv": of.RollingOrigin(40, horizon=4, window=40), "time": np.arange(120)}
    model, case = scaled(LogisticRegression()), make_case("weights", 2, n=120)
    assert_matches_refit(model, grid_for(model, CS[:2]), case, plan, "logistic")


HAS_ALPHA = hasattr(LogisticRegression(), "alpha")


@pytest.mark.skipif(not HAS_ALPHA, reason="alpha came with scikit-learn 1.10")
def test_the_penalty_as_alpha():
    model, case = LogisticRegression(tol=1e-8), make_case("weights", 2, n=120)
    assert_matches_refit(model, {"alpha": [0, 0.3, 30]}, case, "kfold", "logistic")
    with pytest.raises(of.OutfoldError, match="not both"):
        of.select(LogisticRegression(C=2), {"alpha": [0.3, 1]}, case.X, case.y)


@pytest.mark.parametrize(
    "change",
    [
        {"fit_intercept": False},
        {"class_weight": {0: 3.0, 1: 0.5}},
        {"class_weight": "balanced"},
        *([] if HAS_ALPHA else [{"penalty": None}, {"penalty": "l2"}]),
        {"tol": 0.05},
    ],
)
def test_options(change):
    assert_same_log_loss(LogisticRegression(**change), make_case("weights", 3, n=120), rtol=1e-5)


@pytest.mark.parametrize("model", [LogisticRegression(), scaled(LogisticRegression())])
def test_wide_separable_data_gives_the_model_that_the_solver_stops_at(model):
    assert_same_log_loss(model, make_case("weights", 3, n=30, p=200), Cs=[1, 1e4, np.inf])


def test_sparse_features_and_a_single_split():
    X, y = classification_data(200, 60, 3)
    case = Case(sparse.csr_matrix(np.where(X > 0.8, X, 0)), y)
    assert_same_log_loss(LogisticRegression(), case, Cs=np.logspace(-2, 0, 8), cv=of.Holdout())


@pytest.mark.parametrize("wrap", [scaled, lambda model: model])
def test_with_many_classes_each_training_set_is_solved_on_its_own_rows(wrap, monkeypatch):
    copied, original = [], solve.Batch.alone

    def spy(batch, split):
        copied.append(split)
        return original(batch, split)

    monkeypatch.setattr(solve.Batch, "alone", spy)
    rng, y = np.random.default_rng(0), np.arange(400) % 25
    X = rng.normal(size=(25, 50))[y] / 3 + rng.normal(size=(400, 50))
    case, model = Case(X, y, rng.uniform(0.2, 3, 400)), LogisticRegression(class_weight="balanced")
    assert_same_log_loss(wrap(model), case, Cs=np.logspace(-3, -1, 6))
    assert copied == [0, 1, 2, 3]


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("change", [{}, {"fit_intercept": False, "class_weight": "balanced"}])
def test_wide_sparse_features_are_solved_over_the_rows(classes, change):
    rng, y = np.random.default_rng(0), np.arange(120) % classes
    X = rng.poisson(rng.gamma(0.5, 0.1, (classes, 400))[y])[np.r_[:110, :10]] / 4
    case = Case(sparse.csr_array(X), y, rng.uniform(0.2, 3, 120))
    selection = assert_same_log_loss(LogisticRegression(**change), case, Cs=[0.01, 1, np.inf])
    assert "real fits: 0" in selection.explain()
    assert_not_poisoned(LogisticRegression(**change), case, "kfold", "logistic")
    stopped = LogisticRegression(max_iter=3, **change)
    assert_same_log_loss(stopped, case, "refit", rtol=1e-12, Cs=[1, 30])


@pytest.mark.parametrize(("tol", "precision"), [(1e-4, np.float32), (1e-6, np.float64)])
def test_many_classes_take_single_precision_where_it_is_enough(tol, precision, monkeypatch):
    seen, original = set(), solve.as_lbfgs

    def spy(batch, *others):
        seen.add(batch.features.dtype.type)
        return original(batch, *others)

    monkeypatch.setattr(solve, "as_lbfgs", spy)
    rng, y = np.random.default_rng(0), np.arange(1500) % 40
    case = Case(rng.normal(size=(40, 12))[y] / 2 + rng.normal(size=(1500, 12)) + 50, y)
    assert_same_log_loss(scaled(LogisticRegression(tol=tol)), case, Cs=[0.01, 1])
    assert seen == {precision}


def test_as_the_last_step_of_any_pipeline():
    model = make_pipeline(PCA(3), LogisticRegression())
    selection = assert_same_log_loss(model, make_case("plain", 2), None, Cs=np.logspace(-2, 1, 8))
    assert "logistic" in selection.engine


@pytest.mark.parametrize("solver", ["lbfgs", "newton-cg", "newton-cholesky"])
@pytest.mark.parametrize(("classes", "wrap"), [(2, lambda model: model), (3, scaled)])
def test_the_warm_path_reaches_the_optimum(solver, classes, wrap, optima):
    model = wrap(LogisticRegression(solver=solver, tol=1e-8))
    case = make_case("weights", classes, n=3000)
    assert_same_log_loss(model, case, Cs=[1e-3, 0.1, np.inf])
    assert optima == [0, 1, 2]


def test_the_warm_path_ends_where_the_tolerance_does_not_pin_the_model(optima):
    X = classification_data(3000, 3)[0]
    case = Case(X, (X[:, 0] > 0).astype(int))
    assert_same_log_loss(LogisticRegression(), case, rtol=2e-3, Cs=[0.01, 0.1, 1e8])
    assert optima == [0, 1]


def test_a_solver_that_stalls_on_an_offset_is_not_replaced_by_the_optimum(optima):
    assert_same_log_loss(LogisticRegression(), make_case("offset", 2, n=3000), None, rtol=1e-3)
    assert not optima


@pytest.mark.parametrize("solver", ["lbfgs", "newton-cg"])
def test_fits_that_stop_at_max_iter_are_refitted(solver):
    model = LogisticRegression(max_iter=2, solver=solver)
    with pytest.warns(UserWarning):
        selection = assert_same_log_loss(model, make_case("scales", 3), "refit", rtol=1e-12)
    assert "real fits: 12" in selection.explain()
    assert "fit-warning" in [finding.code for finding in selection.findings]


def test_a_training_set_without_a_class_is_refitted():
    X, y = classification_data(24, 3)
    y[5] = 2
    model, case = LogisticRegression(), Case(X, np.array(["a", "b", "c"])[y])
    grid, splits = {"C": CS[:2]}, splits_of(model, case, "loo")
    selection = of.select(model, grid, X, case.y, cv=of.LeaveOneOut())
    expected = refit_estimates(model, grid, X, case.y, splits, loss=wrong)
    np.testing.assert_allclose(selection.estimates, expected)
    assert "could not vouch: 2" in selection.explain()


@pytest.mark.parametrize("model", [LogisticRegression(), scaled(LogisticRegression())])
def test_nested(model):
    assert_nested_matches_refit(model, grid_for(model), make_case("weights", 3), "logistic")


@pytest.mark.parametrize("plan", ["kfold", "loo"])
def test_held_out_targets_do_not_reach_the_fit(plan):
    model = scaled(LogisticRegression(class_weight="balanced"))
    model = of.Tuned(model, grid_for(model)) if plan == "kfold" else model
    assert_not_poisoned(model, make_case("plain", 3), plan, "logistic")


def test_held_out_targets_do_not_reach_the_warm_path(optima):
    plan = {"cv": of.KFold(10, stratify=False), "metric": "log_loss"}
    model = LogisticRegression(solver="newton-cholesky")
    assert_not_poisoned(model, make_case("plain", 2, n=1000), plan, "logistic", 1e-5)
    assert optima


@pytest.mark.parametrize(
    "change", [{"solver": "liblinear"}, {"solver": "saga", "l1_ratio": 1}, {"solver": "sag"}]
)
def test_declines(change):
    result = of.evaluate(LogisticRegression(**change), *classification_data())
    assert result.engine == "refit"
    assert "logistic declined" in result.explain()


def test_what_a_fit_rejects_is_an_error():
    X, y = classification_data()
    with pytest.raises(of.OutfoldError, match="l1"):
        of.evaluate(LogisticRegression(solver="lbfgs", l1_ratio=1), X, y)
    X[3, 1] = np.nan
    with pytest.raises(of.OutfoldError, match="NaN"):
        of.evaluate(LogisticRegression(), X, y)


def test_leave_one_out_on_weekly_returns():
    weekly = pd.read_csv(reference_file("Weekly.csv"))
    X, y = weekly[["Lag1", "Lag2"]], weekly["Direction"]
    result = of.evaluate(LogisticRegression(C=np.inf), X, y, cv=of.LeaveOneOut())
    assert result.engine == "logistic"
    assert result.estimate == pytest.approx(490 / 1089)


def test_khan():
    X = pd.read_csv(reference_file("Khan_xtrain.csv")).to_numpy()
    y = pd.read_csv(reference_file("Khan_ytrain.csv")).to_numpy()[:, -1] - 1
    assert_same_log_loss(scaled(LogisticRegression()), Case(X, y), Cs=[0.01, 100])


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(2, 4), st.integers(1, 8), st.floats(-2, 0.5), st.integers(0, 99))
def test_any_small_problem(classes, p, exponent, seed):
    X = np.random.default_rng(seed).normal(size=(48, p))
    y = np.arange(48) % classes
    X[:, 0] += y
    assert_same_log_loss(LogisticRegression(), Case(X * 10**exponent, y), rtol=1e-3, Cs=[0.1, 10])
