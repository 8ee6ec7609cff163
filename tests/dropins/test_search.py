"""The drop-in searches against scikit-learn's own."""

import pickle
import warnings

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from oracle import classification_data, regression_data
from scipy.stats import loguniform
from sklearn import model_selection as theirs
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier

import outfold as of
from outfold import sklearn as ours

X, y = regression_data()
ALPHAS = {"alpha": [0.01, 1.0, 30.0, 1000.0]}

REGRESSORS = [
    (Ridge(), "alpha", [0.01, 1.0, 30.0, 1000.0]),
    (Lasso(tol=1e-12, max_iter=10**5), "alpha", [0.01, 0.1, 1.0, 100.0]),
    (KernelRidge(kernel="rbf"), "alpha", [0.1, 1.0, 10.0]),
    (KNeighborsRegressor(), "n_neighbors", [1, 4, 9, 500]),
    (DecisionTreeRegressor(random_state=0), "max_depth", [1, 3, None]),
]
CLASSIFIERS = [
    (LogisticRegression(tol=1e-10, max_iter=5000), "C", [0.01, 1.0, 10.0]),
    (KNeighborsClassifier(), "n_neighbors", [1, 3, 7, 11]),
    (RandomForestClassifier(random_state=0), "n_estimators", [1, 2, 4]),
    (SVC(), "C", [0.1, 1.0]),
    (GaussianNB(), "var_smoothing", [1e-9, 1.0]),
]
REGRESSION_SCORES = [None, "neg_mean_squared_error", "neg_mean_absolute_error", "neg_max_error"]
CLASS_SCORES = [None, "f1_macro", "balanced_accuracy", "neg_log_loss", "roc_auc", "roc_auc_ovr"]
SPLITTERS = [
    3,
    theirs.KFold(4, shuffle=True, random_state=1),
    theirs.RepeatedKFold(n_splits=2, n_repeats=2, random_state=2),
    theirs.ShuffleSplit(3, train_size=0.5, test_size=0.3, random_state=3),
    theirs.TimeSeriesSplit(3),
    theirs.GroupKFold(3),
    of.KFold(3),
]


def assert_same_results(mine, expected, rtol=1e-5):
    assert list(mine.cv_results_) == list(expected.cv_results_)
    assert mine.cv_results_["params"] == expected.cv_results_["params"]
    for key, values in expected.cv_results_.items():
        if key.startswith(("split", "mean_test", "mean_train", "rank")):
            np.testing.assert_allclose(mine.cv_results_[key], values, rtol, 1e-7, err_msg=key)
    assert mine.best_params_ == expected.best_params_


@st.composite
def searches(draw):
    classes, seed = draw(st.sampled_from([0, 0, 2, 3])), draw(st.integers(0, 99))
    model, name, values = draw(st.sampled_from(CLASSIFIERS if classes else REGRESSORS))
    if draw(st.booleans()):
        model, name = Pipeline([("scale", StandardScaler()), ("last", model)]), f"last__{name}"
    grid = {name: draw(st.lists(st.sampled_from(values), min_size=1, unique=True))}
    options = {
        "scoring": draw(st.sampled_from(CLASS_SCORES if classes else REGRESSION_SCORES)),
        "cv": draw(st.sampled_from(SPLITTERS)),
        "return_train_score": draw(st.booleans()),
    }
    data = classification_data(61, 4, classes, seed) if classes else regression_data(61, 4, seed)
    is_grouped = isinstance(options["cv"], theirs.GroupKFold | of.KFold)
    return model, grid, options, data, np.arange(61) // 3 if is_grouped else None


