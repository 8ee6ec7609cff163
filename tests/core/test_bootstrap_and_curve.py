import numpy as np
import pytest
from oracle import classification_data, fit_plainly, refit_estimate, regression_data
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor
from spies import Spy, numbered

import outfold as of
from outfold.stats.bootstrap import e632plus


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("metric", "power"), [("mse", 2), ("mae", 1)])
def test_every_bootstrap_estimate_equals_its_formula(metric, power, weighted):
    X, y = regression_data(40, 8)
    given = np.random.default_rng(0).uniform(0.5, 2, 40) if weighted else None
    w = np.ones(40) if given is None else given
    result = of.bootstrap_error(Ridge(), X, y, resamples=25, metric=metric, sample_weight=given)
    full = fit_plainly(Ridge(), X, y, np.arange(40), given).predict(X)
    apparent = np.average(np.abs(y - full) ** power, weights=w)
    gamma = np.average(np.abs(y[:, None] - full) ** power, weights=np.outer(w, w))
    left_out, optimism = np.full((25, 40), np.nan), []
    for draw, (train, test) in enumerate(of.Bootstrap(25).split(X)):
        losses = np.abs(y - fit_plainly(Ridge(), X, y, train, given).predict(X)) ** power
        left_out[draw, test] = losses[test]
        optimism.append(np.average(losses, weights=w) - np.average(losses[train], weights=w[train]))
    oob = np.average(np.nanmean(left_out, axis=0), weights=w)
    weight = 0.632 / (1 - 0.368 * (oob - apparent) / (gamma - apparent))
    assert apparent < oob < gamma
    assert (result.apparent, result.out_of_bag) == pytest.approx((apparent, oob))
    assert (result.no_information, result.optimism) == pytest.approx((gamma, np.mean(optimism)))
    assert result.e632 == pytest.approx(0.368 * apparent + 0.632 * oob)
    assert result.e632plus == pytest.approx((1 - weight) * apparent + weight * oob)


def test_the_clamps_of_632_plus():
    assert e632plus(0.1, 0.7, 0.5) == pytest.approx(0.632 * 0.7 + 0.368 * 0.5)
    assert e632plus(0.5, 0.6, 0.5) == pytest.approx(0.368 * 0.5 + 0.632 * 0.6)


def test_one_neighbour_on_noise():
    rng, results = np.random.default_rng(0), []
    for _ in range(8):
        X, y = rng.normal(size=(100, 3)), rng.permutation(100) % 2
        results.append(of.bootstrap_error(KNeighborsClassifier(1), X, y, resamples=25))
    assert np.mean([result.e632 for result in results]) == pytest.approx(0.32, abs=0.03)
    assert np.mean([result.e632plus for result in results]) == pytest.approx(0.5, abs=0.06)


def test_the_optimism_bootstrap_of_auc():
    X, y = classification_data(60, 8)
    result = of.bootstrap_error(
        LogisticRegression(), X, y, resamples=10, metric="auc", engine="refit"
    )
    gaps = []
    for train, _ in of.Bootstrap(10).split(X):
        scores = LogisticRegression().fit(X[train], y[train]).decision_function(X)
        gaps.append(roc_auc_score(y, scores) - roc_auc_score(y[train], scores[train]))
    assert result.optimism == pytest.approx(np.mean(gaps))
    assert result.no_information == pytest.approx(0.5)
    assert result.out_of_bag < result.e632plus < result.e632 < result.apparent


def test_the_bootstrap_draws_whole_groups_and_refuses_time():
    (X, y), groups = numbered(30), np.arange(30) // 3
    Spy.reset()
    of.bootstrap_error(Spy(), X, y, groups=groups, resamples=5)
    assert len(Spy.fits) == 6
    assert not any(
        np.ptp(np.bincount(ids, minlength=30).reshape(10, 3), axis=1).any() for ids in Spy.fits
    )
    with pytest.raises(of.OutfoldError, match="future"):
        of.bootstrap_error(Spy(), X, y, time=groups)


def test_the_curve_ends_at_the_ordinary_estimate():
    (X, y), cv = regression_data(100), of.KFold(5, seed=0)
    curve = of.learning_curve(Ridge(), X, y, sizes=[20, 0.5, 1.0], cv=cv)
    assert curve.sizes.tolist() == [20, 40, 80]
    assert curve.validation[-1] == pytest.approx(refit_estimate(Ridge(), X, y, cv.split(X)))
    resubstituted = [(train, train) for train, _ in cv.split(X)]
    assert curve.train[-1] == pytest.approx(refit_estimate(Ridge(), X, y, resubstituted))
    assert all(point.low < point.value < point.high for point in curve.intervals)


def test_subsets_are_nested_and_hold_whole_groups():
    (X, y), groups = numbered(100), np.arange(100) % 20
    Spy.reset()
    of.learning_curve(Spy(), X, y, sizes=[0.25, 0.5, 1.0], groups=groups, cv=of.Holdout())
    small, middle, large = sorted(map(set, Spy.fits), key=len)
    assert small < middle < large
    assert [len(set(groups[list(rows)])) * 5 for rows in (small, middle, large)] == [20, 40, 80]
    for train, both in Spy.log:
        assert not set(groups[train]) & set(groups[np.setdiff1d(both, train)])


def test_subsets_in_time_are_the_latest_rows():
    (X, y), time = numbered(100), np.arange(100) // 2
    Spy.reset()
    of.learning_curve(Spy(), X, y, sizes=[10], time=time, cv=of.RollingOrigin(30, 10))
    assert [ids.tolist() for ids in Spy.fits] == [list(range(50, 60)), list(range(70, 80))]


def test_small_subsets_hold_every_class():
    y = np.repeat([0, 1, 2], [180, 10, 10])
    curve = of.learning_curve(DummyClassifier(), numbered(200)[0], y, sizes=[6], metric="log_loss")
    assert curve.validation[0] < 1


def test_the_diagnosis_tells_bias_from_variance():
    X, y = regression_data(400, 3, noise=0.1)
    assert "bias" in of.learning_curve(LinearRegression(), X, y**2).diagnosis
    assert "More data would help," in of.learning_curve(DecisionTreeRegressor(), X, y).diagnosis
