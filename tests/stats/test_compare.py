import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

import outfold as of
from outfold.stats.multiple import confidence_set_p_values, holm

rng = np.random.default_rng(1)
X = rng.normal(size=(120, 3))
y = X.sum(axis=1) + rng.normal(size=120)
PAIR = {"a": LinearRegression(), "b": Ridge(40.0)}


def split_differences(comparison):
    return comparison.evaluations["a"].split_scores - comparison.evaluations["b"].split_scores


def test_overlap_rule(echo_class, wrong_in):
    data = wrong_in(100, slice(15), slice(15, 20))
    result = of.compare({"a": echo_class(0), "b": echo_class(1)}, *data, cv=of.KFold(10))
    gap = result.difference("a", "b", "overlap")
    assert [gap.value, gap.se, gap.p_value] == pytest.approx([0.1, 0.066887, 0.138079], abs=1e-6)


def test_estimates_are_those_of_evaluate():
    result = of.compare(PAIR, X, y, metric="r2", seed=3)
    assert result.estimates["b"] == of.evaluate(PAIR["b"], X, y, metric="r2", seed=3).estimate
    assert (result.best, list(result.estimates)) == ("a", ["a", "b", "baseline"])
    forth, back = result.difference("a", "b"), result.difference("b", "a")
    assert forth.value == pytest.approx(result.estimates["a"] - result.estimates["b"])
    assert (forth.low, forth.p_value) == pytest.approx((-back.high, back.p_value))
    assert result.differences["baseline"].p_value > result.difference("baseline", "a").p_value
    assert list(result.to_frame()["model"]) == ["a", "b", "baseline"]


@pytest.mark.parametrize(
    ("method", "cv"),
    [("auto", 5), ("corrected-t", 5), ("5x2cv-t", of.KFold(2, 5)), ("5x2cv_f", of.KFold(2, 5)),
     ("diebold-mariano", of.RollingOrigin(splits=5)), ("auto", of.RollingOrigin(splits=5))],
)  # fmt: skip
def test_identical_models_tie(method, cv):
    result = of.compare({"a": Ridge(), "b": Ridge()}, X, y, cv=cv)
    assert result.difference("a", "b", method).p_value == 1
    assert result.best_set == ("a", "b")
    assert "cannot tell" in str(result)


def test_corrected_t_and_its_bayesian_twin():
    result = of.compare(PAIR, X, y, cv=of.KFold(5, repeats=2))
    d = split_differences(result)
    law = stats.t(9, d.mean(), np.sqrt((1 / 10 + 1 / 4) * d.var(ddof=1)))
    assert result.difference("a", "b", "corrected-t").p_value == pytest.approx(2 * law.sf(0))
    posterior = result.difference("a", "b", "bayesian", rope=0.1)
    assert (posterior.a_better, posterior.b_better) == pytest.approx((law.cdf(-0.1), law.sf(0.1)))
    assert posterior.a_better + posterior.equivalent + posterior.b_better == pytest.approx(1)


def test_five_by_two():
    result = of.compare(PAIR, X, y, cv=of.KFold(2, repeats=5))
    d = split_differences(result).reshape(5, 2)
    s2 = (d[:, 0] - d[:, 1]) ** 2 / 2
    t, f = d[0, 0] / np.sqrt(s2.mean()), (d**2).sum() / (2 * s2.sum())
    assert result.difference("a", "b", "5x2cv-t").p_value == pytest.approx(
        2 * stats.t.sf(abs(t), 5)
    )
    assert result.difference("a", "b", "5x2cv-f").p_value == pytest.approx(stats.f.sf(f, 10, 5))


def test_mcnemar(echo_class, wrong_in):
    data, cv = wrong_in(104, slice(18), slice(15, 23)), [(np.arange(100, 104), np.arange(100))]
    result = of.compare({"a": echo_class(0), "b": echo_class(1)}, *data, cv=cv)
    assert result.difference("a", "b", "McNemar").p_value == pytest.approx(
        stats.binomtest(5, 20).pvalue
    )


@pytest.mark.parametrize("h", [1, 3])
def test_diebold_mariano(echo, h):
    cv = of.RollingOrigin(60, horizon=h, step=1)
    result = of.compare({"a": echo(0), "b": echo(1)}, X, y, cv=cv, baseline=False)
    d = split_differences(result)
    count, centred = len(d), d - d.mean()
    g = np.correlate(centred, centred, "full")[count - 1 :] / count
    factor = np.sqrt((count + 1 - 2 * h + h * (h - 1) / count) / count)
    statistic = d.mean() / np.sqrt((g[0] + 2 * g[1:h].sum()) / count) * factor
    p_value = result.difference("a", "b", "diebold-mariano").p_value
    assert p_value == pytest.approx(2 * stats.t.sf(abs(statistic), count - 1))
    assert h > 1 or p_value == pytest.approx(stats.ttest_1samp(d, 0).pvalue)


