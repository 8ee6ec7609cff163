from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from contract import (
    CASES,
    PLANS,
    assert_matches_refit,
    assert_nested_matches_refit,
    assert_not_poisoned,
    make_case,
)
from oracle import classification_data, refit_estimates, regression_data, wrong
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVR

import outfold as of

FOLDS = KFold(3, shuffle=True, random_state=0)


def check(model, grid, X, y, weights=None, **options):
    result = of.select(model, grid, X, y, cv=FOLDS, sample_weight=weights)
    splits = FOLDS.split(np.asarray(y))
    expected = refit_estimates(model, grid, X, y, splits, weights=weights, **options)
    assert result.engine.startswith("pipeline")
    assert "could not vouch" not in result.explain()
    np.testing.assert_allclose(result.estimates, expected, rtol=1e-8)
    return result


def mixed_table(n=90):
    X, y = regression_data(n, 3)
    kind = np.random.default_rng(0).choice(["a", "b", "c"], n)
    X[::7, 0] = np.nan
    return {"u": X[:, 0], "v": X[:, 1], "w": X[:, 2], "kind": kind.tolist()}, y + (kind == "a")


def preparation(**options):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    parts = [("n", numbers, ["u", "v", "w"]), ("c", OneHotEncoder(**options), ["kind"])]
    return ColumnTransformer(parts)


class Counted(TransformerMixin, BaseEstimator):
    fits: ClassVar[list] = []

    def __init__(self, power=1):
        self.power = power

    def fit(self, X, y=None):
        if self.power == 0:
            raise ValueError("no power")
        self.fits.append(self.power)
        return self

    def transform(self, X):
        return X**self.power


SCALED_RIDGE = make_pipeline(MinMaxScaler(), Ridge())
PENALTIES = {"ridge__alpha": [0.01, 1, 10]}


@pytest.mark.parametrize("name", CASES)
def test_awkward_data(name):
    assert_matches_refit(SCALED_RIDGE, PENALTIES, make_case(name), "holdout", "pipeline+ridge")


@pytest.mark.parametrize("plan", PLANS)
def test_plans(plan):
    assert_matches_refit(SCALED_RIDGE, PENALTIES, make_case("weights"), plan, "pipeline+ridge")


def test_nested_and_poisoned():
    case, tuned = make_case("plain"), of.Tuned(SCALED_RIDGE, PENALTIES)
    assert_nested_matches_refit(SCALED_RIDGE, PENALTIES, case, "pipeline+ridge")
    assert_not_poisoned(tuned, case, "kfold", "pipeline+ridge")


def test_an_arrow_table():
    X, y = regression_data()
    tables = (X, pa.table({f"x{at}": column for at, column in enumerate(X.T)}))
    plain, arrow = (of.select(SCALED_RIDGE, PENALTIES, table, y) for table in tables)
    assert arrow.engine == "pipeline+ridge"
    np.testing.assert_allclose(arrow.estimates, plain.estimates)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_tables(frame, output):
    columns, y = mixed_table()
    model = make_pipeline(preparation(sparse_output=False).set_output(transform=output), Ridge())
    check(model, {"ridge__alpha": np.logspace(-1, 2, 5)}, frame(columns), y)


def test_texts_and_sparse_matrices():
    rng = np.random.default_rng(0)
    y = rng.choice(["ham", "spam"], 60)
    words = ["cat", "dog", "owl", "ham", "spam"]
    texts = [" ".join([*rng.choice(words, 6), label]) for label in y]
    grid = {"tfidfvectorizer__ngram_range": [(1, 1), (1, 2)], "multinomialnb__alpha": [0.1, 9]}
    check(make_pipeline(TfidfVectorizer(), MultinomialNB()), grid, texts, y, loss=wrong)
    X = TfidfVectorizer().fit_transform(texts)
    model = make_pipeline(StandardScaler(with_mean=False), Ridge(tol=1e-12))
    check(model, {"ridge__alpha": [1, 10]}, X, rng.normal(size=60))


def test_replaced_passed_and_nested_steps():
    inner = make_pipeline(StandardScaler(), PCA(3))
    model = Pipeline([("first", MinMaxScaler()), ("second", inner), ("last", Ridge())])
    grid = {
        "second": ["passthrough", None, inner, StandardScaler(), PCA(2)],
        "last": [Ridge(), SVR(), make_pipeline(PCA(1), LinearRegression())],
    }
    check(model, grid, *regression_data())


def test_each_distinct_prefix_is_fitted_once_per_split():
    Counted.fits.clear()
    model = Pipeline([("a", Counted()), ("b", Counted()), ("svr", SVR())])
    of.select(
        model, {"b__power": [2, 3], "svr__C": [1, 2, 3]}, *regression_data(), cv=FOLDS, n_jobs=1
    )
    assert sorted(Counted.fits) == [1, 1, 1, 2, 2, 2, 3, 3, 3]


