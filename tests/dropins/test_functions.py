"""The drop-in functions against scikit-learn's own."""

import inspect
import warnings

import numpy as np
import pandas as pd
import pytest
from oracle import classification_data, regression_data
from scipy import sparse
from sklearn import config_context
from sklearn import model_selection as theirs
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import f1_score, make_scorer, mean_squared_error
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.svm import SVC

import outfold as of
from outfold import sklearn as ours

X, y = regression_data()
Xc, yc = classification_data()
GROUPS = np.arange(len(y)) // 4


def both(name, *args, **kwargs):
    return getattr(ours, name)(*args, **kwargs), getattr(theirs, name)(*args, **kwargs)


def assert_same(name, *args, **kwargs):
    mine, expected = both(name, *args, **kwargs)
    for one, other in zip(mine, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("name", ours.__all__)
def test_signatures_are_scikit_learns(name):
    assert len({str(inspect.signature(getattr(one, name))) for one in (ours, theirs)}) == 1


@pytest.mark.parametrize("scoring", [None, "neg_root_mean_squared_error", "explained_variance"])
@pytest.mark.parametrize("model", [Ridge(), make_pipeline(StandardScaler(), Ridge())])
def test_default_and_named_scorers_reach_the_shortcut(model, scoring, runs):
    assert_same("cross_val_score", model, X, y, cv=theirs.KFold(20), scoring=scoring)
    assert "ridge" in runs[0].engine and runs[0].fits == 0


@pytest.mark.parametrize("labels", [np.array(["no", "yes"]), np.array([1, 2]), np.array([-1, 1])])
@pytest.mark.parametrize("model", [LogisticRegression(tol=1e-10), SVC(), RidgeClassifier()])
def test_the_positive_class_is_scikit_learns(model, labels):
    first = make_scorer(f1_score, pos_label=labels[0])
    for scoring in ("roc_auc", first, "average_precision", "f1"):
        with warnings.catch_warnings(action="ignore"):
            assert_same("cross_val_score", model, Xc, labels[yc], scoring=scoring, cv=2)


def test_several_scores_of_several_targets():
    scoring = ["r2", "neg_root_mean_squared_error", "neg_mean_absolute_error"]
    targets, options = np.column_stack([y, 9 * X[:, 0] ** 2]), {"return_train_score": True}
    mine, expected = both("cross_validate", Ridge(), X, targets, scoring=scoring, **options)
    assert list(mine) == list(expected) and mine["fit_time"].min() > 0
    for name in list(expected)[2:]:
        np.testing.assert_allclose(mine[name], expected[name])


def test_saturated_probabilities_do_not_stand_in_for_decisions():
    far = np.vstack([Xc[:100], Xc[100:] * 1000])
    folds = [(np.arange(100), np.arange(100, 120))] * 2
    assert_same("cross_val_score", LogisticRegression(), far, yc, cv=folds, scoring="roc_auc")


def test_r2_of_constant_and_one_row_folds():
    flat = np.concatenate([np.full(16, 3.0), 3 + 1e-6 * y[16:32], y[32:]])
    assert_same("cross_val_score", Ridge(), X, flat)
    with pytest.warns(UserWarning, match="less than two samples"):
        assert np.isnan(ours.cross_val_score(Ridge(), X[:9], y[:9], cv=theirs.LeaveOneOut())).all()


def test_unseeded_models_and_splitters_draw_as_in_scikit_learn():
    for model in (RandomForestRegressor(3), Ridge()):
        answers = []
        for module in (ours, theirs):
            np.random.seed(5)
            answers.append(module.cross_val_score(model, X, y, cv=theirs.KFold(3, shuffle=True)))
        np.testing.assert_allclose(*answers)


@pytest.mark.parametrize(
    "splits",
    [
        [(np.arange(40), np.arange(40, 80)), (np.arange(60), np.arange(50, 80))],
        [(np.arange(80) < 50, np.arange(80) >= 50)],
        [([0, 0, 5, 4, 9, 9, 20], [-1, -2, -3]), (list(range(30)), [40, 41])],
    ],
)
def test_splits_that_outfold_would_refuse(splits):
    mine = ours.cross_val_score(Ridge(), X, y, cv=iter(splits))
    np.testing.assert_allclose(mine, theirs.cross_val_score(Ridge(), X, y, cv=splits))


def test_rows_are_matched_by_position_and_fit_parameters_are_passed_on():
    frame, target = pd.DataFrame(X), pd.Series(y, index=np.arange(80)[::-1])
    assert_same("cross_val_score", Ridge(), frame, target)
    assert_same("cross_val_score", Ridge(), X, y, params={"sample_weight": 1.0 + GROUPS})
    assert_same("cross_val_score", Ridge(), sparse.coo_array(X), y[:, None])
    spread = make_scorer(lambda truth, said: mean_squared_error(truth, said) / truth.var())
    assert_same("cross_val_score", Ridge(), frame, target, scoring=spread)


def test_failures_are_reported_as_in_scikit_learn():
    holed = X.copy()
    holed[0, 0] = np.nan
    heard = []
    for module in (ours, theirs):
        with pytest.warns((FitFailedWarning, UserWarning)) as caught:
            scores = module.cross_val_score(Ridge(), holed, y, error_score=-7)
        heard.append([(one.category, str(one.message)[:50]) for one in caught])
        assert scores.tolist() == [-7] * 5
        with pytest.raises(ValueError, match="Input X contains NaN") as raised:
            module.cross_val_score(Ridge(), holed, y, error_score="raise")
        assert type(raised.value) is ValueError
        with pytest.raises(ValueError, match="All the 5 fits failed"):
            module.cross_val_score(Ridge(alpha=-1), X, y)
    assert heard[0] == heard[1]


def test_warnings_of_fits_come_through():
    with pytest.warns(ConvergenceWarning) as caught:
        ours.cross_val_score(Lasso(1e-4, max_iter=1), X, y)
    assert len(caught) == 5


@pytest.mark.parametrize("model", [Ridge(), RandomForestRegressor(2)])
@pytest.mark.parametrize(
    "cv", [None, 3, theirs.KFold(3), theirs.PredefinedSplit(np.arange(80) % 2)]
)
def test_groups_that_the_splitter_ignores_are_refused(model, cv):
    for function in (ours.cross_val_score, ours.cross_val_predict, ours.learning_curve):
        with pytest.raises(of.OutfoldError, match="GroupKFold"):
            function(model, X, y, groups=GROUPS, cv=cv)
    with pytest.raises(of.OutfoldError, match="GroupKFold"):
        ours.GridSearchCV(model, {}, cv=cv).fit(X, y, groups=GROUPS)


def test_groups_that_the_splits_respect_are_taken():
    listed = list(theirs.GroupKFold(4).split(X, y, GROUPS))
    for cv in (listed, theirs.GroupKFold(4), theirs.LeaveOneGroupOut(), of.KFold(4)):
        assert_same("cross_val_score", Ridge(), X, y, groups=GROUPS, cv=cv)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("module", [ours, theirs])
def test_plans_are_splitters_with_routing_on_or_off(module, routing):
    plan = of.KFold(4, seed=1)
    expected = theirs.cross_val_score(Ridge(), X, y, cv=list(plan.split(X, y, GROUPS)))
    groups = {"params": {"groups": GROUPS}} if routing else {"groups": GROUPS}
    with config_context(enable_metadata_routing=routing):
        scores = module.cross_val_score(Ridge(), X, y, cv=plan, **groups)
        search = module.GridSearchCV(Ridge(), {}, cv=plan).fit(X, y, groups=GROUPS)
    np.testing.assert_allclose(scores, expected)
    assert search.best_score_ == pytest.approx(expected.mean())


def test_time_is_routed_to_a_rolling_plan():
    plan, time = of.RollingOrigin(10, horizon=5), GROUPS[::-1]
    expected = theirs.cross_val_score(Ridge(), X, y, cv=list(plan.split(X, time=time)))
    with config_context(enable_metadata_routing=True):
        scores = ours.cross_val_score(Ridge(), X, y, cv=plan, params={"time": time})
    np.testing.assert_allclose(scores, expected)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
@pytest.mark.parametrize("classes", [2, 3])
def test_cross_val_predict(method, classes, runs):
    X, codes = classification_data(classes=classes)
    labels = ["abc"[code] for code in codes]
    model = RidgeClassifier() if method == "decision_function" else KNeighborsClassifier()
    mine, expected = both("cross_val_predict", model, X, labels, method=method)
    assert runs and mine.dtype == expected.dtype
    assert mine.tolist() == expected.tolist() or np.allclose(mine, expected)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_cross_val_predict_keeps_the_precision(dtype):
    folds = theirs.KFold(4, shuffle=True, random_state=0)
    mine, expected = both("cross_val_predict", Ridge(), X.astype(dtype), y.astype(dtype), cv=folds)
    assert mine.dtype == expected.dtype
    np.testing.assert_allclose(mine, expected)


@pytest.mark.parametrize("shuffle", [False, True])
def test_learning_curve(shuffle, runs):
    assert_same("learning_curve", Ridge(), X, y, shuffle=shuffle, random_state=1)
    assert runs


def test_validation_curve(runs):
    ks = {"param_name": "n_neighbors", "param_range": [1, 3, 9]}
    assert_same("validation_curve", KNeighborsRegressor(), X, y, **ks)
    alphas = {"param_name": "alpha", "param_range": np.logspace(-2, 2, 9)}
    assert_same("validation_curve", Ridge(), X, np.column_stack([y, X[:, 0] - y]), **alphas)
    assert runs[-1].engine == "ridge"


def test_training_and_test_rows_meet_a_function_apart():
    model = make_pipeline(FunctionTransformer(lambda X: X - X.mean(axis=0)), Ridge())
    assert_same("validation_curve", model, X, y, param_name="ridge__alpha", param_range=[1, 9])


def test_a_target_encoder_shuffles_as_in_scikit_learn():
    model, scores = make_pipeline(TargetEncoder(), Ridge()), []
    for module in (ours, theirs):
        np.random.seed(1)
        scores.append(module.cross_val_score(model, X.round(), y))
    np.testing.assert_allclose(*scores)


def test_a_regressor_may_take_the_place_of_a_classifier():
    options = {"param_name": "m", "param_range": [Ridge()], "scoring": "neg_mean_squared_error"}
    assert_same("validation_curve", Pipeline([("m", LogisticRegression())]), Xc, yc, **options)


def test_numbers_held_as_objects_are_refused_as_in_scikit_learn():
    with pytest.raises(ValueError, match="Unknown label type"):
        ours.cross_val_predict(LogisticRegression(), Xc, yc.astype(object))


def test_groups_shorter_than_listed_splits_are_refused():
    features, rows = np.random.default_rng(0).normal(size=(20, 2)), np.arange(20)
    with pytest.raises(of.OutfoldError, match="groups has 10 entries"):
        ours.cross_val_score(Ridge(), features, rows, groups=rows[:10], cv=[(rows[:9], rows[9:])])
