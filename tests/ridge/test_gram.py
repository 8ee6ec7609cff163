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


def test_only_steps_that_learn_nothing_may_precede_the_scaler():
    chain = read_chain(make_pipeline(PolynomialFeatures(), StandardScaler(), Ridge()))
    assert chain.scaled and len(chain.steps) == 1
    assert read_chain(make_pipeline(FunctionTransformer(np.log1p), Ridge())) is not None
    assert read_chain(make_pipeline(StandardScaler(), PolynomialFeatures(), Ridge())) is None
    assert read_chain(make_pipeline(FunctionTransformer(lambda X: X / X.max()), Ridge())) is None
    assert read_chain(make_pipeline(StandardScaler(), Ridge(fit_intercept=False))) is None
