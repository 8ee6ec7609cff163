import numpy as np
import pytest
from contract import assert_matches_refit, make_case
from oracle import classification_data, refit_estimates, wrong
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import outfold as of

# imbalanced-learn can lag behind the newest scikit-learn.
imblearn = pytest.importorskip("imblearn", exc_type=ImportError)
over, under = imblearn.over_sampling, imblearn.under_sampling
make_pipeline = imblearn.pipeline.make_pipeline
FOLDS = KFold(3, shuffle=True, random_state=0)


def test_a_shortcut_behind_a_sampler():
    model = make_pipeline(over.SMOTE(random_state=0), RidgeClassifier(class_weight="balanced"))
    grid = {"ridgeclassifier__alpha": [0.1, 100]}
    assert_matches_refit(model, grid, make_case("frame", 2), "holdout", "pipeline+ridge")


@pytest.mark.parametrize(
    "sampler", [over.SMOTE(random_state=0), under.RandomUnderSampler(random_state=0)]
)
def test_samplers_touch_training_rows_only(sampler):
    X, y = classification_data(classes=3)
    model = make_pipeline(StandardScaler(), sampler, PCA(3), GaussianNB())
    grid = {"gaussiannb__var_smoothing": [1e-9, 1]}
    result = of.select(model, grid, X, y, cv=FOLDS)
    assert result.engine == "pipeline+bayes" and "could not vouch" not in result.explain()
    expected = refit_estimates(model, grid, X, y, FOLDS.split(X), loss=wrong)
    np.testing.assert_allclose(result.estimates, expected, rtol=1e-8)


@pytest.mark.parametrize("engine", ["auto", "refit"])
def test_weights_follow_the_rows_that_a_sampler_picks(engine):
    X, y = classification_data()
    weights = np.random.default_rng(0).exponential(size=len(y))
    sampler, tree = over.RandomOverSampler(random_state=0), DecisionTreeClassifier(random_state=0)
    losses = np.zeros(len(y))
    for train, test in FOLDS.split(X):
        sampler.fit_resample(X[train], y[train])
        rows = train[sampler.sample_indices_]
        fitted = clone(tree).set_params(max_depth=2).fit(X[rows], y[rows], weights[rows])
        losses[test] = fitted.predict(X[test]) != y[test]
    grid = {"decisiontreeclassifier__max_depth": [2, 3]}
    options = {"cv": FOLDS, "sample_weight": weights, "engine": engine}
    result = of.select(make_pipeline(sampler, tree), grid, X, y, **options)
    assert result.estimates[0] == pytest.approx(np.average(losses, weights=weights))
    with pytest.raises(of.OutfoldError, match="makes up new rows"):
        of.select(make_pipeline(over.SMOTE(), tree), grid, X, y, **options)
