import numpy as np
import pandas as pd
import pytest
from contract import make_case
from oracle import fit_plainly, reference_file, regression_data
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LinearRegression, Ridge, RidgeClassifier
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import outfold as of

MODELS = {
    "least squares": LinearRegression(),
    "ridge": Ridge(3.0),
    "scaled": make_pipeline(StandardScaler(), Ridge(3.0)),
    "polynomial": make_pipeline(PolynomialFeatures(2), Ridge(fit_intercept=False)),
    "kernel": KernelRidge(0.3, kernel="rbf"),
    "local": of.NadarayaWatson(1.5),
}


def hat_matrix(model, case):
    """Column j is the fit to targets that are 1 in row j and 0 elsewhere."""
    rows = np.arange(len(case.y))
    return fit_plainly(model, case.X, np.eye(len(rows)), rows, case.weights).predict(case.X)


@pytest.mark.parametrize("name", ["plain", "weights", "one-row category", "collinear", "wide"])
@pytest.mark.parametrize("kind", MODELS)
def test_equals_the_definitions(kind, name):
    model, case, rows = MODELS[kind], make_case(name, n=24), np.arange(24)
    fit = of.smoother(model, case.X, case.y, case.weights)
    hat = hat_matrix(model, case)
    np.testing.assert_allclose(fit.leverages, np.diag(hat), atol=1e-9)
    others = (fit_plainly(model, case.X, case.y, rows[rows != i], case.weights) for i in rows)
    left_out = case.y - [one.predict(case.X[[i]])[0] for i, one in enumerate(others)]
    np.testing.assert_allclose(fit.residuals, left_out, atol=1e-8)
    assert fit.loo == pytest.approx(np.average(left_out**2, weights=case.weights))
    n = 24 if case.weights is None else np.count_nonzero(case.weights)
    if (d := np.trace(hat) + 1) < n - 1:
        variance = np.average((case.y - hat @ case.y) ** 2, weights=case.weights)
        assert fit.gcv == pytest.approx(variance / (1 - np.trace(hat) / n) ** 2)
        assert fit.aic == pytest.approx(n * np.log(variance) + 2 * d)
        assert fit.aicc == pytest.approx(fit.aic + 2 * d * (d + 1) / (n - d - 1))
        assert fit.bic == pytest.approx(n * np.log(variance) + d * np.log(n))


def test_a_zero_weight_leaves_a_wide_fit_as_without_the_row():
    case = make_case("wide", n=20)
    model, weights = make_pipeline(StandardScaler(), Ridge()), np.append(np.ones(19), 0)
    fit = of.smoother(model, case.X, case.y, weights)
    fewer = of.smoother(model, case.X[:19], case.y[:19])
    assert (fit.loo, fit.gcv, fit.bic) == pytest.approx((fewer.loo, fewer.gcv, fewer.bic))


def test_learned_steps_are_held_fixed_and_named():
    X, y = regression_data(p=1)
    fit = of.smoother(make_pipeline(SplineTransformer(), Ridge()), X, y)
    plain = of.smoother(Ridge(), SplineTransformer().fit_transform(X), y)
    np.testing.assert_allclose(fit.residuals, plain.residuals)
    assert "fixed-preprocessing" in {finding.code for finding in fit.findings}
    assert "degrees of freedom" in str(fit)


def test_several_targets_are_scored_each_by_itself():
    X, y = regression_data()
    both = of.smoother(Ridge(), X, np.column_stack([y, X[:, 0] ** 2]))
    each = [of.smoother(Ridge(), X, target) for target in (y, X[:, 0] ** 2)]
    assert both.gcv == pytest.approx(np.mean([one.gcv for one in each]))
    assert both.aicc == pytest.approx(sum(one.aicc for one in each))
    assert list(both.to_frame()) == ["row", "residual_0", "residual_1", "leverage"]


