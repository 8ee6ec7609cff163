import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from outfold.run.store import places


@pytest.fixture
def panel(tmp_path):
    """Writes panel.csv: twelve patients on five days each, in no order."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=60).round(4)
    table = pd.DataFrame(
        {
            "patient": np.repeat([f"p{i}" for i in range(12)], 5),
            "day": np.tile(pd.date_range("2024-01-11", periods=5), 12),
            "x": x,
            "y": (x + rng.normal(size=60)).round(4),
        }
    ).sample(frac=1, random_state=0, ignore_index=True)
    table.to_csv(tmp_path / "panel.csv", index=False, date_format="%d/%m/%Y")
    return table


def folds(outfold, arguments):
    return pd.read_csv(io.StringIO(outfold(f"folds panel.csv {arguments}").out))


def test_folds_keep_groups_whole_in_every_repeat(outfold, panel):
    written = folds(outfold, "--group patient --cv 2x4")
    assert list(written) == ["row", "fold_0", "fold_1"]
    assert (written.iloc[:, 1:].groupby(panel["patient"]).nunique() == 1).all(axis=None)
    assert written["fold_0"].nunique() == 4


def test_folds_in_time_train_on_the_past(outfold, panel):
    written = folds(outfold, "--time day --initial 2 --horizon 1").drop(columns="row")
    assert written.shape[1] == 3
    for _, sides in written.items():
        assert panel["day"][sides == "train"].max() < panel["day"][sides == "test"].min()


def test_folds_overwrite_no_other_file(outfold, panel):
    before = Path("panel.csv").read_bytes()
    assert "did not write it" in outfold("folds panel.csv --out panel.csv").err
    assert Path("panel.csv").read_bytes() == before


def test_neighbours_fit_into_a_short_window(outfold, visits):
    line = "compare visits.csv --target score --time row --window 6 --model knn --json"
    chosen = next(m["chosen"] for m in outfold(line).json["models"] if m["name"] == "knn")
    assert {params["n_neighbors"] for params in chosen} == {1}


def test_the_curve_ends_at_the_estimate_of_compare(outfold, panel):
    arguments = "panel.csv --target y --features x --group patient --model linear --json"
    points = outfold(f"curve {arguments} --sizes 0.5,1.0").json["points"]
    assert points[0]["size"] < points[1]["size"]
    assert points[1]["estimate"] == pytest.approx(
        outfold(f"compare {arguments}").estimates["linear"]
    )


def test_the_bootstrap_starts_from_the_training_error(outfold, panel):
    result = outfold("bootstrap panel.csv --target y --features x --model linear --json").json
    residuals = panel["y"] - np.polyval(np.polyfit(panel["x"], panel["y"], 1), panel["x"])
    assert result["apparent"] == pytest.approx(np.mean(residuals**2))
    assert result["apparent"] < result["e632plus"] < result["out_of_bag"]


def test_the_audit_finds_groups_in_a_column_that_is_no_feature(outfold):
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(30), 6)
    X = rng.normal(size=(30, 3))[subject] + 0.05 * rng.normal(size=(180, 3))
    table = pd.DataFrame(X, columns=list("abc"))
    table.assign(subject=subject, y=rng.normal(size=30)[subject] + X[:, 0] / 9).to_csv("t.csv")
    (finding, *_) = outfold("audit t.csv --target y --features a,b,c --json").json["findings"]
    assert finding["code"] == "undeclared-groups"
    assert "declare 'subject' with --group" in finding["message"]
    assert "undeclared-groups" not in outfold("audit t.csv --target y --group subject --json").codes


def test_the_audit_names_a_counter_that_was_left_out(outfold, panel):
    panel.sort_values("y", ignore_index=True)[["x", "y"]].to_csv("sorted.csv")
    (finding,) = outfold("audit sorted.csv --target y --json").json["findings"]
    assert finding["code"] == "id-column" and not finding["serious"]
    assert "It was left out" in finding["message"]


def test_a_sealed_test_set_is_scored_once(outfold, panel):
    seal = "seal panel.csv --target y --group patient --drop day --out study"
    assert outfold(seal).status == outfold(seal).status == 0
    assert "already holds another" in outfold(seal, "--seed", "1").err
    train = pd.read_csv("study/train.csv")
    test = panel[~panel["patient"].isin(train["patient"])]
    assert (len(train), len(test)) == (50, 10)
    Path("panel.csv").unlink()
    predicted = LinearRegression().fit(train[["x"]], train["y"]).predict(test[["x"]])
    first = outfold("final study --model linear --json").json
    assert first["estimate"] == pytest.approx(np.mean((predicted - test["y"]) ** 2))
    assert first["is_test_estimate"]
    refused = outfold("final study --model baseline --features day")
    assert refused.status == 1 and not refused.out and "pass --again" in refused.err
    again = outfold("final study --model linear --again --json")
    assert not again.json["is_test_estimate"] and again.codes[0] == "test-reused"


def test_a_seal_of_version_1_can_still_be_read(outfold):
    Path("study").mkdir()
    fixture = Path(__file__).with_name("sealed-v1.outfold")
    Path("study/sealed.outfold").write_bytes(fixture.read_bytes())
    result = outfold("final study --model linear --json").json
    assert (result["rows"], result["test_rows"], result["features"]) == (20, 4, ["x"])
    assert result["estimate"] == pytest.approx(0, abs=1e-20)


def test_an_interrupted_run_resumes_by_default(outfold, panel, monkeypatch):
    monkeypatch.setattr(places, "_SECONDS_BEFORE_A_CHECKPOINT", 0)
    Path("halting.py").write_text(
        "import os\n"
        "from sklearn.linear_model import HuberRegressor\n"
        "class Model(HuberRegressor):\n"
        "    def fit(self, X, y):\n"
        "        with open('fits', 'a') as log:\n"
        "            log.write('.')\n"
        "        if os.path.getsize('fits') == 7:\n"
        "            raise KeyboardInterrupt\n"
        "        return super().fit(X, y)\n"
    )
    line = "compare panel.csv --target y --features x --model halting:Model --json"
    stopped = outfold(line)
    assert stopped.status == 130 and "again to resume" in stopped.err
    resumed = outfold(line)
    assert len(Path("fits").read_text()) == 7 + 4
    assert resumed.estimates == outfold(line, "--no-store").estimates
    assert not list(Path("cache").glob("*/*"))


def test_a_dask_scheduler_gives_the_same_result(outfold, panel):
    distributed = pytest.importorskip("distributed")
    line = "compare panel.csv --target y --model sklearn.svm:SVR --features x --cv 3 --json"
    settings = {"processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with distributed.LocalCluster(n_workers=1, dashboard_address=None, **settings) as cluster:
        remote = outfold(line, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert remote.estimates == outfold(line).estimates
