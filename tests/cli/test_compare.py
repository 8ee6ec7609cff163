import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from outfold.cli.prepare import MOST_INDICATORS, Prepare

LINEAR = "compare visits.csv --target score --model linear"


@pytest.fixture
def reference():
    if "OUTFOLD_REFERENCE_DATA" not in os.environ:
        pytest.skip("OUTFOLD_REFERENCE_DATA is not set")
    return lambda name: str(Path(os.environ["OUTFOLD_REFERENCE_DATA"], name))


def test_it_equals_scikit_learn_on_the_folds_that_it_writes(outfold, visits):
    folds = pd.read_csv(io.StringIO(outfold("folds visits.csv --target score").out))["fold"]
    assert folds.isna().equals(visits["score"].isna())
    used = visits.dropna(subset="score")
    columns = make_column_transformer(
        (SimpleImputer(strategy="median"), ["Dose"]), (OneHotEncoder(drop="first"), ["clinic"])
    )
    model, cv = make_pipeline(columns, LinearRegression()), PredefinedSplit(folds.dropna())
    predicted = cross_val_predict(model, used, used["score"], cv=cv)
    expected = np.mean((predicted - used["score"]) ** 2)
    assert outfold(LINEAR, "--json").estimates["linear"] == pytest.approx(expected, rel=1e-9)


def test_the_json_says_what_was_used(outfold, visits):
    result = outfold("compare visits.csv --target SCORE --model ridge --json").json
    assert (result["rows"], result["rows_without_target"]) == (58, 2)
    assert result["features"] == ["Dose", "clinic"]
    assert list(result["left_out"]) == ["row", "note"]
    assert (result["task"], result["metric"], result["best"]) == ("regression", "mse", "ridge")
    ridge, baseline = result["models"]
    assert ridge["low"] < ridge["estimate"] < ridge["high"] and baseline["name"] == "baseline"
    assert len(ridge["chosen"]) == 10 and "ridge" in ridge["engine"]


def test_the_default_classifiers_are_ranked_by_a_proper_score(outfold):
    result = outfold("compare --example iris --cv 2 --json").json
    names = {model["name"] for model in result["models"]}
    assert names == {"baseline", "logistic", "knn", "forest", "boosting"}
    assert list(result["models"][0]["metrics"]) == ["brier", "accuracy", "auc"]
    assert result["models"][0]["metrics"]["accuracy"] > 0.9


def test_weights_enter_the_fit_and_leave_neighbours_out(outfold, visits):
    is_corrupt = np.arange(60) % 6 == 0
    visits.assign(w=1 - is_corrupt, score=visits["score"] + 8 * is_corrupt).to_csv("w.csv")
    ran = outfold("compare w.csv --target score --weight w --cv 2 --json")
    assert set(ran.estimates) == {"baseline", "linear", "ridge", "lasso", "forest", "boosting"}
    visits.assign(w=1 - is_corrupt).to_csv("sound.csv")
    sound = outfold("compare sound.csv --target score --weight w --cv 2 --model linear --json")
    assert ran.estimates["linear"] == pytest.approx(sound.estimates["linear"])
    assert "Left out the model knn: it takes no weights." in ran.json["assumptions"]


def test_grids_follow_the_units_of_the_data(outfold, visits):
    visits.assign(score=visits["score"] * 1e6, Dose=visits["Dose"] / 1e4).to_csv("big.csv")
    small, big = (
        outfold(f"compare {name}.csv --target score --model lasso,ridge --cv 3 --json").estimates
        for name in ("visits", "big")
    )
    assert big == pytest.approx({name: mse * 1e12 for name, mse in small.items()}, rel=1e-5)


def test_preparation_learns_from_the_training_rows_only():
    train = np.array([[1.0, 0], [3, 0], [np.nan, 1], [100, 2]])
    step = Prepare((0,), (1,)).fit(train, sample_weight=np.array([1, 1, 1, 0]))
    prepared = step.transform(np.array([[np.nan, 1], [9, 7], [9, -1]]))
    assert prepared.tolist() == [[2, 1], [9, 0], [9, 0]]
    many = np.arange(500.0)[:, None]
    assert Prepare((), (0,)).fit_transform(many).shape == (500, MOST_INDICATORS)


