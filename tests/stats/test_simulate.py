from itertools import product

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge

import outfold as of
from outfold.stats.components import variance_components


def linear(n, rng):
    X = rng.normal(size=(n, 4))
    return X, X.sum(axis=1) + rng.normal(size=n)


def risk_of_least_squares(n, p=4):
    return (1 + 1 / n) * (n - 2) / (n - p - 2)


def test_true_risk_and_bias_follow_theory():
    result = of.simulate(LinearRegression(), linear, 40, cv=2, datasets=150, test_rows=500)
    expected = {size: risk_of_least_squares(size) for size in (20, 40)}
    assert result.risk == pytest.approx(expected, rel=0.04)
    assert result.bias == pytest.approx(expected[20] - expected[40], abs=0.1)
    single, within, between = result.components
    assert result.variance == pytest.approx((single + 19 * within + 20 * between) / 40)
    assert result.coverage() > 0.9 > result.coverage(0.5)
    assert len(result.to_frame()) == 150
    assert "coverage" in str(result)


def test_variance_identity_by_enumeration():
    samples = np.array(list(product([0.0, 1.0], repeat=6)))
    chances = np.prod(np.where(samples == 1, 0.3, 0.7), axis=1)
    plan, X = of.KFold(3, shuffle=False, stratify=False), np.arange(6.0)[:, None]
    tables = [of.evaluate(DummyRegressor(), X, y, cv=plan).table for y in samples]
    means = np.array(
        [np.delete(samples, [i // 2 * 2, i // 2 * 2 + 1], 1).mean(1) for i in range(6)]
    )
    exact = np.cov((samples.T - means) ** 2, aweights=chances, ddof=0)
    single, within, between = variance_components(tables, chances)
    assert (single, within, between) == pytest.approx((exact[0, 0], exact[0, 1], exact[0, 2]))
    variance = np.cov([table.estimate for table in tables], aweights=chances, ddof=0)
    assert variance == pytest.approx((single + within + 4 * between) / 6)


def test_selection_shares():
    tuned = of.Tuned(Ridge(), {"alpha": [1.0, 1e4]})
    result = of.simulate(tuned, linear, 40, cv=3, datasets=4, test_rows=50, metric=["mse", "mae"])
    assert result.selected == {"alpha=1": 1.0}
    assert result.rescore("mae").truth == pytest.approx(np.sqrt(2 / np.pi * result.truth), rel=0.15)


def test_the_truth_of_a_holdout_is_more_precise_than_its_estimate():
    plan = of.Holdout(0.9)
    result = of.simulate(DummyRegressor(), linear, 4000, cv=plan, datasets=20, sizes=())
    assert result.truths["mse"].std() < result.estimates.std() / 2


def test_the_bootstrap_is_pessimistic_about_all_rows():
    result = of.simulate(LinearRegression(), linear, 20, cv=of.Bootstrap(2), datasets=40)
    assert result.risk[20] == pytest.approx(risk_of_least_squares(20), rel=0.1)
    assert result.truth > 1.15 * result.risk[20]


def test_no_bias_is_shown_where_no_truth_was_measured():
    def series(n, rng):
        return *linear(n, rng), {"time": np.arange(n)}

    assert "bias" not in str(of.simulate(Ridge(), series, 20, datasets=2))


def test_fresh_rows_without_a_class_are_refused():
    def rare(n, rng):
        return rng.normal(size=(n, 1)), np.where(np.arange(n) < 20, np.arange(n) % 2, 2)

    with pytest.raises(of.OutfoldError, match=r"data set 0.*Raise test_rows"):
        of.simulate(DummyClassifier(), rare, 30, cv=2, test_rows=10)


def test_roles_come_from_the_generator():
    with pytest.raises(of.OutfoldError, match="groups comes from generate"):
        of.simulate(Ridge(), linear, 20, groups=np.arange(20))


@pytest.mark.parametrize(
    "generate",
    [None, lambda n, rng: np.ones(n), lambda n, rng: (1, 2, 3), lambda n, rng: linear(20, rng)],
)
def test_a_bad_generator_is_refused(generate):
    with pytest.raises(of.OutfoldError, match="generate"):
        of.simulate(Ridge(), generate, 20)
