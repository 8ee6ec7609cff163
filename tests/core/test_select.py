import numpy as np
import pytest
from oracle import refit_estimate, refit_estimates, regression_data
from scipy import sparse, stats
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    cross_val_score,
    validation_curve,
)
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from spies import Spy, numbered

import outfold as of
from outfold.api.candidates import complexity
from outfold.core.learner import Learner

ALPHAS = {"alpha": np.logspace(-1, 3, 9)}


class OneColumn(ClassifierMixin, BaseEstimator):
    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self

    def decision_function(self, X):
        return X[:, self.column]

    def predict(self, X):
        return (X[:, self.column] > 0).astype(int)


class Stored(RegressorMixin, BaseEstimator):
    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, self.column]


def test_estimates_follow_the_order_of_parameter_grid():
    X, y = regression_data()
    grid, cv = {"C": [0.1, 10], "kernel": ["rbf", "linear"]}, of.KFold(4, seed=1)
    result, expected = (
        of.select(SVR(), grid, X, y, cv=cv),
        refit_estimates(SVR(), grid, X, y, cv.split(X)),
    )
    assert result.estimates == pytest.approx(expected)
    assert result.best_params == result.candidates[expected.argmin()]
    assert result.model.predict(X) == pytest.approx(SVR(**result.best_params).fit(X, y).predict(X))


@pytest.mark.parametrize("engine", ["auto", "refit"])
def test_nested_cv_equals_a_search_inside_cross_val_score(engine):
    X, y = regression_data(100, 20, noise=4)
    search = GridSearchCV(Ridge(), ALPHAS, cv=KFold(4), scoring="neg_mean_squared_error")
    expected = -cross_val_score(search, X, y, cv=KFold(5), scoring="neg_mean_squared_error")
    for inner in (KFold(4), None):
        result = of.evaluate(of.Tuned(Ridge(), ALPHAS, cv=inner), X, y, cv=KFold(5), engine=engine)
        assert result.split_scores == pytest.approx(expected)
        assert 0 < result.stability <= 1


def test_aligned_inner_folds_take_half_the_fits():
    Spy.reset()
    result = of.evaluate(of.Tuned(Spy(), {"shift": [0, 1, 2]}), *numbered(50))
    assert len(Spy.fits) == 45 * 3 + 10
    assert result.model.shift == 0
    assert len(Spy.fits) == 55 * 3 + 1


def test_the_one_standard_error_rule_takes_the_largest_penalty_within_reach():
    (X, y), cv = regression_data(noise=3), KFold(5)
    _, scores = validation_curve(
        Ridge(),
        X,
        y,
        param_name="alpha",
        param_range=ALPHAS["alpha"],
        cv=cv,
        scoring="neg_mean_squared_error",
    )
    means = -scores.mean(axis=1)
    reach = means.min() + stats.sem(scores[means.argmin()])
    result = of.select(Ridge(), ALPHAS, X, y, cv=cv, rule="1se")
    assert result.best_params["alpha"] == ALPHAS["alpha"][means <= reach].max()
    assert result.best_index > means.argmin()
    reverse = of.select(Ridge(), ALPHAS, X, y, cv=cv, rule="1se", simpler=lambda p: p["alpha"])
    assert reverse.best_params["alpha"] == ALPHAS["alpha"][means <= reach].min()


def test_the_validation_curve_has_the_training_error():
    (X, y), cv = regression_data(60, 1), KFold(5)
    model, name = (
        make_pipeline(PolynomialFeatures(), LinearRegression()),
        "polynomialfeatures__degree",
    )
    train, _ = validation_curve(
        model, X, y, param_name=name, param_range=[1, 3, 5], cv=cv, scoring="neg_mean_squared_error"
    )
    result = of.select(model, {name: [1, 3, 5]}, X, y, cv=cv, rule="1se")
    assert result.training == pytest.approx(-train.mean(axis=1))
    assert result.best_params == {name: 1}


def test_random_search_is_seeded_and_families_compete():
    X, y = regression_data()
    grid = {"alpha": stats.loguniform(0.01, 100)}
    first, second = (of.select(Ridge(), grid, X, y, draws=7) for _ in range(2))
    assert len(first.candidates) == 7
    assert first.candidates == second.candidates
    models = {"knn": KNeighborsRegressor(), "ridge": Ridge()}
    result = of.select(models, {"knn": {"n_neighbors": [1, 5]}}, X, y)
    assert result.best_params == {"model": "ridge"}
    assert isinstance(result.model, Ridge)