def test_noise_has_no_skill():
    result = of.compare(PAIR, X, rng.normal(size=120))
    assert "no-skill" in [finding.code for finding in result.findings]
    assert "baseline" in result.best_set
    assert "No model beats the baseline" in result.verdict


@pytest.mark.parametrize("metric", ["error", "auc", "f1", "balanced_accuracy", "average_precision"])
def test_a_perfect_classifier_beats_the_baseline(echo_class, wrong_in, metric):
    result = of.compare(
        {"a": echo_class()}, *wrong_in(100, slice(0)), metric=metric, cv=of.KFold(5)
    )
    assert (result.best_set, result.verdict) == (("a",), "a beats the baseline.")


def test_the_baseline_suits_the_metric_and_gives_way():
    skewed = np.exp(y)
    median = of.evaluate(DummyRegressor(strategy="median"), X, skewed, metric="mae").estimate
    assert of.compare(PAIR, X, skewed, metric="mae").estimates["baseline"] == pytest.approx(median)
    own = of.compare({"a": PAIR["a"], "baseline": PAIR["b"]}, X, y)
    assert own.estimates["baseline"] == of.compare(PAIR, X, y).estimates["b"]
    assert list(of.compare([Ridge(), Ridge()], X, y, baseline=False).estimates) == [
        "Ridge 1",
        "Ridge 2",
    ]


@pytest.mark.parametrize("metric", ["error", "balanced_accuracy"])
@pytest.mark.parametrize("cv", [of.LeaveOneOut(), of.KFold(10, stratify=False)])
def test_even_classes_do_not_put_the_baseline_below_chance(echo_class, metric, cv):
    result = of.compare([echo_class()], X, np.arange(120) % 2, metric=[metric, "brier"], cv=cv)
    assert result.estimates["baseline"] == pytest.approx(0.5)
    assert result.evaluations["baseline"].estimates["brier"] == pytest.approx(0.25, abs=0.02)
    assert "No model beats the baseline" in result.verdict


def test_a_design_without_a_test_gives_no_verdict_on_the_baseline():
    result = of.compare(PAIR, X, X[:, 0], groups=np.arange(120) // 30, cv=of.Holdout())
    assert result.verdict == "a has the best mse, but this design cannot test its lead."


def test_a_strong_baseline_of_ones_own_casts_no_doubt_on_the_features():
    result = of.compare({"b": PAIR["b"], "baseline": PAIR["a"]}, X, y)
    assert [finding.code for finding in result.findings] == ["no-skill"]
    assert "features" not in result.findings[0].message


def test_holm_agrees_with_statsmodels():
    from statsmodels.stats.multitest import multipletests

    p_values = rng.random(9) ** 3
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_confidence_set_of_independent_models_follows_the_studentised_range():
    losses = np.array([0.0, 0.5, 1.0, 3.4])
    errors = np.sqrt(2) * (1 - np.eye(4))
    p_values = 2 * stats.norm.sf(np.abs(losses[:, None] - losses) / np.sqrt(2))
    found = confidence_set_p_values(losses, errors, p_values)
    assert found[3] == pytest.approx(stats.studentized_range.sf(3.4, 4, np.inf), abs=0.012)
    assert found[0] == 1


def test_the_best_of_many_equals_seldom_stands_alone(echo):
    models, sizes = {f"m{column}": echo(column) for column in range(6)}, []
    for seed in range(40):
        noise = np.random.default_rng(seed).normal(size=(200, 6))
        result = of.compare(models, noise, np.zeros(200), cv=of.Holdout(0.9), baseline=False)
        sizes.append(len(result.best_set))
    assert np.mean(np.array(sizes) == 6) >= 0.875


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: of.compare({}, X, y), "needs models"),
        (lambda: of.compare(Ridge(), X, y), "needs models"),
        (lambda: of.compare(PAIR, X, y, baseline=Ridge()), "name a model 'baseline'"),
        (lambda: of.compare({"a": Ridge(), "b": LogisticRegression()}, X, y > 0), "one kind"),
        (lambda: of.compare(PAIR, X, y).difference("a", "c"), "Unknown model"),
        (lambda: of.compare(PAIR, X, y).difference("a", "b", "mcnemar"), "one test set"),
        (lambda: of.compare(PAIR, X, y).difference("a", "b", "5x2cv-f"), "repeats=5"),
        (lambda: of.compare(PAIR, X, y).difference("a", "b", "diebold-mariano"), "RollingOrigin"),
        (lambda: of.compare(PAIR, X, y).difference("a", "b", rope=0.1), "bayesian"),
    ],
)
def test_refusals(call, reason):
    with pytest.raises(of.OutfoldError, match=reason):
        call()
