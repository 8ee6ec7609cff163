import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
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
from lightgbm import LGBMClassifier, LGBMRegressor
from oracle import classification_data, refit_estimates, regression_data, wrong
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import outfold as of

LIGHT = {"min_child_samples": 3, "verbose": -1, "n_jobs": 1, "random_state": 0}
MODELS = [
    ensemble.RandomForestClassifier(class_weight="balanced_subsample", random_state=0),
    ensemble.RandomForestRegressor(max_samples=0.7, random_state=0),
    ensemble.ExtraTreesClassifier(random_state=0),
    ensemble.ExtraTreesRegressor(random_state=0),
    ensemble.GradientBoostingClassifier(subsample=0.7, random_state=0),
    ensemble.GradientBoostingRegressor(loss="huber", max_features=2, random_state=0),
    ensemble.HistGradientBoostingClassifier(min_samples_leaf=3, random_state=0),
    ensemble.HistGradientBoostingRegressor(min_samples_leaf=3, max_features=0.5, random_state=0),
    LGBMClassifier(subsample=0.7, subsample_freq=1, **LIGHT),
    LGBMRegressor(colsample_bytree=0.5, **LIGHT),
    XGBClassifier(subsample=0.7, n_jobs=1, random_state=0),
    XGBRegressor(num_parallel_tree=2, colsample_bytree=0.5, n_jobs=1, random_state=0),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
HOLDOUT = {"cv": of.Holdout(0.3)}


def grid_of(model, sizes=(4, 1, 2)):
    return {"max_iter" if hasattr(model, "max_iter") else "n_estimators": sizes}


def engine_of(model):
    return "ensembles" if type(model).__module__.startswith("sklearn") else "boosters"


@each_model
def test_equals_refitting_from_one_fit_per_split(model):
    case = make_case("weights", 3 * is_classifier(model))
    result = assert_matches_refit(model, grid_of(model), case, "holdout", engine_of(model))
    assert "real fits: 2\n" in result.explain() + "\n"


@pytest.mark.parametrize("model", MODELS[::2], ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_equal_refitting(model, classes):
    arguments = (model, grid_of(model), *classification_data(60, classes=classes))
    fast, plain = (
        of.select(*arguments, metric="brier", engine=e, **HOLDOUT) for e in ("auto", "refit")
    )
    assert fast.engine == engine_of(model)
    np.testing.assert_allclose(fast.estimates, plain.estimates, rtol=1e-10)


@pytest.mark.parametrize("model", [MODELS[3], MODELS[9]], ids=engine_of)
@pytest.mark.parametrize("name", CASES)
def test_awkward_data(model, name):
    assert_matches_refit(model, grid_of(model), make_case(name), HOLDOUT, engine_of(model))


@pytest.mark.parametrize("plan", PLANS)
def test_plans(plan):
    grid = grid_of(MODELS[4], (1, 2))
    assert_matches_refit(MODELS[4], grid, make_case("plain", 2, n=30), plan, "ensembles")


@pytest.mark.parametrize("model", [MODELS[3], MODELS[9]], ids=engine_of)
def test_nested_and_poisoned(model):
    case, grid = make_case("plain"), grid_of(model, (1, 3))
    assert_nested_matches_refit(model, grid, case, engine_of(model))
    assert_not_poisoned(of.Tuned(model, grid), case, "kfold", engine_of(model))


def test_other_settings_form_families_of_their_own_behind_a_scaler():
    model = make_pipeline(StandardScaler(), MODELS[3])
    grid = {"extratreesregressor__n_estimators": [1, 3], "extratreesregressor__max_depth": [1, 4]}
    result = assert_matches_refit(model, grid, make_case("plain"), HOLDOUT, "pipeline+ensembles")
    assert "real fits: 2\n" in result.explain() + "\n"


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (ensemble.HistGradientBoostingRegressor(max_depth=2), 15_000),
        (ensemble.GradientBoostingRegressor(), 100),
    ],
)
def test_own_early_stopping(model, rows):
    model.set_params(n_iter_no_change=2, learning_rate=1, random_state=0)
    case, grid = Case(*regression_data(rows, 2, noise=9)), grid_of(model, (1, 2, 90, 100))
    result = assert_matches_refit(model, grid, case, HOLDOUT, "ensembles")
    assert result.estimates[0] != result.estimates[2] == result.estimates[3]


@pytest.mark.parametrize(
    "model", [MODELS[7], MODELS[9], clone(MODELS[11]).set_params(enable_categorical=True)]
)
def test_categorical_columns_survive(model):
    case = make_case("frame", n=80)
    X = case.X.assign(count=case.X["count"].map({0: "a", 1: "b", 2: "c"}).astype("category"))
    case = Case(X, case.y + 9 * (X["count"] == "b").to_numpy())
    assert_matches_refit(model, grid_of(model), case, HOLDOUT, engine_of(model))


@pytest.mark.parametrize("engine", ["auto", "refit"])
@pytest.mark.parametrize("model", [MODELS[0], MODELS[8], MODELS[10]])
def test_text_labels_and_a_training_set_that_lacks_a_class(model, engine):
    X, codes = classification_data(60)
    y = np.array(["a", "c", "b"])[np.where(np.arange(60) < 3, 2, codes)]
    splits, grid = [(np.arange(20, 60), np.arange(20))], grid_of(model)
    result = of.select(model, grid, X, y, cv=splits, engine=engine, metric=["error", "brier"])
    known = np.where(y == "b", -1, codes)
    np.testing.assert_allclose(
        result.estimates, refit_estimates(model, grid, X, known, splits, loss=wrong)
    )
    assert set(result.model.predict(X)) <= {"a", "b", "c"}


@pytest.mark.parametrize(
    "model",
    [
        LGBMRegressor(boosting_type="dart", **LIGHT),
        LGBMRegressor(num_trees=3, **LIGHT),
        XGBRegressor(booster="gblinear", n_jobs=1),
    ],
)
def test_boosters_without_prefixes_are_refitted(model):
    assert of.select(model, grid_of(model), *regression_data(), **HOLDOUT).engine == "refit"


@pytest.mark.parametrize(
    "params", [{"objective": "poisson"}, {"min_split_gain": 30}, {"min_split_gain": 1e9}]
)
def test_lightgbm_with_a_link_or_with_few_trees_to_grow(params):
    X, y = regression_data()
    model = LGBMRegressor(learning_rate=0.5, **params, **LIGHT)
    assert_matches_refit(
        model, grid_of(model, (1, 20, 30)), Case(X, y - y.min()), HOLDOUT, "boosters"
    )


@pytest.mark.parametrize("patience", [0, 2])
@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_lightgbm_takes_categories_from_any_table(convert, patience):
    X, y = regression_data()
    kinds = np.random.default_rng(0).choice(["u", "v", "w"], len(y))
    table, y = pd.DataFrame({"x": X[:, 0], "kind": pd.Categorical(kinds)}), y + 9 * (kinds == "v")
    model = LGBMRegressor(early_stopping_round=patience, **LIGHT)
    plain, other = (of.select(model, grid_of(model), X, y, cv=2) for X in (table, convert(table)))
    assert other.engine == ("refit" if patience else "boosters")
    np.testing.assert_allclose(other.estimates, plain.estimates)
    np.testing.assert_allclose(other.model.predict(convert(table)), plain.model.predict(table))
