from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

import outfold as of

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 3))
y = X.sum(axis=1) + rng.normal(size=60)


def ends(estimate):
    return [estimate.low, estimate.high]


@pytest.mark.parametrize(("errors", "expected"), [(10, [0.041927, 0.220036]), (0, [0, 0.076739])])
def test_overlap_rule_on_errors(echo_class, wrong_in, errors, expected):
    result = of.evaluate(echo_class(), *wrong_in(100, slice(errors)), cv=of.KFold(10))
    assert ends(result.interval(method="overlap")) == pytest.approx(expected, abs=1e-6)
    mirrored = result.rescore("accuracy").interval(method="overlap")
    assert ends(mirrored) == pytest.approx([1 - expected[1], 1 - expected[0]], abs=1e-6)


@pytest.mark.parametrize("repeats", [1, 3])
def test_overlap_rule_on_a_positive_loss_ignores_repeats(echo, repeats):
    losses = np.arange(1.0, 101)[:, None]
    result = of.evaluate(echo(), losses, np.zeros(100), metric="mae", cv=of.KFold(10, repeats))
    estimate = result.interval(method="overlap")
    assert [estimate.se, *ends(estimate)] == pytest.approx([4.215272, 42.791920, 59.596532])


@pytest.mark.parametrize(
    ("method", "errors", "trials", "expected"),
    [
        ("auto", 100, 1000, [0.082909, 0.120152]),
        ("Wilson", 100, 1000, [0.082909, 0.120152]),
        ("clopper_pearson", 100, 1000, [0.082105, 0.120288]),
        ("wald", 100, 1000, [0.081406, 0.118594]),
        ("wilson", 0, 20, [0, 0.161125]),
        ("Clopper-Pearson", 0, 20, [0, 0.168433]),
    ],
)
def test_one_test_set(echo_class, wrong_in, method, errors, trials, expected):
    cv = [(np.arange(trials, trials + 4), np.arange(trials))]
    result = of.evaluate(echo_class(), *wrong_in(trials + 4, slice(errors)), cv=cv)
    assert ends(result.interval(method=method)) == pytest.approx(expected, abs=1e-6)


def test_fold_formulas():
    result = of.evaluate(LinearRegression(), X, y, cv=of.KFold(5, repeats=2))
    scores, t = result.split_scores, stats.t.ppf(0.95, 9)
    for method, factor in {"naive": 1 / 10, "corrected-t": 1 / 10 + 1 / 4}.items():
        half = t * np.sqrt(factor * scores.var(ddof=1))
        expected = [scores.mean() - half, scores.mean() + half]
        assert ends(result.interval(0.9, method)) == pytest.approx(expected)
    se = result.predictions["loss"].std(ddof=0) / np.sqrt(60)
    assert result.interval(method="CV_CLT").high == pytest.approx(scores.mean() + 1.959964 * se)


def test_groups_use_the_cluster_variance(echo):
    import statsmodels.api as sm

    groups = np.arange(60) // 3
    result = of.evaluate(echo(), X, y, groups=groups, cv=5)
    fit = sm.OLS((y - X[:, 0]) ** 2, np.ones(60)).fit(
        cov_type="cluster", cov_kwds={"groups": groups}
    )
    assert result.interval(method="overlap").se == pytest.approx(fit.bse[0] * np.sqrt(1 + 5 / 4))


def test_auc_influence_against_a_loop(echo_class):
    scores, labels = stats.norm.cdf(X[:, :1]), (y > 0.5).astype(int)
    plan, squares = of.KFold(3, seed=1), []
    for _, test in plan.split(scores, labels):
        s, positive = scores[test, 0], labels[test] == 1
        auc = roc_auc_score(positive, s)
        curve = [(np.mean(s[~positive] < v) - auc) / labels.mean() for v in s[positive]]
        curve += [(np.mean(s[positive] > v) - auc) / (1 - labels.mean()) for v in s[~positive]]
        squares.append(np.mean(np.square(curve)))
    result = of.evaluate(echo_class(), scores, labels, metric="auc", cv=plan)
    assert result.interval(method="auc-influence").se == pytest.approx(
        np.sqrt(np.mean(squares) / 60)
    )