def test_steps_that_overwrite_their_input():
    def spoil(X):
        X += 1
        return X

    X, y = regression_data()
    before = X.copy()
    model = Pipeline([("a", MinMaxScaler(copy=False)), ("b", None), ("c", Ridge(copy_X=False))])
    grid = {
        "b": ["passthrough", FunctionTransformer(spoil), StandardScaler(copy=False), PCA(2)],
        "c": [Ridge(copy_X=False, solver="svd"), LinearRegression(copy_X=False), SVR()],
    }
    check(model, grid, X, y)
    np.testing.assert_array_equal(X, before)


@pytest.mark.parametrize("engine", ["auto", "refit"])
def test_test_rows_are_transformed_once_for_both_outputs(engine):
    X, y = classification_data()
    results = [
        of.evaluate(model, 5 * X + 3, y, metric="log_loss", engine=engine).estimate
        for model in (make_pipeline(StandardScaler(copy=c), GaussianNB()) for c in (True, False))
    ]
    assert results[0] == pytest.approx(results[1])


def test_functions_that_look_alike_are_told_apart():
    steps = [FunctionTransformer(lambda X, power=power: X**power) for power in (1, 2)]
    model = Pipeline([("a", MinMaxScaler()), ("b", None), ("c", SVR())])
    check(model, {"b": steps}, *regression_data())


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_fit_transform_is_used():
    X, y = regression_data()
    model = make_pipeline(TargetEncoder(target_type="continuous", shuffle=False), Ridge())
    check(model, {"ridge__alpha": [0.1, 10]}, X.round(), y)


def test_weights_reach_every_step():
    X, y = regression_data()
    weights = np.random.default_rng(0).exponential(size=len(y))
    model = Pipeline([("s", StandardScaler()), ("p", PCA(3)), ("m", Ridge())])
    check(model, {"m": [Ridge(1), Ridge(30), SVR()]}, X, y, weights)


def test_steps_that_draw_from_the_global_generator():
    class Guess(RegressorMixin, BaseEstimator):
        def __init__(self, size=1):
            self.size = size

        def fit(self, X, y):
            self.value_ = self.size * np.random.normal()
            return self

        def predict(self, X):
            return np.full(len(X), self.value_)

    arguments = (make_pipeline(PCA(), Guess()), {"guess__size": [1, 2]}, *regression_data())
    shared, plain = (of.select(*arguments, engine=engine) for engine in ("auto", "refit"))
    assert shared.engine == "pipeline"
    np.testing.assert_allclose(shared.estimates, plain.estimates)


def test_a_failing_candidate_is_named():
    model = Pipeline([("a", MinMaxScaler()), ("b", Counted()), ("c", SVR())])
    arguments = (model, {"b__power": [1, 0, 2]}, *regression_data())
    with pytest.raises(of.OutfoldError, match="b__power=0 failed in split 0.*no power"):
        of.select(*arguments)
    result = of.select(*arguments, on_error="skip")
    assert result.engine == "pipeline"
    assert np.isnan(result.estimates).tolist() == [False, True, False]


def test_a_tuned_last_step_gets_the_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 4)
    X = rng.normal(size=(30, 3))[groups] + 1e-3 * rng.normal(size=(120, 3))
    y = rng.normal(size=30)[groups]
    model = make_pipeline(MinMaxScaler(), PCA(), of.Tuned(SVR(gamma=50), {"C": [1e-3, 9]}, cv=3))
    arguments = (model, {"pca__n_components": [2, 3]}, X, y)
    shared, plain = (
        of.select(*arguments, groups=groups, cv=3, engine=engine) for engine in ("auto", "refit")
    )
    assert shared.engine == "pipeline"
    np.testing.assert_allclose(shared.estimates, plain.estimates)


def test_a_lone_pipeline_is_refitted():
    assert of.evaluate(make_pipeline(PCA(2), SVR()), *regression_data()).engine == "refit"


def centre_batch(X):
    return X - X.mean(axis=0)


@pytest.mark.parametrize("engine", ["auto", "refit"])
def test_a_function_sees_one_test_set_at_a_time(engine):
    case, grid = make_case("plain"), {"ridge__alpha": np.logspace(-1, 1.5, 12)}
    model = make_pipeline(FunctionTransformer(centre_batch), Ridge())
    assert_nested_matches_refit(model, grid, case, "pipeline+ridge")
    curve = of.learning_curve(model, case.X, case.y, sizes=[1.0], engine=engine)
    assert curve.validation[0] == pytest.approx(of.evaluate(model, case.X, case.y).estimate)
