"""A slower route would give the same numbers, so each fast one is asserted to be taken."""

import numpy as np
import pytest
from oracle import classification_data, regression_data
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outfold as of
from outfold.engines.ridge import family
from outfold.engines.ridge.primal import Primal

LOO = of.LeaveOneOut()


@pytest.mark.parametrize(
    ("model", "p", "options"),
    [
        (Ridge(), 10, {"cv": LOO}),
        (make_pipeline(StandardScaler(), Ridge(50)), 10, {"cv": LOO}),
        (LinearRegression(), 10, {"cv": LOO, "groups": np.arange(400) // 3}),
        (Ridge(), 10, {"cv": of.LeavePOut(2, sample=300)}),
        (LinearRegression(), 10, {"cv": of.RollingOrigin(30), "time": np.arange(400)}),
        (Ridge(), 450, {"cv": 10}),
    ],
)
def test_no_training_set_is_solved_by_itself(monkeypatch, model, p, options):
    monkeypatch.delattr(Primal, "solve")
    result = of.evaluate(model, *regression_data(400, p), **options)
    assert result.engine == "ridge" and "real fits: 0" in result.explain()


def test_members_that_take_turns_keep_their_order(monkeypatch):
    X, y = classification_data(classes=4)
    grid = {"alpha": [1e4, 1, 300]}
    expected = of.select(RidgeClassifier(), grid, X, y, cv=3, engine="refit").estimates
    monkeypatch.setattr(family, "_ANSWER_VALUES", 1)
    result = of.select(RidgeClassifier(), grid, X, y, cv=3)
    assert result.engine == "ridge" and len(set(expected)) == 3
    np.testing.assert_allclose(result.estimates, expected)