def test_a_model_from_a_module_gets_named_columns_and_cannot_spoil_the_json(outfold, visits):
    Path("own_models.py").write_text(
        "from sklearn.compose import make_column_transformer\n"
        "from sklearn.linear_model import LinearRegression\n"
        "from sklearn.pipeline import make_pipeline\n"
        "from sklearn.preprocessing import OneHotEncoder\n"
        "print('noise')\n"
        "encoder = OneHotEncoder(categories=[['north', 'south', 'west']], drop='first')\n"
        "columns = make_column_transformer((encoder, ['clinic']))\n"
        "model = make_pipeline(columns, LinearRegression())\n"
    )
    ran = outfold(LINEAR, "--model", "own_models:model", "--features", "clinic", "--json")
    assert ran.estimates["own_models:model"] == pytest.approx(ran.estimates["linear"])


def test_a_leak_comes_before_the_score_and_goes_with_its_column(outfold, visits):
    visits.assign(bill=visits["score"] * 3).to_csv("visits.csv", index=False)
    text = outfold(LINEAR).out
    assert text.index("[target-leak] 'bill'") < text.index("95% interval")
    assert "target-leak" not in outfold(LINEAR, "--drop", "bill", "--json").codes


def test_names_stay_text_in_the_terminal(outfold, visits, monkeypatch):
    name = "[bold]x[/bold]:smile:\x1b[2J"
    visits.rename(columns={"Dose": name}).to_csv("visits.csv", index=False)
    ran, failed = outfold(LINEAR), outfold(LINEAR, "--drop", "nothing")
    for text in (ran.out, failed.err):
        assert r"[bold]x[/bold]:smile:\x1b[2J" in text and "\x1b" not in text


def test_out_writes_the_page_and_the_rows_as_the_file_numbers_them(outfold, visits):
    ran = outfold(LINEAR, "--out", "results", "--json")
    assert Path("results/result.json").read_text() == ran.out
    assert ran.json["verdict"] in Path("results/report.html").read_text()
    predictions = pd.read_csv("results/predictions.csv")
    assert predictions["truth"].tolist() == visits["score"][predictions["row"] - 1].tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("visits.csv", "--target. Choose from: row, Dose"),
        ("nowhere.csv --target score", "Cannot read nowhere.csv"),
        ("--target score", "Name one FILE"),
        ("visits.csv --target scroe", "Did you mean 'score'?"),
        ("visits.csv --target score --model rigde", "Did you mean 'ridge'?"),
        ("visits.csv --target score --model no.such:thing", "Cannot load the model"),
        ("visits.csv --target clinic --model ridge", "Choose from: baseline, logistic"),
        ("visits.csv --target clinic --task regression", "holds 'west' in line"),
        ("visits.csv --target note", "60 classes in 60 rows"),
        ("visits.csv --target score --metric rsme", "Unknown metric"),
        ("visits.csv --target score --cv 59", "at least 59 rows"),
        ("visits.csv --target score --cv ten", "Unknown --cv"),
        ("visits.csv --target score --cv loo --time row", "train on the future"),
        ("visits.csv --target score --time note", "--time needs numbers or dates"),
        ("visits.csv --target score --group dose", "missing in line 9 and 2 more rows"),
        ("visits.csv --target score --features score", "is the target"),
        ("visits.csv --target score --drop dose,clinic", "No feature is left (row is"),
        ("visits.csv --target score --out visits.csv", "Cannot write"),
        ("visits.csv --target score --seed x", "--seed"),
    ],
)
def test_a_mistake_is_one_line_on_stderr(outfold, visits, arguments, message):
    ran = outfold(f"compare {arguments} --json")
    assert ran.status != 0 and not ran.out
    assert message in ran.err and ran.err.count("\n") == 1


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "outfold", "compare", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "examples:" in ran.stdout
    assert "argparse" in ran.stderr and "numpy" not in ran.stderr


def test_the_published_error_of_pig_weights(outfold, reference):
    line = "compare --target weight --group pigid --features weeknumber --model linear --cv loo"
    ran = outfold(line, reference("pigweights.csv"), "--json")
    assert ran.estimates["linear"] == pytest.approx(19.973, abs=5e-4)


def test_ridge_takes_its_shortcut_on_a_real_file(outfold, reference):
    line = "compare --target mpg --model ridge --json"
    assert "ridge" in outfold(line, reference("Auto.csv")).json["models"][0]["engine"]
