"""``Tuned`` as a scikit-learn estimator, and scikit-learn's searches as a ``Tuned``."""

import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from oracle import regression_data
from scipy.stats import loguniform
from sklearn import config_context
from sklearn import model_selection as theirs
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import BaggingRegressor
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import outfold as of
from outfold import sklearn as ours

X, y = regression_data()
ALPHAS = {"alpha": [0.01, 3.0, 10.0, 30.0]}
GROUPS = np.random.default_rng(0).permutation(80) // 4
LABELLED = np.column_stack([GROUPS, X])


class Spy(RegressorMixin, BaseEstimator):
    """Notes the first column of the rows that it is trained on, and of those it then predicts."""

    seen: ClassVar[list] = []

    def __init__(self, knob=0):
        self.knob = knob

    def fit(self, X, y):
        self.trained_ = set(np.asarray(X)[:, 0])
        return self

    def predict(self, X):
        self.seen.append((self.trained_, set(np.asarray(X)[:, 0])))
        return np.full(len(X), float(self.knob))


@pytest.fixture
def seen():
    Spy.seen.clear()
    return Spy.seen


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "tuned", [of.Tuned(Ridge(), ALPHAS), of.Tuned(LogisticRegression(), {"C": [0.1, 1]})]
)
def test_check_estimator(tuned):
    results = check_estimator(tuned, on_fail=None)
    assert len(results) > 40
    assert [one["check_name"] for one in results if one["status"] == "failed"] == []


def test_pickles_without_the_training_data():
    X, y = regression_data(5000, 20)
    tuned = of.Tuned(Ridge(), ALPHAS).fit(X, y)
    packed = pickle.dumps(tuned)
    assert len(packed) < X.nbytes / 20
    np.testing.assert_array_equal(pickle.loads(packed).predict(X), tuned.predict(X))
    assert pickle.loads(packed).selection_.estimate == tuned.selection_.estimate


@pytest.mark.parametrize("role", ["groups", "time"])
def test_a_named_column_is_no_feature(role):
    table = pd.DataFrame(LABELLED, columns=["id", *"abcde"])
    tuned = of.Tuned(Ridge(), ALPHAS).fit(table, y, **{role: "id"})
    expected = Ridge(**tuned.best_params_).fit(X, y).predict(X)
    np.testing.assert_allclose(tuned.predict(table), expected)
    np.testing.assert_allclose(tuned.predict(table.drop(columns="id")), expected)
    scores = theirs.cross_val_score(tuned, table, y, params={role: "id"}, error_score="raise")
    assert scores.min() > 0


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_it_through_scikit_learn(routing, seen):
    model = make_pipeline(FunctionTransformer(), of.Tuned(Spy(), {"knob": [0, 1]}, cv=3))
    given = {"params": {"groups": GROUPS}}
    if not routing:
        given = {"groups": GROUPS, "params": {"tuned__groups": GROUPS}}
    with config_context(enable_metadata_routing=routing):
        theirs.cross_val_score(model, LABELLED, y, cv=of.KFold(2), error_score="raise", **given)
    assert len(seen) == 2 * (6 + 1) and not any(train & test for train, test in seen)


def test_as_a_step_it_follows_the_verbs_seed(seen):
    model = make_pipeline(FunctionTransformer(), of.Tuned(Spy(), {"knob": [0, 1]}, cv=2))
    rows, folds = np.arange(80.0)[:, None], []
    for seed in (1, 1, 2):
        of.evaluate(model, rows, y, cv=theirs.KFold(2), seed=seed)
        folds.append(list(seen))
        seen.clear()
    assert folds[0] == folds[1] != folds[2]


def searches(module, model, **options):
    return [
        module.GridSearchCV(model, ALPHAS, **options),
        module.RandomizedSearchCV(
            model, {"alpha": loguniform(0.1, 100)}, n_iter=5, random_state=4, **options
        ),
    ]


@pytest.mark.parametrize("scoring", ["neg_mean_absolute_error", "neg_mean_squared_error"])
@pytest.mark.parametrize("module", [ours, theirs])
def test_a_search_is_opened_up_and_chooses_as_it_would(module, scoring):
    outer = theirs.KFold(4)
    for search in searches(module, Ridge(), cv=theirs.KFold(3), scoring=scoring):
        result = of.evaluate(search, X, y, cv=outer)
        nested = theirs.cross_validate(
            search, X, y, cv=outer, scoring="neg_mean_squared_error", return_estimator=True
        )
        assert result.engine == "ridge"
        assert list(result.chosen) == [one.best_params_ for one in nested["estimator"]]
        assert result.estimate == pytest.approx(-nested["test_score"].mean())


def first(results):
    return 0


SPIES = [
    theirs.GridSearchCV(Spy(), {"knob": [0, 1]}, cv=3),
    ours.RandomizedSearchCV(Spy(), {"knob": [0, 1, 2]}, n_iter=2),
    theirs.GridSearchCV(Spy(), {"knob": [0, 1]}, refit=first),
    make_pipeline(FunctionTransformer(), theirs.GridSearchCV(Spy(), {"knob": [0, 1]}, cv=3)),
]


@pytest.mark.parametrize("search", SPIES)
def test_declared_groups_and_time_reach_the_folds_of_a_search(search, seen):
    of.evaluate(search, LABELLED, y, groups=GROUPS, cv=2)
    assert len(seen) > 12 and not any(train & test for train, test in seen)
    seen.clear()
    of.evaluate(search, LABELLED, y, time=GROUPS, cv=2)
    assert len(seen) > 12 and all(max(train) < min(test) for train, test in seen)


def test_a_model_with_folds_of_its_own_keeps_groups_whole():
    model = make_pipeline(StandardScaler(), RidgeCV([0.1, 10]))
    fitted = of.evaluate(model, X, y, groups=GROUPS, cv=2).model[-1]
    assert fitted.alpha_ in (0.1, 10)
    assert not any(set(GROUPS[a]) & set(GROUPS[b]) for a, b in fitted.best_estimator_.cv)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (theirs.GridSearchCV(Ridge(), ALPHAS, cv=theirs.KFold(3)), "cuts group"),
        (theirs.GridSearchCV(Ridge(), ALPHAS, cv=theirs.KFold(3), refit=first), "cuts group"),
        (BaggingRegressor(theirs.GridSearchCV(Ridge(), ALPHAS)), "out of reach"),
        (RFECV(theirs.GridSearchCV(Ridge(), ALPHAS)), "out of reach"),
    ],
)
def test_inner_folds_that_would_cut_groups_are_refused(model, message):
    with pytest.raises(of.OutfoldError, match=message):
        of.evaluate(model, X, y, groups=GROUPS)


@pytest.mark.parametrize(
    "search",
    [
        theirs.GridSearchCV(Ridge(), None),
        theirs.GridSearchCV(Ridge(), ["alpha"]),
        theirs.GridSearchCV(Ridge(), ALPHAS, scoring=[]),
        theirs.GridSearchCV(Ridge(), ALPHAS, scoring=["r2", "neg_max_error"], refit="rmse"),
        theirs.RandomizedSearchCV(Ridge(), {"alpha": 1}, random_state=0),
    ],
)
def test_a_search_that_is_set_up_wrongly_is_refused(search):
    with pytest.raises(of.OutfoldError, match="SearchCV cannot be run"):
        of.evaluate(search, X, y)
