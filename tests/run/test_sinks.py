import numpy as np
import pytest
from oracle import refit_estimates, regression_data
from run.fakes import Traced

import outfold as of
from outfold.run import delivery, sinks


@pytest.mark.parametrize("joined", [1, 4, 1000])
def test_joined_and_binned_results_sum_as_a_plain_loop_does(joined, monkeypatch):
    monkeypatch.setattr(sinks, "MAX_BINS", 7)
    monkeypatch.setattr(delivery, "_MOST_JOINED", joined)
    (X, y), weights = regression_data(30), np.arange(1.0, 31)
    grid, plan = {"shift": [0.0, 1.0]}, of.KFold(10, repeats=3, seed=1)
    result = of.select(Traced(), grid, X, y, cv=plan, sample_weight=weights, n_jobs=1)
    plain = refit_estimates(Traced(), grid, X, y, plan.split(X, y), weights=weights)
    assert result.estimates == pytest.approx(plain, rel=1e-12)
