"""pandas, Polars and Arrow tables with text, categorical and nullable columns, in every verb."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from oracle import refit_estimate
from sklearn import model_selection
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import outfold as of
from outfold import sklearn as drop_ins

KINDS = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.Table}
N = 72


def arrow_table():
    rng = np.random.default_rng(0)
    size, count, colour = rng.normal(size=N), rng.integers(0, 5, N), rng.integers(0, 3, N)
    price = size + colour + 0.3 * count + rng.normal(size=N)
    return pa.table(
        {
            "size": pa.array(size, mask=np.arange(N) % 11 == 0),
            "count": pa.array(count, mask=np.arange(N) % 7 == 0),
            "colour": pa.array(np.array(["red", "green", "blue"])[colour]).dictionary_encode(),
            "town": rng.choice(["Ayr", "Évora", "Oslo"], N),
            "note": [" ".join(rng.choice(["old", "new", "big"], 2)) for _ in range(N)],
            "shop": pa.array([f"shop {row % 18}" for row in range(N)]).dictionary_encode(),
            "day": np.datetime64("2020-01-01") + (rng.permutation(N) // 2).astype("timedelta64[D]"),
            "weight": rng.integers(1, 4, N),
            "price": price,
            "label": pa.array(np.where(price > 1.5, "dear", "cheap")).dictionary_encode(),
        }
    )


def table_of(kind):
    table = arrow_table()
    if kind == "pandas":
        nullable = {pa.int64(): pd.Int64Dtype(), pa.float64(): pd.Float64Dtype()}
        return table.to_pandas(types_mapper=nullable.get).set_axis(np.arange(N)[::-1] + 100)
    return pl.from_arrow(table) if kind == "polars" else table


def model(last=None):
    columns = make_column_transformer(
        (SimpleImputer(), ["size", "count"]),
        (OneHotEncoder(handle_unknown="ignore"), ["colour", "town"]),
        (make_pipeline(FunctionTransformer(np.asarray), CountVectorizer()), "note"),
    )
    return make_pipeline(columns, last or Ridge())


GRID = {"ridge__alpha": [0.1, 30]}
SHOPS = {"groups": "shop", "cv": 3}
VERBS = {
    "evaluate": lambda X: of.evaluate(model(), X, "price", sample_weight="weight", **SHOPS),
    "forecast": lambda X: of.evaluate(model(), X, "price", time="day", cv=2),
    "classify": lambda X: of.evaluate(model(LogisticRegression()), X, X["label"], cv=2),
    "select": lambda X: of.select(model(), GRID, X, X["price"], groups=X["shop"], cv=2),
    "compare": lambda X: of.compare(
        {"plain": model(), "tuned": of.Tuned(model(), GRID, cv=2)}, X, "price", **SHOPS
    ),
    "bootstrap_error": lambda X: of.bootstrap_error(model(), X, "price", resamples=4),
    "learning_curve": lambda X: of.learning_curve(model(), X, "price", sizes=[0.5, 1.0], **SHOPS),
}


@pytest.mark.parametrize("verb", VERBS)
def test_every_kind_gives_the_same_numbers_in_its_own_kind(verb):
    numbers = []
    for kind, frame_type in KINDS.items():
        result = VERBS[verb](table_of(kind))
        frame = result.to_frame()
        assert isinstance(frame, frame_type) and str(result)
        numbers.append(pa.table(frame).to_pandas().select_dtypes("number").to_numpy(float))
    assert np.isfinite(numbers[0]).any()
    for other in numbers[1:]:
        np.testing.assert_allclose(other, numbers[0], rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_evaluate_equals_a_plain_loop(kind):
    table, plain = table_of(kind), arrow_table().to_pandas()
    splits = list(of.KFold(3).split(table, groups=table["shop"]))
    result = of.evaluate(model(), table, "price", cv=splits, groups="shop")
    expected = refit_estimate(model(), plain, plain["price"], splits)
    assert result.estimate == pytest.approx(expected, rel=1e-4)
    assert isinstance(result.predictions, KINDS[kind])


@pytest.mark.parametrize("kind", KINDS)
def test_split_keeps_the_kind_and_its_groups_apart(kind):
    table = table_of(kind)
    parts = of.split(table, "price", test=0.25, validation=0.25, groups=table["shop"])
    assert isinstance(parts.train.X, KINDS[kind])
    shops = [set(np.asarray(part.X["shop"])) for part in (parts.train, parts.validation)]
    assert not shops[0] & shops[1]
    assert parts.test.score(model().fit(parts.train.X, parts.train.y)).value > 0


@pytest.mark.parametrize("kind", KINDS)
def test_audit_finds_the_column_that_gives_the_target_away(kind):
    findings = of.audit(model(LogisticRegression()), table_of(kind), "label", groups="shop", cv=3)
    assert any("price" in finding.message for finding in findings)


@pytest.mark.parametrize("kind", KINDS)
def test_tuned_and_the_drop_ins(kind, runs):
    table = table_of(kind)
    tuned = of.Tuned(model(), GRID, cv=2).fit(table, table["price"], groups="shop")
    assert tuned.predict(table).shape == (N,)
    runs.clear()
    mine, expected = (
        module.GridSearchCV(model(), GRID, cv=2).fit(table, table["price"])
        for module in (drop_ins, model_selection)
    )
    assert runs and mine.best_score_ == pytest.approx(expected.best_score_, rel=1e-4)
    assert isinstance(mine.selection_.to_frame(), KINDS[kind])
