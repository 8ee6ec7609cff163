import copy
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracle import classification_data, regression_data
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression, Ridge
from spies import Spy, numbered

import outfold as of


def fitted(parts, model=None):
    return (model or Ridge()).fit(parts.train.X, parts.train.y)


def sealed_rows(parts, n):
    return np.delete(np.arange(n), np.r_[parts.train.rows, parts.validation.rows])


def test_the_score_is_that_of_the_rows_left_with_wilsons_interval():
    X, y = classification_data(200)
    parts = of.split(X, y)
    model, rows = fitted(parts, LogisticRegression()), sealed_rows(parts, 200)
    assert (len(parts.train), len(parts.validation), len(parts.test)) == (120, 40, 40)
    assert abs(y[rows].sum() - y.sum() / 5) <= 1
    wrong = int(np.sum(model.predict(X[rows]) != y[rows]))
    score = parts.test.score(model)
    assert score.value == pytest.approx(wrong / 40)
    assert (score.low, score.high) == pytest.approx(
        binomtest(wrong, 40).proportion_ci(method="wilson")
    )


def test_parts_respect_groups_copies_and_time():
    X, y = numbered(100)
    label = np.random.default_rng(0).permutation(100) // 5
    table = pd.DataFrame(X, columns=["id", "x"]).assign(label=label)
    parts = of.split(table, y, groups="label")
    assert list(parts.train.X.columns) == ["id", "x"]
    assert set(parts.train.groups).isdisjoint(parts.validation.groups)
    assert set(label[sealed_rows(parts, 100)]).isdisjoint(
        {*parts.train.groups, *parts.validation.groups}
    )
    parts = of.split(X[label], y[label])
    assert set(parts.train.y).isdisjoint(y[label][sealed_rows(parts, 100)])
    parts = of.split(table, y, time="label")
    assert parts.train.time.max() < parts.validation.time.min()
    assert parts.validation.time.max() < label[sealed_rows(parts, 100)].min()
    assert parts.test.score(fitted(parts, Spy())).value > 0


def test_a_second_look_is_refused_unless_deliberate():
    parts = of.split(*regression_data())
    twin = copy.deepcopy(parts)
    assert not {"X", "y"} & set(dir(parts.test))
    with pytest.raises(of.OutfoldError, match="not fitted"):
        parts.test.score(Ridge())
    first = parts.test.score(fitted(parts))
    with pytest.raises(of.OutfoldError, match="again=True"):
        twin.test.score(fitted(parts))
    second = parts.test.score(fitted(parts), again=True)
    assert second.value == first.value
    assert "no longer a test estimate" in str(second)


def test_the_ledger_outlives_the_process_another_seed_and_new_features(tmp_path):
    ledger = tmp_path / "looks.db"
    script = (
        "import sys, outfold; from oracle import regression_data; "
        "from sklearn.linear_model import Ridge; "
        "p = outfold.split(*regression_data(200), ledger=sys.argv[1]); "
        "p.test.score(Ridge().fit(p.train.X, p.train.y))"
    )
    subprocess.run(
        [sys.executable, "-c", script, ledger], check=True, cwd=Path(__file__).parents[1]
    )
    X, y = regression_data(200)
    for features, seed in ((X, 0), (X, 1), (X[:, :3] ** 2, 0)):
        parts = of.split(features, y, seed=seed, ledger=ledger)
        with pytest.raises(of.OutfoldError, match="already scored, for Ridge at 20"):
            parts.test.score(fitted(parts))
    other = of.split(*regression_data(200, seed=1), ledger=ledger)
    assert "no longer" not in str(other.test.score(fitted(other)))


def test_a_ledger_of_version_one_still_refuses(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as database:
        database.executescript(Path(__file__).with_name("ledger-1.sql").read_text())
    X, y = np.arange(60.0).reshape(30, 2) ** 2, np.arange(30.0) / 8
    for features, target in ((X, -y), (-X, y), (X[1:], y[1:])):
        parts = of.split(features, target, time=features[:, 0] ** 2, ledger=tmp_path / "old.db")
        with pytest.raises(of.OutfoldError, match="already scored"):
            parts.test.score(fitted(parts))


def test_a_model_of_other_labels_or_columns_uses_up_nothing():
    X, y = classification_data()
    parts = of.split(X, y)
    for features, labels in ((X, y + 1), (X, np.array(["no", "yes"])[y]), (X[:, :2], y)):
        with pytest.raises(of.OutfoldError, match="predict"):
            parts.test.score(LogisticRegression().fit(features, labels))
    assert parts.test.score(fitted(parts, LogisticRegression()), method="wald").method == "wald"


def test_other_discrete_data_are_no_second_look(tmp_path):
    for seed in range(2):
        X = np.random.default_rng(seed).integers(5, size=(300, 2))
        parts = of.split(X[:, :1], X[:, 1], ledger=tmp_path / "looks.db")
        assert not parts.test.score(fitted(parts)).note


def test_a_foreign_file_is_no_ledger_and_is_left_alone(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("my notes")
    with pytest.raises(of.OutfoldError, match="cannot be used"):
        of.split(*regression_data(), ledger=notes)
    assert notes.read_text() == "my notes"