def test_bates_against_a_loop():
    def losses(train, test):
        design = np.column_stack([np.ones(60), X])
        return (y[test] - design[test] @ np.linalg.lstsq(design[train], y[train])[0]) ** 2

    tests = [test for _, test in of.KFold(5, repeats=20).split(X, y)]
    inside, outside, errors = [], [], []
    for first in range(0, 100, 5):
        folds, inner = tests[first : first + 5], [[] for _ in range(5)]
        for i, j in combinations(range(5), 2):
            train = np.setdiff1d(np.arange(60), [folds[i], folds[j]])
            inner[i] += list(losses(train, folds[j]))
            inner[j] += list(losses(train, folds[i]))
        for fold, own in zip(folds, inner, strict=True):
            out = losses(np.setdiff1d(np.arange(60), fold), fold)
            errors.append((np.mean(own) - out.mean()) ** 2 - out.var(ddof=1) / len(out))
            inside += own
            outside += list(out)
    floor = np.var(inside) / 59
    estimate = of.evaluate(LinearRegression(), X, y).interval(method="bates")
    assert estimate.se == pytest.approx(np.sqrt(np.clip(0.8 * np.mean(errors), floor, 5 * floor)))
    assert estimate.value == pytest.approx(
        np.mean(inside) - 1.6 * (np.mean(inside) - np.mean(outside))
    )


def test_conservative_z_has_the_spread_of_half_the_rows(echo):
    noise = rng.normal(size=(200, 1))
    estimate = of.evaluate(echo(), noise, np.zeros(200), metric="mae").interval(
        0.95, "conservative z"
    )
    half_sample = np.abs(noise).std() * np.sqrt(1 / 100 + 1 / (15 * 20))
    assert 0.5 * half_sample < estimate.se < 1.5 * half_sample
    assert estimate.low < np.sqrt(2 / np.pi) < estimate.high
    assert "180 rows" in estimate.target


@pytest.mark.parametrize("method", ["bates", "conservative-z"])
def test_refitting_methods_see_that_a_group_is_one_observation(echo, method):
    copies, groups = np.repeat(X[:30], 8, axis=0), np.arange(240) // 8
    result = of.evaluate(echo(), copies, np.zeros(240), groups=groups, metric="mae")
    assert result.interval(method=method).se > 0.8 * np.abs(X[:30, 0]).std() / np.sqrt(30)


@pytest.mark.parametrize(
    ("method", "options", "reason"),
    [
        ("wilson", {}, "one test set"),
        ("wilson", {"cv": of.Holdout()}, "error or accuracy"),
        ("cv-clt", {"groups": np.arange(60) // 3}, "without groups"),
        ("cv-clt", {"metric": "r2"}, "one loss per row"),
        ("corrected-t", {"time": np.arange(60)}, "ordered in time"),
        ("corrected-t", {"cv": of.Holdout()}, "two or more splits"),
        ("naive", {"cv": of.LeaveOneOut(), "metric": "r2"}, "too small"),
        ("bates", {"time": np.arange(60)}, "ordered in time"),
        ("auc-influence", {}, "auc"),
        ("corected-t", {}, "Did you mean 'corrected-t'"),
    ],
)
def test_a_method_that_does_not_fit_is_refused(echo, method, options, reason):
    with pytest.raises(of.OutfoldError, match=reason):
        of.evaluate(echo(), X, y, **options).interval(method=method)


@pytest.mark.parametrize("level", [0, 1, 95, "high", np.nan])
def test_a_bad_level_is_refused(echo, level):
    with pytest.raises(of.OutfoldError, match="between 0 and 1"):
        of.evaluate(echo(), X, y).interval(level)


def test_conservative_z_says_when_its_test_sets_are_too_small(echo_class):
    result = of.evaluate(echo_class(), X[:12], np.arange(12) % 2, metric="auc", cv=2)
    assert "too few to have auc" in result.interval(method="conservative-z").note
