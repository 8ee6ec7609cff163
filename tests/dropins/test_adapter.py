"""``FunctionModel`` around statsmodels, against the same models in scikit-learn."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from oracle import classification_data, refit_estimate, refit_estimates, regression_data
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score

import outfold as of

X, y = regression_data()
SPLITS = list(of.KFold(4).split(X))


def least_squares(X, y, sample_weight=1.0):
    fitted = sm.WLS(y, sm.add_constant(X), sample_weight).fit()
    return lambda new: fitted.predict(sm.add_constant(new, has_constant="add"))


def logit(X, y):
    return sm.Logit(y, X).fit(disp=False).predict


def ridge(X, y, alpha=1.0):
    coefficients = np.linalg.solve(X.T @ X + alpha * np.eye(X.shape[1]), X.T @ y)
    return lambda new: new @ coefficients


@pytest.mark.parametrize("weights", [None, np.arange(1.0, 81)])
def test_least_squares(weights):
    result = of.evaluate(of.FunctionModel(least_squares), X, y, cv=SPLITS, sample_weight=weights)
    expected = refit_estimate(LinearRegression(), X, y, SPLITS, weights=weights)
    assert result.estimate == pytest.approx(expected)


def test_probabilities_with_text_labels():
    X, codes = classification_data()
    labels, metrics = np.array(["no", "yes"])[codes], ["log_loss", "error", "auc"]
    plain = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-10)
    mine, expected = (
        of.evaluate(model, X, labels, metric=metrics, engine="refit").estimates
        for model in (of.FunctionModel(logit, task="probability"), plain)
    )
    assert mine == pytest.approx(expected, rel=1e-5)


def test_keyword_arguments_are_tunable():
    grid = {"alpha": [0.1, 10, 100]}
    selection = of.select(of.FunctionModel(ridge), grid, X, y, cv=SPLITS)
    expected = refit_estimates(Ridge(fit_intercept=False), grid, X, y, SPLITS)
    np.testing.assert_allclose(selection.estimates, expected)
    np.testing.assert_allclose(
        cross_val_score(of.FunctionModel(ridge, alpha=7), X, y),
        cross_val_score(Ridge(7, fit_intercept=False), X, y),
    )


def test_each_function_of_a_grid_keeps_its_own_defaults():
    def low(X, y, level=1.0, shift=0.0):
        return lambda new: np.full(len(new), level + shift)

    def high(X, y, level=5.0, shift=0.0):
        return low(X, y, level, shift)

    selection = of.select(of.FunctionModel(low, shift=1), {"function": [low, high]}, X, y)
    assert selection.estimates == pytest.approx([np.mean((y - at) ** 2) for at in (2, 6)])


def test_the_verb_seeds_its_random_state():
    def guess(X, y, random_state=None):
        return lambda new: np.random.default_rng(random_state).choice(y, len(new))

    model, labels = of.FunctionModel(guess, task="classification"), y > 0
    errors = [of.evaluate(model, X, labels, cv=SPLITS, seed=seed).estimate for seed in (1, 1, 2)]
    assert errors[0] == errors[1] != errors[2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: of.FunctionModel(ridge, task="regresion"), "Did you mean 'regression'"),
        (lambda: of.select(of.FunctionModel(ridge), {"alhpa": [1]}, X, y), "Did you mean 'alpha'"),
        (lambda: of.evaluate(of.FunctionModel(ridge), X, y, sample_weight=y**2), "no sample_w"),
        (lambda: of.evaluate(of.FunctionModel(lambda X, y: Ridge()), X, y), "returned a Ridge"),
        (lambda: of.evaluate(of.FunctionModel(lambda X, y: np.mean), X, y), "one answer per row"),
        (lambda: of.evaluate(of.FunctionModel(ridge, "probability"), X, y > 0), "add up to 1"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(of.OutfoldError, match=message):
        call()


def test_the_optuna_example_beats_the_mean():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "optuna_search.py"))
    study, final = example["search"](trials=5)
    assert len(study.trials) == 5
    assert final.low < final.value < final.high and final.value < example["y"].std()
