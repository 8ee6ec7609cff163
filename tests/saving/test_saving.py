"""A loaded result does what the original did, and a bad file gets a clear error."""

import errno
import io
import json
import os
from zipfile import ZipFile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from pandas.testing import assert_frame_equal
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, median_absolute_error
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeRegressor
from specimens import DAYS, LABELS, MAKERS, QUIET, X, Y, cubed_error, specimen

import outfold as of
from outfold.api.saving.codec import Decoder, Encoder
from outfold.metrics.catalogue import CLASSIFICATION, REGRESSION
from outfold.report.methods import methods_of
from outfold.report.plots.gallery import pictures_of


@pytest.fixture
def path(tmp_path):
    return tmp_path / "result.outfold"


def lines_of(result, kind=None):
    return [line.get_xydata() for line in result.plot(kind, ax=Figure().subplots()).lines]


@pytest.mark.parametrize("name", MAKERS)
def test_a_result_survives_being_saved_twice(name, path):
    original = specimen(name)
    plots = {kind: lines_of(original, kind) for kind in pictures_of(original)}
    loaded = of.load(of.load(of.save(original, path)).save(path))
    assert type(loaded) is type(original)
    assert str(loaded) == str(original)
    assert methods_of(loaded).paragraph == methods_of(original).paragraph
    assert_frame_equal(loaded.to_frame(), original.to_frame(), check_exact=True)
    np.testing.assert_equal({kind: lines_of(loaded, kind) for kind in pictures_of(loaded)}, plots)
    if isinstance(original, of.Evaluation):
        assert_frame_equal(loaded.predictions, original.predictions, check_exact=True)
        assert loaded.interval(0.8) == original.interval(0.8)
        assert loaded.chosen == original.chosen


@pytest.mark.parametrize(
    ("model", "y", "metrics"),
    [(Ridge(), Y + 20, REGRESSION), (GaussianNB(), LABELS, CLASSIFICATION)],
)
def test_every_named_metric_is_kept(model, y, metrics, path):
    result = of.evaluate(model, X, y, cv=3, metric=list(metrics), **QUIET)
    assert_frame_equal(of.load(result.save(path)).to_frame(), result.to_frame())


@pytest.mark.parametrize("metric", [cubed_error, make_scorer(median_absolute_error), "r2"])
@pytest.mark.parametrize("cv", [3, of.Holdout(0.5), of.RollingOrigin(20, horizon=4)])
def test_differences_need_none_of_the_users_code(metric, cv, path):
    result = of.compare({"a": Ridge(), "b": Ridge(50)}, X, Y, cv=cv, metric=metric, **QUIET)
    loaded = of.load(result.save(path))
    assert loaded.difference("a", "b") == result.difference("a", "b")
    assert (loaded.verdict, loaded.best_set) == (result.verdict, result.best_set)


def test_a_loaded_result_can_be_rescored_but_not_refitted(path):
    loaded = of.load(specimen("nested").save(path))
    assert loaded.rescore("mae").estimate == specimen("nested").rescore("mae").estimate
    for result in (loaded, of.load(specimen("selection").save(path))):
        with pytest.raises(of.OutfoldError, match="holds no model"):
            _ = result.model


def test_a_fresh_selection_keeps_its_correction_without_more_fits(path, monkeypatch):
    steps = Pipeline([("pick", SelectKBest(f_regression)), ("model", Ridge())])
    grid = {
        "pick__k": [1, 2],
        "pick__score_func": [f_regression],
        "model": [DecisionTreeRegressor()],
    }
    result = of.select(steps, grid, X, Y, cv=3, metric=cubed_error, engine="refit", **QUIET)
    monkeypatch.setattr(DecisionTreeRegressor, "fit", None)
    loaded = of.load(result.save(path))
    assert loaded.interval() == result.interval() and str(loaded) == str(result)
    assert loaded.best_params["model"] == "DecisionTreeRegressor()"
    assert len(lines_of(loaded)) == 2  # The curve and the winner, without training scores.


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([f"row é{i}" for i in range(len(Y))]),
        pd.MultiIndex.from_product([range(12), list("abcd")]),
        DAYS.tz_localize(None),
        pd.Index(DAYS.date),
    ],
)
def test_row_labels_are_kept(index, path):
    result = of.evaluate(Ridge(), pd.DataFrame(X, index=index), Y, cv=2, **QUIET)
    assert_frame_equal(of.load(result.save(path)).predictions, result.predictions)


def test_the_callers_kind_of_table_is_kept(path):
    result = of.evaluate(GaussianNB(), pl.DataFrame(X), LABELS, cv=2, **QUIET)
    assert of.load(result.save(path)).predictions.equals(result.predictions)


plain = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
nested = st.recursive(
    plain, lambda v: st.lists(v) | st.tuples(v, v) | st.dictionaries(plain, v), max_leaves=5
)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(nested)
def test_plain_parameter_values_come_back_as_they_were(value):
    text = json.dumps(Encoder().encode(value), allow_nan=False)
    assert repr(Decoder([], print).decode(json.loads(text))) == repr(value)


def test_only_a_saved_result_is_ever_replaced(path, tmp_path):
    np.savez(tmp_path / "mine.npz", a=1)
    path.write_text("my notes")
    for other in (path, tmp_path / "mine.npz", tmp_path):
        with pytest.raises(of.OutfoldError, match="left alone"):
            specimen("regression").save(other)
    assert path.read_text() == "my notes" and np.load(tmp_path / "mine.npz")["a"] == 1
    with pytest.raises(of.OutfoldError, match=r"save\(result, path\)"):
        of.save(Ridge(), tmp_path / "model")


def test_a_failed_save_keeps_the_earlier_file(path, monkeypatch):
    before = specimen("regression").save(path).read_bytes()

    def fill_up(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(of.OutfoldError, match="No space left"):
        specimen("binary").save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_damage_gives_an_error_or_the_same_result(path):
    expected, whole = specimen("nested").predictions, specimen("nested").save(path).read_bytes()
    for place in range(0, len(whole), 23):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert of.load(path).predictions.equals(expected)
        except of.OutfoldError as error:
            assert "damaged" in str(error)
    for length in (0, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(of.OutfoldError, match="damaged"):
            of.load(path)
    with pytest.raises(of.OutfoldError, match="Cannot read"):
        of.load(path.with_name("absent"))


def rewrite(path, member, change):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(content) if name == member else content)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 1', b'"version": 2', "format 2.*Upgrade"),
        (b'"engine"', b'"added_later"', "damaged"),
        (b'"loss-table"', b'"collections.OrderedDict"', "damaged"),
        (b'"sqrt"', b'"math.sqrt"', "damaged"),
    ],
)
def test_a_newer_format_and_unknown_names_are_refused(path, old, new, message):
    rewrite(specimen("regression").save(path), "outfold.json", lambda text: text.replace(old, new))
    with pytest.raises(of.OutfoldError, match=message):
        of.load(path)


def test_a_pickled_array_is_refused(path):
    np.save(pickled := io.BytesIO(), np.array([{}]), allow_pickle=True)
    rewrite(specimen("regression").save(path), "arrays/0.npy", lambda _: pickled.getvalue())
    with pytest.raises(of.OutfoldError, match="allow_pickle"):
        of.load(path)
