import numpy as np
import pandas as pd
import pytest
from oracle import classification_data, regression_data
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, PoissonRegressor, QuantileRegressor, Ridge
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from spies import Spy, numbered

import outfold as of

CV = of.KFold(4, stratify=False, seed=0)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 2, 120)


def out_of_fold(model, X, y, weights, method="predict"):
    params = None if weights is None else {"sample_weight": weights}
    return cross_val_predict(model, X, y, cv=list(CV.split(X)), params=params, method=method)


def assert_both_verbs_give(expected, model, X, y, metric, weights=None):
    options = {"cv": CV, "metric": metric, "sample_weight": weights, "engine": "refit"}
    assert of.evaluate(model, X, y, **options).estimate == pytest.approx(expected)
    assert of.select(model, {}, X, y, **options).estimates[0] == pytest.approx(expected)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("mse", metrics.mean_squared_error),
        ("neg_root_mean_squared_error", metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("mape", metrics.mean_absolute_percentage_error),
        ("r2", metrics.r2_score),
        ("pinball", metrics.mean_pinball_loss),
        ("poisson_deviance", metrics.mean_poisson_deviance),
    ],
)
def test_regression_metrics_equal_scikit_learns_on_pooled_predictions(name, function, weights):
    X, y = regression_data(120)
    model, y = PoissonRegressor(), np.exp(y / 3)
    expected = function(y, out_of_fold(model, X, y, weights), sample_weight=weights)
    assert_both_verbs_give(expected, model, X, y, name, weights)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("name", "function", "method"),
    [
        ("error", metrics.zero_one_loss, "predict"),
        ("accuracy", metrics.accuracy_score, "predict"),
        ("balanced_accuracy", metrics.balanced_accuracy_score, "predict"),
        ("f1", metrics.f1_score, "predict"),
        ("log_loss", metrics.log_loss, "predict_proba"),
        ("brier", metrics.brier_score_loss, "predict_proba"),
    ],
)
def test_classification_metrics_equal_scikit_learns(name, function, method, classes, weights):
    (X, y), model = classification_data(classes=classes), LogisticRegression()
    extra = {"average": "macro"} if name == "f1" and classes > 2 else {}
    expected = function(
        y, out_of_fold(model, X, y, weights, method), sample_weight=weights, **extra
    )
    assert_both_verbs_give(expected, model, X, np.array(list("abc"))[y], name, weights)


@pytest.mark.parametrize(
    ("name", "scorer", "model", "classes"),
    [
        ("auc", "roc_auc", KNeighborsClassifier(), 2),
        ("auc", "roc_auc", LinearSVC(), 2),
        ("auc", "roc_auc_ovr", LogisticRegression(), 3),
        ("average_precision", "average_precision", KNeighborsClassifier(), 2),
        ("matthews_corrcoef", "matthews_corrcoef", LinearSVC(), 3),
        (lambda model, X, y: model.score(X, y), "accuracy", LinearSVC(), 2),
    ],
)
def test_fold_metrics_equal_the_mean_of_scikit_learns_scores(name, scorer, model, classes):
    X, y = classification_data(classes=classes)
    expected = cross_val_score(model, X, y, cv=list(CV.split(X)), scoring=scorer).mean()
    assert_both_verbs_give(expected, model, X, y, name)


def test_several_targets_are_averaged():
    X, y = regression_data(120)
    y = np.column_stack([y, 10 * X[:, 0] ** 2])
    assert_both_verbs_give(
        metrics.r2_score(y, out_of_fold(Ridge(), X, y, None)), Ridge(), X, y, "r2"
    )


def test_pinball_follows_the_models_quantile():
    (X, y), model = regression_data(120), QuantileRegressor(quantile=0.9, alpha=0)
    expected = metrics.mean_pinball_loss(y, out_of_fold(model, X, y, None), alpha=0.9)
    assert_both_verbs_give(expected, model, X, y, "pinball")


def test_a_custom_loss_sees_the_callers_labels():
    X, y = classification_data()
    labels, model = np.array(["well", "ill"])[y], LogisticRegression()

    def cost(truth, said):
        return 5.0 * ((truth == "ill") & (said == "well"))

    expected = cost(labels, out_of_fold(model, X, labels, None)).mean()
    assert_both_verbs_give(expected, model, X, labels, cost)


@pytest.mark.parametrize("name", ["r2", "f1", "balanced_accuracy"])
def test_influence_is_the_effect_of_a_rows_weight(name):
    X, y = regression_data() if name == "r2" else classification_data(classes=3)
    table = of.evaluate(Ridge() if name == "r2" else LinearSVC(), X, y, metric=name).table
    cells = table.layout.cells
    for row in range(5):
        weights = 1 + 1e-6 * (np.arange(len(y)) == row)
        nudged = type(cells)(cells.truth, weights, np.array([0, len(y)]))
        value = table.metric.value(table.metric.tally(table.outputs, nudged)[0, 0] / weights.sum())
        slope = (value - table.estimate) * len(y) / 1e-6
        assert slope == pytest.approx(table.row_influence[row], abs=1e-4)


def test_rescoring_fits_nothing_and_predictions_keep_row_labels():
    X, y = numbered(20)
    result = of.evaluate(Spy(), pd.DataFrame(X, index=[f"r{i}" for i in range(20)]), y)
    Spy.reset()
    predictions = result.predictions
    assert predictions.row.tolist() == [f"r{i}" for i in range(20)]
    assert result.rescore("mae").estimate == pytest.approx(
        np.abs(y - predictions.prediction).mean()
    )
    assert not Spy.fits