@pytest.mark.parametrize("criterion", ["loo", "gcv", "aic", "aicc", "bic"])
@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (MODELS["scaled"], {"ridge__alpha": [0.1, 3, 300]}),
        (MODELS["polynomial"], {"ridge__alpha": [1, 30], "polynomialfeatures__degree": [1, 2]}),
        (MODELS["kernel"], {"alpha": np.logspace(-1, 2, 10)}),
        (MODELS["local"], {"bandwidth": [0.7, 1, 5]}),
    ],
)
def test_a_search_scores_each_candidate_as_one_fit_would(model, grid, criterion):
    X, y = regression_data(n=40, p=3)
    chosen = of.select_by(criterion, model, grid, X, y)
    candidates = [clone(model).set_params(**params) for params in ParameterGrid(grid)]
    expected = [getattr(of.smoother(one, X, y), criterion) for one in candidates]
    np.testing.assert_allclose(chosen.estimates, expected, rtol=1e-9)
    assert chosen.best_params == ParameterGrid(grid)[np.argmin(expected)]
    best = candidates[np.argmin(expected)].fit(X, y)
    np.testing.assert_allclose(chosen.model.predict(X), best.predict(X))
    assert criterion in str(chosen) and chosen.to_frame()["chosen"].sum() == 1


def test_a_singular_candidate_cannot_win():
    case = make_case("collinear")
    chosen = of.select_by("gcv", Ridge(), {"alpha": [0, 1]}, case.X, case.y)
    assert np.isnan(chosen.estimates[0]) and chosen.best_params == {"alpha": 1}
    assert "fits-failed" in {finding.code for finding in chosen.findings}


def test_aic_near_interpolation_is_flagged():
    case = make_case("wide")
    chosen = of.select_by("aic", Ridge(), {"alpha": [1e-3, 100]}, case.X, case.y)
    assert "near-interpolation" in {finding.code for finding in chosen.findings}


def test_longley_gcv_minimiser():
    table = pd.read_csv(reference_file("longley.csv"), index_col=0)
    model, grid = make_pipeline(StandardScaler(), Ridge()), np.arange(1001) * 1e-4
    chosen = of.select_by("gcv", model, {"ridge__alpha": grid}, table, "GNP.deflator")
    assert chosen.best_params["ridge__alpha"] == pytest.approx(0.0067)
    # MASS leaves the intercept out of the trace.
    spare = len(table) - chosen.degrees_of_freedom
    assert grid[np.argmin(chosen.estimates * (spare / (spare + 1)) ** 2)] == pytest.approx(0.0057)


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (Lasso(), 30, "is not LinearRegression"),
        (RidgeClassifier(), 30, "needs a regressor"),
        (Ridge(solver="sag"), 30, "stops short"),
        (make_pipeline(SelectKBest(k=1), Ridge()), 30, "learns from y"),
        (KernelRidge(), 10_001, "limit is 10,000 rows. Use a sample"),
        (of.NadarayaWatson(), 50_001, "limit is 50,000 rows. Use a sample"),
        (of.NadarayaWatson(0), 30, "bandwidth"),
    ],
)
def test_refusals(model, rows, message):
    X, y = regression_data(rows, 2)
    with pytest.raises(of.OutfoldError, match=message):
        of.smoother(model, X, (y > 0).astype(int))


def test_missing_features_are_named():
    X, y = regression_data()
    X[7, 1] = np.nan
    with pytest.raises(of.OutfoldError, match="rows 7"):
        of.smoother(Ridge(), X, y)


def test_a_tiny_bandwidth_leaves_out_to_the_nearest_neighbour():
    fit = of.smoother(of.NadarayaWatson(1e-3), [[0.0], [1.0], [3.0]], [1.0, 2.0, 4.0])
    np.testing.assert_allclose(fit.residuals, [-1, 1, 2])
    np.testing.assert_allclose(fit.leverages, 1)


def test_nadaraya_watson_is_a_scikit_learn_estimator():
    check_estimator(of.NadarayaWatson(), on_skip=None)
