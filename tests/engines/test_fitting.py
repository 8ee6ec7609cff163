import pickle
from typing import ClassVar

import numpy as np
import pytest
from contract import Case, assert_matches_refit, assert_not_poisoned, refit_predictions, splits_of
from lightgbm import LGBMClassifier
from oracle import classification_data
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier
from xgboost.callback import EarlyStopping

import outfold as of

STOPPERS = [
    XGBClassifier(n_estimators=60, early_stopping_rounds=2, max_depth=2, n_jobs=1),
    XGBClassifier(n_estimators=60, callbacks=[EarlyStopping(rounds=2)], max_depth=2, n_jobs=1),
    LGBMClassifier(early_stopping_round=2, verbose=-1, n_jobs=1),
    LGBMClassifier(early_stopping_rounds=2, class_weight="balanced", verbose=-1, n_jobs=1),
    HistGradientBoostingClassifier(early_stopping=True, n_iter_no_change=2, max_depth=2),
]


class Spy(TransformerMixin, BaseEstimator):
    """Records the row ids in the first column, and drops it."""

    seen: ClassVar[list] = []

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        self.seen.append(X[:, 0].astype(int))
        return X[:, 1:]


def noise(n=200):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(n), rng.normal(size=(n, 3))])
    return X, rng.permutation(["no", "yes"] * (n // 2))


@pytest.mark.parametrize("role", ["groups", "time"])
@pytest.mark.parametrize("model", STOPPERS)
def test_the_stopping_set_is_a_respectful_part_of_the_training_rows(model, role):
    X, y = noise()
    labels = np.random.default_rng(1).permutation(200) // 5
    Spy.seen.clear()
    options = {role: labels, "cv": of.Holdout(), "n_jobs": 1}
    imblearn = pytest.importorskip("imblearn", exc_type=ImportError)
    pipeline = imblearn.pipeline.make_pipeline(Spy(), imblearn.over_sampling.SMOTE(), model)
    result = of.evaluate(pipeline, X, y, **options)
    fit, stop, test = Spy.seen
    assert sorted(np.concatenate(Spy.seen)) == list(range(200))
    assert set(test) == set(result.predictions["row"])
    assert not set(labels[fit]) & set(labels[stop])
    assert role == "groups" or labels[fit].max() < labels[stop].min()
    assert not [finding for finding in result.findings if finding.code == "fit-warning"]
    deployed = result.model
    assert sorted(np.concatenate(Spy.seen[3:])) == list(range(200))
    assert set(deployed.predict(X)) <= {"no", "yes"}


@pytest.mark.parametrize("engine", ["auto", "refit"])
@pytest.mark.parametrize("model", STOPPERS[:3:2])
def test_early_stopping_on_noise_reports_chance(model, engine):
    X, y = noise(600)
    weights = np.linspace(1, 2, 600)
    result = of.evaluate(model, X[:, 1:], y, cv=20, engine=engine, sample_weight=weights)
    assert result.estimate == pytest.approx(0.5, abs=0.04)
    fitted = pickle.loads(pickle.dumps(result.model))
    if isinstance(model, XGBClassifier):
        assert fitted.estimator_.get_booster().num_boosted_rounds() < 30
    else:
        assert fitted.n_iter_ < 30


@pytest.mark.parametrize("model", STOPPERS[::2])
def test_stopping_never_sees_held_out_targets(model):
    assert_not_poisoned(model, Case(*classification_data(150)), "grouped", None)


def test_a_rare_class_stays_in_the_fit():
    X, y = noise(60)
    y[7] = "odd"
    for seed in range(3):
        model = of.evaluate(STOPPERS[2], X, y, cv=2, seed=seed).model
        assert list(model.classes_) == ["no", "odd", "yes"]


def test_too_few_groups_to_stop_on():
    with pytest.raises(of.OutfoldError, match="too few"):
        of.evaluate(STOPPERS[2], *noise(), groups=np.arange(200) % 2, cv=2)


def test_automatic_stopping_in_a_pipeline_keeps_groups_whole_and_shares_sizes():
    X, y = noise(13_000)
    groups = np.arange(13_000) // 10
    model = make_pipeline(Spy(), HistGradientBoostingClassifier(max_depth=1, n_iter_no_change=1))
    arguments = (model, {"histgradientboostingclassifier__max_iter": [1, 40, 50]}, X, y)
    options = {"groups": groups, "cv": of.Holdout(), "metric": "log_loss", "n_jobs": 1}
    Spy.seen.clear()
    result = of.select(*arguments, **options)
    fit, stop, _ = Spy.seen
    assert len(fit) < 10_000 < len(fit) + len(stop)
    assert not set(groups[fit]) & set(groups[stop])
    assert result.engine == "ensembles"
    assert result.estimates[1] == result.estimates[2]
    np.testing.assert_allclose(
        result.estimates, of.select(*arguments, **options, engine="refit").estimates
    )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(random_state=0),
        RandomForestClassifier(2, random_state=0),
        KNeighborsClassifier(2),
        LogisticRegression(),
        RidgeClassifier(),
        GaussianNB(),
        MultinomialNB(),
        SVC(),
        VotingClassifier(
            [("only", make_pipeline(StandardScaler(copy=False), GaussianNB()))], voting="soft"
        ),
    ],
    ids=lambda model: type(model).__name__,
)
def test_kept_predictions_are_those_of_predict(model, classes):
    X, y = classification_data(60, 2, classes)
    case, plan = Case(X.round() + 5, y), {"cv": of.KFold(3)}
    result = of.evaluate(model, case.X, y, engine="refit", **plan)
    expected = refit_predictions(clone(model), case, splits_of(model, case, plan))
    np.testing.assert_array_equal(result.table.outputs.predicted[0], expected)
    if hasattr(model, "predict_proba"):
        shares = refit_predictions(model, case, splits_of(model, case, plan), "predict_proba")
        np.testing.assert_allclose(result.table.outputs.scores[0], shares, atol=1e-12)


def test_a_tree_still_meets_missing_and_infinite_values():
    X, y = classification_data()
    X[::3, 0] = np.nan
    case, model = Case(X, y), DecisionTreeClassifier(random_state=0)
    assert_matches_refit(model, {"max_depth": [2, 9]}, case, "kfold", "refit")
    X[0, 0] = 1e300
    with pytest.raises(of.OutfoldError, match="too large"):
        of.evaluate(model, np.nan_to_num(X), y)


def test_a_pipeline_keeps_its_own_cache(tmp_path):
    model = make_pipeline(StandardScaler(), GaussianNB(), memory=str(tmp_path))
    of.evaluate(model, *classification_data(), cv=2)
    assert list(tmp_path.rglob("*.pkl"))
