import numpy as np
import pytest
from contract import PLANS, make_case, plan_options
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler

from outfold.api.study import open_study
from outfold.engines.gram import Design, TrainingSets, read_chain


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("name", ["offset", "outlier", "one-row category", "weights"])
def test_moments_are_those_of_the_training_rows(name, plan):
    case = make_case(name, n=150)
    study = open_study([Ridge()], case.X, case.y, options={}, **plan_options(plan, 150))
    design, round = Design(case.X, (), case.y, case.weights), study.schedule.rounds[0]
    moments = TrainingSets(design).moments(round, range(len(round)))
    for split in range(0, len(round), 1 + len(round) // 20):
        rows = round.train(split)
        weights = None if case.weights is None else case.weights[rows]
        values = np.column_stack([case.X, case.y])[rows]
        expected = np.cov((values - values[0]).T, aweights=weights, ddof=0)
        np.testing.assert_allclose(
            moments.scatter[split] / moments.total[split], expected, rtol=1e-9, atol=1e-12
        )
        scaler = StandardScaler().fit(case.X[rows], sample_weight=weights)
        np.testing.assert_allclose(moments.scales(design)[split], scaler.scale_, rtol=1e-7)


@pytest.mark.parametrize("copies", [0, 1])
def test_rows_that_listed_splits_share_are_read_once(copies, monkeypatch):
    read, original = [], Design._read

    def spy(design, rows, shift):
        read.append(len(rows))
        return original(design, rows, shift)

    monkeypatch.setattr(Design, "_read", spy)
    case, rows = make_case("weights", n=100_000), np.arange(100_000)
    trains = [np.r_[rows[rows % 7 > fold], rows[6 : 6 + copies]] for fold in range(3)]
    splits = [(train, rows[::7]) for train in trains]
    study = open_study([Ridge()], case.X, case.y, options={}, cv=splits)
    design = Design(case.X, (), case.y, case.weights)
    moments = TrainingSets(design).moments(study.schedule.rounds[0], range(3))
    for train, scatter, total in zip(trains, moments.scatter, moments.total, strict=True):
        expected = np.cov(case.X[train].T, case.y[train], aweights=case.weights[train], ddof=0)
        np.testing.assert_allclose(scatter / total, expected, rtol=1e-9, atol=1e-12)
    assert (sum(read) < 100_000) == (copies == 0)


def test_only_steps_that_learn_nothing_may_precede_the_scaler():
    chain = read_chain(make_pipeline(PolynomialFeatures(), StandardScaler(), Ridge()))
    assert chain.scaled and len(chain.steps) == 1
    assert read_chain(make_pipeline(FunctionTransformer(np.log1p), Ridge())) is not None
    assert read_chain(make_pipeline(StandardScaler(), PolynomialFeatures(), Ridge())) is None
    assert read_chain(make_pipeline(FunctionTransformer(lambda X: X / X.max()), Ridge())) is None
    assert read_chain(make_pipeline(StandardScaler(), Ridge(fit_intercept=False))) is None
