import numpy as np
import pytest
from oracle import fit_plainly
from sklearn.dummy import DummyClassifier, DummyRegressor

import outfold as of
from outfold.engines import choose_engines
from outfold.engines.baseline import BaselineEngine

rng = np.random.default_rng(4)
X, NUMBERS = rng.normal(size=(60, 2)), rng.normal(size=60)
TARGETS = {
    "offset": NUMBERS + 1e8,
    "outlier": np.insert(NUMBERS[1:], 40, 1e15),
    "two targets": X,
    "tied classes": np.arange(60) % 2,
    "a class of one row": np.insert(np.resize(["a", "b", "b"], 59), 40, "c"),
}
PLANS = [of.LeaveOneOut(), of.RollingOrigin(30), of.Bootstrap(25), of.LeavePOut(3, sample=25)]


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    engines = [BaselineEngine(), *choose_engines("refit")]
    monkeypatch.setattr("outfold.api.study.choose_engines", lambda option: engines)


@pytest.mark.parametrize("weights", [None, rng.integers(3, size=60) / 10])
@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("target", TARGETS)
def test_equals_refitting(target, plan, weights):
    y = TARGETS[target]
    model = DummyRegressor() if y.dtype == float else DummyClassifier()
    result = of.evaluate(model, X, y, cv=plan, sample_weight=weights)
    outputs, classes = result.table.outputs, result.table.layout.classes
    fits = [(fit_plainly(model, X, y, train, weights), test) for train, test in plan.split(X, y)]
    expected = np.concatenate([fitted.predict(X[test]) for fitted, test in fits])
    assert result.engine == "baseline"
    if classes is None:
        np.testing.assert_allclose(outputs.predicted[0], expected, rtol=1e-9, atol=1e-12)
    else:
        assert list(classes[outputs.predicted[0]]) == list(expected)
        priors = [fitted.class_prior_[0] for fitted, test in fits for _ in test]
        np.testing.assert_allclose(outputs.scores[0, :, 0], priors)


def test_a_held_out_target_does_not_reach_its_prediction():
    clean, poisoned = (
        of.evaluate(DummyRegressor(), X, y, cv=of.LeaveOneOut()).predictions["prediction"][0]
        for y in (NUMBERS, np.append(1e18, NUMBERS[1:]))
    )
    assert poisoned == pytest.approx(clean, rel=1e-12)
