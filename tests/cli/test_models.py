from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from outfold.cli.prepare import Indicators


@pytest.fixture
def sites(tmp_path):
    """Writes sites.csv, in which one site has a single row and some rows have none."""
    rng = np.random.default_rng(0)
    site = np.array(["lone", *rng.choice(["north", "south", "west", "NA"], 59)])
    x = rng.normal(size=60)
    table = pd.DataFrame({"site": site, "x": x, "y": x + (site == "west") + rng.normal(size=60)})
    table.to_csv(tmp_path / "sites.csv", index=False)
    return table


@pytest.mark.parametrize(
    "model", [Ridge(3), Lasso(0.02, tol=1e-13), LogisticRegression(tol=1e-12)], ids=repr
)
def test_indicators_made_up_front_fit_as_those_made_from_the_training_rows(model, sites):
    X = np.column_stack([pd.factorize(sites["site"])[0], sites["x"]])
    classifies = hasattr(model, "predict_proba")
    y = sites["y"] > 0 if classifies else sites["y"]
    inside = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), [0]), remainder="passthrough"
    )

    def predicted(step):
        fitted = make_pipeline(step, StandardScaler(), model).fit(X[10:], y[10:])
        return fitted.predict_proba(X[:10]) if classifies else fitted.predict(X[:10])

    assert predicted(Indicators({0: (0, 1, 2, 3, 4)})) == pytest.approx(predicted(inside), abs=1e-6)


@pytest.mark.parametrize("design", ["--cv 3", "--time day --cv 2", "--group patient --cv 3"])
def test_a_training_set_with_one_class_stops_nothing(outfold, sites, design):
    day = np.arange(60)
    table = sites.assign(
        day=day, patient=day // 4, y=np.where(np.isin(day, [42, 55]), "ill", "well")
    )
    table.to_csv("rare.csv", index=False)
    ran = outfold(f"compare rare.csv --target y --features x --model logistic {design} --json")
    assert 0 < ran.estimates["logistic"] < 0.2


def test_ordinary_classes_keep_the_shortcut(outfold):
    ran = outfold("compare --example iris --model logistic --cv 3 --json")
    assert "logistic" in ran.json["models"][0]["engine"]


def test_the_end_of_a_grid_is_mentioned_only_if_the_user_can_act_on_it(outfold, sites):
    sites.assign(y=sites["x"] + 1e-4 * sites["y"]).to_csv("exact.csv", index=False)
    line = "compare exact.csv --target y --features x --cv 3 --json --model"
    lasso = outfold(line, "lasso")
    assert {params["alpha"] for params in lasso.json["models"][0]["chosen"]} == {0.001}
    assert "grid-edge" not in lasso.codes
    Path("grids.py").write_text(
        "import outfold\n"
        "from sklearn.linear_model import Ridge\n"
        "model = outfold.Tuned(Ridge(), {'alpha': [10, 20, 30]})\n"
    )
    assert "grid-edge" in outfold(line, "grids:model").codes


def test_an_identifier_that_repeats_is_no_feature(outfold, sites):
    unit = np.arange(60) // 2
    ids = {"pigid": unit + 1, "patient_id": unit * 7 % 31 + 500, "Subject": [f"s{i}" for i in unit]}
    sites.assign(**ids, heat_index=unit + 20, lipid=unit * 3 + 90).to_csv("ids.csv", index=False)
    result = outfold("audit ids.csv --target y --json").json
    assert result["features"] == ["site", "x", "heat_index", "lipid"]
    assert all("--group" in result["left_out"][name] for name in ids)


def test_spaces_that_look_alike_make_one_label(outfold, sites):
    labels = np.resize(["very ill", "very\xa0ill", "very  ill", "well"], 60)
    sites.assign(y=labels).to_csv("spaces.csv", index=False)
    assert "into very ill, well," in outfold("audit spaces.csv --target y").out


def test_the_methods_say_what_the_models_were_and_what_they_were_given(outfold, visits):
    outfold("compare visits.csv --target score --model ridge --cv 3 --out out")
    methods = Path("out/report.html").read_text().partition("<h2>Methods</h2>")[2]
    assert "predicted score from Dose and clinic" in methods
    assert "ridge is ridge regression" in methods and "median of the training set" in methods


def test_a_second_look_is_refused_before_any_fit(outfold, sites):
    outfold("seal sites.csv --target y --out study")
    assert outfold("final study --model linear").status == 0
    Path("unfit.py").write_text(
        "from sklearn.linear_model import Ridge\n"
        "class Model(Ridge):\n"
        "    def fit(self, X, y):\n"
        "        raise RuntimeError('it was fitted')\n"
    )
    assert "already scored" in outfold("final study --model unfit:Model").err