@settings(max_examples=70, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
@given(searches())
def test_any_search_agrees_with_scikit_learn(case):
    model, grid, options, data, groups = case
    with warnings.catch_warnings(action="ignore"):
        expected = theirs.GridSearchCV(model, grid, **options).fit(*data, groups=groups)
        mine = ours.GridSearchCV(model, grid, **options)
        if np.isnan(expected.cv_results_["mean_test_score"]).all():
            with pytest.raises(of.OutfoldError, match="NaN"):
                mine.fit(*data, groups=groups)
        else:
            assert_same_results(mine.fit(*data, groups=groups), expected)


def test_fitted_attributes_are_scikit_learns(runs):
    options = {"scoring": ["r2", "neg_mean_absolute_error"], "refit": "r2", "random_state": 0}
    mine, expected = (
        module.RandomizedSearchCV(Ridge(), {"alpha": loguniform(0.01, 100)}, **options).fit(X, y)
        for module in (ours, theirs)
    )
    assert runs[0].engine == "ridge"
    assert_same_results(mine, expected)
    public = [{name for name in vars(one) if not name.startswith("_")} for one in (mine, expected)]
    assert public[0] == public[1]
    assert mine.score(X, y) == expected.score(X, y)
    assert mine.selection_.metric == "r2"


@pytest.mark.parametrize(
    ("model", "grid", "engine"),
    [
        (RandomForestClassifier(random_state=0), {"n_estimators": [2, 4]}, "ensembles"),
        (KNeighborsClassifier(), {"n_neighbors": [1, 3, 5, 7]}, "neighbors"),
        (LogisticRegression(tol=1e-8), {"C": np.logspace(-2, 1, 8)}, "logistic"),
    ],
)
@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_classifiers_reach_their_shortcuts(model, grid, engine, scoring, runs):
    mine, expected = (
        module.GridSearchCV(model, grid, scoring=scoring, cv=3).fit(*classification_data())
        for module in (ours, theirs)
    )
    assert_same_results(mine, expected)
    assert runs[0].engine == engine


def test_a_failed_candidate_is_scored_as_in_scikit_learn():
    grid = {"solver": ["lbfgs", "cholesky"]}
    with pytest.warns(FitFailedWarning, match="5 fits failed out of a total of 10"):
        search = ours.GridSearchCV(Ridge(), grid, error_score=-1).fit(X, y)
    assert search.cv_results_["mean_test_score"][0] == -1
    assert search.selection_.best_params == search.best_params_ == {"solver": "cholesky"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("verbose", [0, 1])
def test_no_winner_is_picked_from_all_nan_scores(verbose):
    search = ours.GridSearchCV(Ridge(), ALPHAS, cv=theirs.LeaveOneOut(), verbose=verbose)
    with pytest.raises(of.OutfoldError, match="mean score is NaN"):
        search.fit(X[:6], y[:6])


@pytest.mark.parametrize("options", [{}, {"verbose": 1}, {"return_train_score": True}])
def test_selection_is_that_of_select(options):
    groups, cv = np.arange(80) // 4, theirs.GroupKFold(4)
    search = ours.GridSearchCV(Ridge(), ALPHAS, cv=cv, scoring="neg_mean_squared_error", **options)
    selection = search.fit(X, y, groups=groups).selection_
    expected = of.select(Ridge(), ALPHAS, X, y, cv=cv, groups=groups)
    np.testing.assert_allclose(selection.estimates, -search.cv_results_["mean_test_score"])
    assert selection.best_params == search.best_params_
    assert selection.estimate == pytest.approx(expected.estimate)
    assert selection.interval().low == pytest.approx(expected.interval().low)


def test_a_fitted_search_pickles_without_its_data_and_clones():
    X, y = regression_data(5000, 20)
    search = ours.GridSearchCV(Ridge(), ALPHAS).fit(X, y)
    packed = pickle.dumps(search)
    loaded = pickle.loads(packed)
    assert len(packed) < X.nbytes / 20
    assert loaded.selection_.estimate == search.selection_.estimate
    np.testing.assert_array_equal(loaded.predict(X), search.predict(X))
    assert type(clone(search)) is ours.GridSearchCV and not hasattr(clone(search), "selection_")


def test_the_selection_of_a_handed_over_search_is_of_the_data_as_they_were():
    X, y = regression_data()
    search = ours.GridSearchCV(Ridge(), ALPHAS, scoring="neg_mean_squared_error", verbose=1)
    with pytest.raises(of.OutfoldError, match="before pickling"):
        _ = pickle.loads(pickle.dumps(search.fit(X, y))).selection_
    X[:, 0] = 0
    np.testing.assert_allclose(search.selection_.estimates, -search.cv_results_["mean_test_score"])
    rows = X.tolist()
    search.fit(rows, y)
    rows[0][0] += 1
    with pytest.raises(of.OutfoldError, match="changed in place"):
        _ = search.selection_


def test_boosters_keep_their_own_seed_and_their_own_refusals(runs):
    X, labels = classification_data()
    model, grid = LGBMClassifier(colsample_bytree=0.5, verbose=-1), {"n_estimators": [3, 9]}
    mine, expected = (
        module.GridSearchCV(model, grid, cv=3, scoring="neg_log_loss").fit(X, labels)
        for module in (ours, theirs)
    )
    assert_same_results(mine, expected)
    assert runs[0].fits == 3
    with pytest.raises(ValueError, match="Invalid classes"):
        ours.cross_val_score(XGBClassifier(n_estimators=2), X, labels + 1)
    with pytest.raises(ValueError, match="validation dataset"):
        ours.cross_val_score(XGBClassifier(early_stopping_rounds=2), X, labels)