@pytest.mark.parametrize(("metric", "cv"), [("error", 5), ("auc", 5), ("auc", 2)])
def test_the_winner_of_a_hundred_on_noise_is_reported_at_chance(metric, cv):
    own, corrected, nested = [], [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X, y, grid = rng.normal(size=(200, 100)), np.arange(200) % 2, {"column": range(100)}
        result = of.select(OneColumn(), grid, X, y, cv=cv, metric=metric)
        own.append(result.estimates[result.best_index])
        corrected.append(result.estimate)
        if metric == "error":
            nested.append(of.evaluate(of.Tuned(OneColumn(), grid), X, y, cv=5).estimate)
    assert abs(np.mean(own) - 0.5) > 0.07
    assert abs(np.mean(corrected) - 0.5) < 0.03
    assert not nested or abs(np.mean(nested) - 0.5) < 0.03


@pytest.mark.parametrize(
    "cv",
    [
        of.Bootstrap(6),
        ShuffleSplit(6, test_size=0.6, random_state=0),
        RepeatedKFold(n_splits=2, n_repeats=4, random_state=0),
        of.RollingOrigin(40, horizon=130, step=5),
    ],
)
def test_the_correction_of_auc_holds_where_test_sets_overlap(cv):
    corrected = []
    for seed in range(5):
        X, y = np.random.default_rng(seed).normal(size=(200, 40)), np.arange(200) % 2
        result = of.select(OneColumn(), {"column": range(40)}, X, y, cv=cv, metric="auc")
        corrected.append(result.estimate)
    assert np.mean(corrected) < 0.54


def test_a_scorer_on_overlapping_test_sets_cannot_be_corrected():
    def scorer(model, X, y):
        return model.score(X, y)

    result = of.select(Ridge(), ALPHAS, *regression_data(), cv=of.Bootstrap(5), metric=scorer)
    assert np.isnan(result.estimate)
    assert "Use K-fold." in str(result)


def test_auc_on_pairs_cannot_be_corrected():
    (X, y), cv = regression_data(), of.LeavePOut(2, sample=200)
    result = of.select(OneColumn(), {"column": [0, 1]}, X, (y > 0) * 1, cv=cv, metric="auc")
    assert np.isnan(result.estimate)


def test_the_winner_gets_no_interval_from_equal_scores_or_two_groups():
    X, y = regression_data()
    perfect = of.select(OneColumn(), {"column": [0, 1]}, X, (X[:, 0] > 0).astype(int))
    two_groups = of.select(Ridge(), ALPHAS, X, y, groups=np.arange(len(y)) % 2)
    for result in (perfect, two_groups):
        assert np.isfinite(result.estimate)
        assert not result.interval().has_interval


def test_the_correction_after_a_race_says_that_it_is_incomplete():
    X, y = regression_data()
    raced = of.select(Stored(), {"column": [0, 1]}, np.column_stack([y, X]), y + X[:, 1], race=True)
    assert "survivors" in raced.interval().note


def test_a_setting_drawn_twice_does_not_tie_with_itself():
    result = of.select(Stored(), {"column": stats.randint(0, 2)}, *regression_data(), draws=8)
    assert not result.findings
    assert len(result.summary().rows) == 2


@pytest.mark.parametrize(
    ("model", "grid", "found"),
    [
        (
            {"ridge": Ridge(), "lasso": Lasso()},
            {"ridge": {"alpha": [10, 100, 1000]}, "lasso": {"alpha": [9, 99, 999]}},
            True,
        ),
        (DecisionTreeRegressor(), {"min_samples_split": [2, 20, 40]}, False),
    ],
)
def test_the_edge_is_that_of_the_winners_own_grid_and_can_be_passed(model, grid, found):
    X, _ = regression_data()
    findings = of.select(model, grid, X, X[:, 0]).findings
    assert ("grid-edge" in [finding.code for finding in findings]) == found


@pytest.mark.parametrize("unlimited", [None, 0, -1])
def test_no_limit_is_the_most_complex(unlimited):
    learners = [Learner(Stored(), "trees", {"max_depth": depth}) for depth in (unlimited, 5, 2)]
    assert list(complexity(learners, None)) == [2, 1, 0]


@pytest.mark.parametrize(
    ("grid", "simpler", "reason"),
    [
        ({"min_samples_leaf": [2, 0.4]}, None, "counts and as shares"),
        ({"max_depth": [1, 2]}, "max_depth", "simpler must be a function"),
        ({"max_depth": [1, 2]}, lambda params: params["depth"], "KeyError"),
        ({"max_depth": [1, None]}, lambda params: params["max_depth"], "sorted"),
        ({"ccp_alpha": stats.loguniform}, None, "lacks its arguments"),
        ({"max_depth": np.array(2)}, None, "in a list"),
    ],
)
def test_a_search_that_makes_no_sense_is_refused(grid, simpler, reason):
    with pytest.raises(of.OutfoldError, match=reason):
        of.select(DecisionTreeRegressor(), grid, *regression_data(), rule="1se", simpler=simpler)


@pytest.mark.parametrize("declared", ["groups", "time"])
def test_the_correction_is_the_same_on_a_shortcut(declared):
    (X, y), structure = regression_data(), {declared: np.arange(80) // 2}
    fast, slow = (
        of.select(Ridge(), ALPHAS, X, y, engine=e, **structure) for e in ("auto", "refit")
    )
    assert fast.estimate == pytest.approx(slow.estimate)
    assert fast.interval().low < fast.estimate < fast.interval().high


def test_racing_saves_fits_and_picks_within_a_standard_error_of_the_best():
    grid, good, fits = {"column": range(15)}, 0, 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        y = rng.normal(size=150)
        X = rng.normal(size=(150, 15)) * rng.uniform(0.2, 1.5, 15)
        full, raced = (of.select(Stored(), grid, X, y, race=race) for race in (False, True))
        best = full.best_index
        good += (
            full.estimates[raced.best_index] <= full.estimates[best] + full.standard_errors[best]
        )
        fits += raced.correction.search.roster.work.fits
    assert good >= 38
    assert fits < 0.7 * 40 * 150


def test_racing_inside_nested_cv_shares_fits_too():
    Spy.reset()
    (X, y), grid = numbered(100), {"shift": range(10)}
    raced = of.evaluate(of.Tuned(Spy(), grid, race=True), X, y)
    assert len(Spy.fits) < 0.5 * 450
    assert raced.chosen == of.evaluate(of.Tuned(Spy(), grid), X, y).chosen


def test_many_splits_are_binned_without_changing_the_estimate():
    X, y = regression_data(5000, 2)
    cv = of.LeaveOneOut()
    search, single = of.select(Ridge(), {}, X, y, cv=cv), of.evaluate(Ridge(), X, y, cv=cv)
    assert search.estimates[0] == pytest.approx(single.estimate)
    assert search.standard_errors[0] == pytest.approx(stats.sem(single.split_scores), rel=0.05)


@pytest.mark.parametrize(
    "kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, np.ndarray.tolist]
)
def test_other_containers_give_the_same_estimate(kind):
    (X, y), cv = regression_data(), of.KFold(3, seed=0)
    expected = refit_estimate(SVR(gamma=0.1), X, y, cv.split(X))
    assert of.evaluate(SVR(gamma=0.1), kind(X), y, cv=cv).estimate == pytest.approx(expected)


def test_a_precomputed_kernel_is_cut_on_both_axes():
    X, y = regression_data()
    direct = of.evaluate(SVR(kernel="linear"), X, y).estimate
    assert of.evaluate(SVR(kernel="precomputed"), X @ X.T, y).estimate == pytest.approx(
        direct, rel=1e-3
    )


def test_a_list_of_texts_reaches_the_model_as_a_list():
    texts = [f"{word} item{i}" for i in range(15) for word in ("good", "bad")]
    model = make_pipeline(CountVectorizer(), MultinomialNB())
    assert of.evaluate(model, texts, ["up", "down"] * 15).estimate == 0


@pytest.mark.parametrize("metric", ["mse", "r2"])
def test_repeats_do_not_shrink_the_margin_of_the_one_standard_error_rule(metric):
    X, y = regression_data(400, 3)
    cv = of.KFold(10, repeats=9)
    search = of.select(Ridge(), {}, X, y, cv=cv, metric=metric)
    scores = of.evaluate(Ridge(), X, y, cv=cv, metric=metric).split_scores
    assert search.standard_errors[0] == pytest.approx(scores.std(ddof=1) / np.sqrt(10), rel=0.2)


def test_a_regressor_among_classifiers_is_refused():
    X, y = regression_data()
    model = make_pipeline(MultinomialNB())
    with pytest.raises(of.OutfoldError, match="is a regressor, in a search for a classifier"):
        of.select(model, {"multinomialnb": [Ridge(), MultinomialNB()]}, X, y > 0)
