import os

import numpy as np
import pytest
from oracle import regression_data
from run.fakes import Traced, fitters
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeRegressor

import outfold as of

distributed = pytest.importorskip("distributed")
X, y = regression_data(100, 100)
GRID = {"shift": [0.0, 1.0, 2.0]}


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=100,
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def plugins(client):
    listed = client.run(lambda dask_worker: list(dask_worker.plugins))
    return [name for names in listed.values() for name in names if name.startswith("outfold")]


def test_serial_joblib_and_dask_agree_behind_a_shortcut(client):
    pipeline = make_pipeline(MinMaxScaler(), DecisionTreeRegressor(max_features=3))
    model = of.Tuned(pipeline, {"decisiontreeregressor__max_depth": [1, 3]})
    ways = [{"n_jobs": 1}, {"n_jobs": 2}, {"client": client}]
    serial, *others = (of.evaluate(model, X, y, cv=5, **way) for way in ways)
    for other in others:
        assert other.predictions.equals(serial.predictions)
        assert (other.chosen, other.findings) == (serial.chosen, serial.findings)
        assert other.engine == "pipeline"


def test_data_is_sent_once_and_cleared(client, log, monkeypatch):
    sizes, register = [], client.register_plugin

    def counted(plugin, name):
        sizes.append(sum(map(len, getattr(plugin, "frames", ()))))
        register(plugin, name=name)

    monkeypatch.setattr(client, "register_plugin", counted)
    of.evaluate(of.Tuned(Traced(log=log), GRID), X, y, cv=5, client=client)
    assert X.nbytes <= sum(sizes) < 1.2 * X.nbytes
    assert set(fitters(log)) <= set(client.run(os.getpid).values())
    assert not plugins(client)


def test_progress_and_resume_work(client, tmp_path, log, capsys):
    model, options = Traced(log=log, trouble="fail", when=2.0), {"cv": 3, "store": tmp_path / "s"}
    with pytest.raises(of.FitError, match="shift=2 failed in split 0"):
        of.select(model, GRID, X, y, client=client, **options)
    fitters(log)
    of.select(model, {"shift": [0.0, 1.0, 3.0]}, X, y, client=client, progress=True, **options)
    assert len(fitters(log)) == 3
    assert "9/9" in capsys.readouterr().err


def test_killing_a_worker_changes_nothing(client, log):
    before = set(client.run(os.getpid).values())
    model = Traced(log=log, trouble="die_once", when=1.0, seconds=0.01)
    survived = of.select(model, GRID, X, y, client=client)
    plain = of.select(Traced(), GRID, X, y, n_jobs=1)
    assert os.path.exists(f"{log}.happened") and set(client.run(os.getpid).values()) != before
    assert np.array_equal(survived.estimates, plain.estimates)
    assert (survived.estimate, survived.findings) == (plain.estimate, plain.findings)
    assert os.getpid() not in fitters(log)


def test_a_closed_client_and_a_timeout_are_refused(client):
    with pytest.raises(of.OutfoldError, match="cannot stop a running fit"):
        of.evaluate(Traced(), X, y, client=client, timeout=1)
    with distributed.Client(client.scheduler.address, set_as_default=False) as closed:
        pass
    with pytest.raises(of.OutfoldError, match="client is closed"):
        of.evaluate(Traced(), X, y, client=closed)
