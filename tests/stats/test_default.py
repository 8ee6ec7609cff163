from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.signal import lfilter
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import average_precision_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import outfold as of
from benchmarks.coverage.laws import Classes, Grouped, Numbers
from outfold.api.coupling import with_coupling
from outfold.stats.coupling import linear_coupling
from outfold.stats.learned import Calibration
from outfold.stats.scored import small_fold_bias

rng = np.random.default_rng(3)
X = rng.random((90, 2))
y = X[:, 0] + rng.normal(size=90) / 3
labels = (y > 0.5).astype(int)
SPLITS = [(np.arange(40), np.arange(50, 70)), (np.arange(30, 90), np.arange(25))]
DESIGNS = {
    "repeated": {"cv": of.KFold(3, repeats=2)},
    "groups": {"groups": np.arange(90) // 3, "cv": 5},
    "groups left out": {"groups": np.arange(90) // 9, "cv": of.LeaveOneOut()},
    "weights": {"sample_weight": rng.integers(3, size=90), "cv": 3},
    "leave-p-out": {"cv": of.LeavePOut(15, sample=8)},
    "holdout": {"cv": of.Holdout(0.5)},
    "holdouts": {"cv": of.Holdout(0.3, repeats=5)},
    "bootstrap": {"cv": of.Bootstrap(5)},
    "shares": {"cv": of.Splits(SPLITS, weights=[1, 3])},
    "rolling": {"time": np.arange(90), "cv": 4},
    "latest": {"time": np.arange(90), "cv": of.Holdout(0.5)},
    "panel": {"time": np.arange(90) // 5, "groups": np.arange(90) % 5, "cv": 4},
    "new groups": {
        "time": np.arange(90) // 5,
        "groups": np.arange(90) % 5,
        "cv": of.RollingOrigin(splits=2, new_groups=True),
    },
    "blocked": {"time": np.arange(90), "cv": of.PurgedKFold(4)},
}


def measured(model, X, y):
    result = of.evaluate(model, X, y)
    return with_coupling(result.table, result.recipe).coupling


@pytest.mark.parametrize("design", DESIGNS)
def test_every_design_and_metric_has_an_interval_and_a_test(echo, echo_class, design):
    for model, target, metrics in [
        (echo, y, ["mse", "rmse", "r2", "explained_variance", lambda true, said: true - said]),
        (echo_class, labels, ["accuracy", "log_loss", "brier", "f1", "auc", "average_precision"]),
    ]:
        result = of.compare(
            [model(0), model(1)], X, target, metric=metrics, baseline=False, **DESIGNS[design]
        )
        for metric in result._first.metrics:
            scored = {name: one.rescore(metric.name) for name, one in result.evaluations.items()}
            own = next(iter(scored.values())).interval()
            assert metric.bounds[0] <= own.low <= own.value <= own.high <= metric.bounds[1]
            gap = replace(result, evaluations=scored).difference(*scored)
            assert gap.low < gap.value < gap.high
            assert (gap.p_value < 0.05) == (gap.low > 0 or gap.high < 0)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(-40, 40), st.floats(0.5, 0.98))
def test_intervals_scale_with_the_target_and_grow_with_the_level(echo, power, level):
    scale = 10.0**power
    plain, scaled = (of.evaluate(echo(), s * X, s * y, cv=3, metric="rmse") for s in (1, scale))
    own, wider = scaled.interval(level), scaled.interval(level + 0.01)
    assert own.high / scale == pytest.approx(plain.interval(level).high)
    assert wider.low < own.low < own.high < wider.high


def test_a_bounded_loss_is_no_less_certain_than_a_rate(echo_class, wrong_in):
    result = of.evaluate(echo_class(), *wrong_in(300, slice(3)), metric="brier", cv=of.KFold(5))
    assert result.interval().high == pytest.approx(
        result.rescore("error").interval().high, rel=0.01
    )


def test_a_row_without_weight_changes_nothing(echo):
    weights, wild = (np.arange(90) >= 10) * 1.0, np.where(np.arange(90) < 10, 1e9, y)
    first, second = (of.evaluate(echo(), X, own, sample_weight=weights) for own in (y, wild))
    assert first.interval().high == pytest.approx(second.interval().high)


@pytest.mark.parametrize("role", ["groups", "time"])
def test_copies_within_a_group_or_a_time_add_no_certainty(echo, role):
    once = of.evaluate(echo(), X, y, **{role: np.arange(90)}).interval()
    rows = np.repeat(np.arange(90), 5)
    often = of.evaluate(echo(), X[rows], y[rows], **{role: rows}).interval()
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


@pytest.mark.parametrize(
    ("target", "options", "reason"),
    [
        (X[:, 0] + 1, {"metric": "mae"}, "does not vary"),
        (y, {"groups": np.arange(90) // 30, "cv": of.Holdout(1)}, "one tested group"),
        (y, {"time": np.arange(90) // 30, "cv": of.Holdout(1)}, "tested times"),
        (np.arange(90.0), {"time": np.arange(90)}, "drift"),
    ],
)
def test_no_interval_comes_with_its_reason(echo, target, options, reason):
    result = of.evaluate(echo(), X, target, **options)
    assert not result.interval().has_interval
    assert reason in result.interval().note
    assert "no interval" in str(of.compare([echo(0), echo(1)], X, target, **options))


def test_a_forecast_of_a_random_walk_beats_the_mean(echo):
    walk = np.cumsum(np.random.default_rng(0).normal(0.2, 1, 301))
    result = of.compare({"last": echo()}, walk[:-1, None], walk[1:], time=np.arange(300))
    assert result.verdict == "last beats the baseline."


def test_autocorrelated_losses_are_covered(echo):
    def series(n, rng):
        noise = lfilter([0.6], [1, -0.8], rng.normal(size=n + 30))[30:]
        return np.zeros((n, 1)), noise, {"time": np.arange(n)}

    result = of.simulate(echo(), series, 300, cv=2, datasets=150)
    assert result.truth == pytest.approx(1, abs=0.06)
    assert result.coverage() >= 0.93


def test_least_squares_near_interpolation_is_covered():
    def wide(n, rng):
        return rng.normal(size=(n, 40)), rng.normal(size=n)

    result = of.simulate(
        LinearRegression(), wide, 50, cv=of.LeaveOneOut(), datasets=100, sizes=(), test_rows=300
    )
    assert result.coverage() >= 0.92 > result.coverage(method="overlap")


@pytest.mark.parametrize(
    ("model", "law", "n", "metric"),
    [
        (Ridge(), Grouped(10), 80, "mse"),
        (Lasso(0.15), Numbers(10, strength=0.35), 150, "r2"),
        (Lasso(0.1), Numbers(8, "t5"), 400, "r2"),
        (KNeighborsClassifier(10), Classes(5, 1.5, -1.5), 150, "f1"),
        (LogisticRegression(), Classes(8, 1.5, curved=True), 160, "f1"),
        (LogisticRegression(), Classes(16, 0.75, -2), 100, "balanced_accuracy"),
    ],
)
def test_samples_that_hide_their_own_spread_are_covered(model, law, n, metric):
    options = {"cv": 4, "datasets": 200, "sizes": (), "progress": False}
    assert of.simulate(model, law, n, metric=metric, **options).coverage() >= 0.92


def test_half_the_error_of_one_neighbour_is_its_own_noise():
    features, target = Numbers(2, strength=0.5)(4000, np.random.default_rng(0))
    own = Calibration.of(of.evaluate(KNeighborsRegressor(1), features, target).table)
    assert own.own_noise == pytest.approx(0.5, abs=0.04)


def test_a_ridge_that_halves_its_coefficients_has_a_slope_of_two():
    features, target = Numbers(2, strength=2)(5000, np.random.default_rng(0))
    own = Calibration.of(of.evaluate(Ridge(4000), features, target, cv=5).table)
    assert own.slope == pytest.approx(2, abs=0.06)


def test_average_precision_reaches_down_by_its_excess_on_small_folds():
    features, target = Classes(4, 1.0, -2)(200, np.random.default_rng(0))
    result = of.evaluate(LogisticRegression(), features, target, metric="average_precision")
    table = result.table
    pooled = average_precision_score(table.layout.cells.truth, table.outputs.scores[0, :, 1])
    assert small_fold_bias(table) == pytest.approx(result.estimate - pooled)
    assert result.interval().low < pooled


def test_a_class_that_is_never_predicted_leaves_room_above_chance():
    features, target = Classes(4, 1.0, -2)(400, np.random.default_rng(0))
    result = of.evaluate(KNeighborsClassifier(99), features, target, metric="balanced_accuracy")
    assert result.estimate == 0.5 and 0.55 < result.interval().high < 0.65


def test_interpolation_gets_no_interval():
    result = of.evaluate(LinearRegression(), rng.normal(size=(90, 80)), y)
    assert "as many free parameters" in result.interval().note


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [12, 60])
def test_coupling_against_the_hat_matrix(form, width):
    features = rng.normal(size=(30, width)) + 2
    left = np.eye(30) - Ridge(3.0).fit(features, np.eye(30)).predict(features)
    centred = features - features.mean(axis=0)
    signal = centred @ centred.T
    residuals = left @ (np.eye(30) + 29 * signal / np.trace(signal)) @ left
    expected = 30 * np.trace(residuals @ residuals) / np.trace(residuals) ** 2
    assert linear_coupling(form(features), 3.0) == pytest.approx(expected)


def test_coupling_sees_through_steps_tuning_and_sparsity(echo):
    wide = rng.normal(size=(90, 54))
    expanded = make_pipeline(PolynomialFeatures(2, include_bias=False), LinearRegression())
    assert measured(expanded, wide[:, :9], y) == pytest.approx(81 / (80 - 54))
    assert measured(of.Tuned(Ridge(), {"alpha": [1e-3, 1e5]}), wide, y) < 1.05
    assert measured(Lasso(1.0), wide, y) < 1.05
    assert measured(echo(), wide, y) is None


def test_the_default_fits_no_model_that_may_be_dear():
    fits = []

    class Counted(Ridge):
        def fit(self, X, y):
            fits.append(len(y))
            return super().fit(X, y)

    assert (
        of.evaluate(Counted(), rng.normal(size=(90, 50)), y, cv=3, n_jobs=1).interval().has_interval
    )
    assert len(fits) == 3


def test_the_engine_changes_no_interval():
    wide = rng.normal(size=(90, 50))
    fast, slow = (of.evaluate(Ridge(), wide, y, engine=e).interval() for e in ("auto", "refit"))
    assert (fast.low, fast.high) == pytest.approx((slow.low, slow.high))
