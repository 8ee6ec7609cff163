import numpy as np
import pandas as pd
import pytest
from oracle import reference_file, regression_data
from scipy import sparse
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, PolynomialFeatures, scale

import outfold as of
from benchmarks.clean_data import false_alarms
from outfold.checks.copies import find_copies


def message(findings, code):
    return " ".join(finding.message for finding in findings if finding.code == code)


def test_today_gives_the_direction_away():
    weekly = pd.read_csv(reference_file("Weekly.csv"))
    findings = of.audit(LogisticRegression(max_iter=1000), weekly, "Direction")
    assert findings[0].code == "target-leak"
    assert "'Today'" in findings[0].message
    assert "Lag" not in message(findings, "target-leak")


@pytest.mark.parametrize("name", ["subject#", "k"])
def test_the_subjects_of_parkinsons_are_found_however_named_or_ordered(name):
    table = pd.read_csv(reference_file("parkinsons_updrs.data")).rename(columns={"subject#": name})
    table = table.drop(columns="motor_UPDRS").sample(frac=1, random_state=0)
    assert repr(name) in message(of.audit(None, table, "total_UPDRS"), "undeclared-groups")
    assert not message(of.audit(None, table, "total_UPDRS", groups=name), "undeclared-groups")


def test_the_copies_among_the_wines_are_counted():
    wines = pd.read_csv(reference_file("winequality-red.csv"), sep=";")
    assert "240 rows" in message(of.audit(None, wines, "quality"), "duplicate-rows")


def test_the_row_numbers_of_iris_leak():
    findings = of.audit(None, pd.read_csv(reference_file("iris.csv")), "Species")
    assert "'rownames'" in message(findings[:1], "id-column")
    assert len(findings) == 1


def test_near_copies_are_found_and_measured():
    rng = np.random.default_rng(0)
    X, y = np.repeat(rng.normal(size=(100, 5)), 2, axis=0), np.repeat(rng.normal(size=100), 2)
    X += 1e-3 * rng.normal(size=X.shape)
    assert "near copies" in message(of.audit(None, X, y), "duplicate-rows")
    assert not of.audit(None, X, y, groups=np.arange(200) // 2)


def test_an_undeclared_date_is_found():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"when": pd.date_range("2020-01-01", periods=400), "x": rng.random(400)})
    y = rng.normal(size=400).cumsum()
    assert "'when'" in message(of.audit(None, table, y), "undeclared-time")
    assert not of.audit(None, table, y, time="when")


@pytest.mark.parametrize("scaler", [scale, MinMaxScaler().fit_transform])
def test_scaling_before_the_split_is_noticed(scaler):
    X, y = regression_data(noise=3)
    assert message(of.audit(None, scaler(X), y), "scaled-before-split")


def test_filtering_before_the_split_is_noticed():
    X, y = np.random.default_rng(0).normal(size=(60, 5000)), np.arange(60) % 2
    assert message(
        of.audit(None, SelectKBest(k=20).fit_transform(X, y), y), "selected-before-split"
    )


def test_a_model_of_noise_has_no_skill():
    rng = np.random.default_rng(0)
    assert message(of.audit(LinearRegression(), rng.random((80, 3)), rng.random(80)), "no-skill")


def test_clean_data_raise_no_alarm():
    assert len(false_alarms(50)) <= 1


def one_hot(levels):
    return OneHotEncoder().fit_transform(levels)


@pytest.mark.parametrize(
    "encode",
    [
        lambda levels: levels[:, :1],
        lambda levels: levels % 2,
        scale,
        one_hot,
        lambda levels: one_hot(levels).toarray(),
        lambda levels: PolynomialFeatures(5).fit_transform(levels[:, :1] * 5 + levels[:, 1:2]),
        lambda levels: pd.DataFrame(levels).astype(str),
    ],
)
@pytest.mark.parametrize("n", [40, 3000])
def test_rows_equal_by_chance_are_no_copies(encode, n):
    rng = np.random.default_rng(0)
    levels = np.minimum(rng.poisson(1.2, size=(n, 5)) + rng.integers(2, size=(n, 1)), 4)
    y = (levels.sum(axis=1) + rng.normal(size=n) > 8).astype(int)
    assert find_copies(encode(levels), y) is None


@pytest.mark.parametrize(
    "encode",
    [
        np.float32,
        pd.DataFrame,
        lambda X: X.reshape(-1, 20, 10),
        lambda X: sparse.csr_array(X > 1.5),
        lambda X: [" ".join(map(str, row[:6])) for row in X],
    ],
)
def test_copies_are_found_in_any_container(encode):
    X = np.random.default_rng(0).normal(size=(100, 200))
    rows = np.r_[:100, :10]
    assert find_copies(encode(X[rows]), rows % 2).tolist() == rows.tolist()


def test_a_common_row_is_no_set_of_copies():
    X, y = regression_data(500)
    X[:150], y[:150] = 0, 0
    assert find_copies(X, y) is None


@pytest.mark.parametrize("times", [2, 3])
def test_a_stacked_file_of_discrete_rows_is_noticed(times):
    rows = np.tile(np.random.default_rng(0).integers(2, size=(300, 13)), (times, 1))
    assert find_copies(rows[:, 1:], rows[:, 0]) is not None


def test_a_leak_with_gaps_or_of_a_later_target_is_found():
    X, y = regression_data(400, noise=2)
    leaky = np.column_stack([X, np.where(np.arange(400) % 20, y, np.nan)])
    targets = np.column_stack([np.random.default_rng(1).normal(size=400), y])
    assert "column 5" in message(of.audit(None, leaky, targets), "target-leak")


def test_dates_in_the_index_are_a_time_and_a_duration_is_not():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"time": rng.exponential(size=400)}, pd.date_range("2020", periods=400))
    assert "index" in message(
        of.audit(None, table, rng.normal(size=400).cumsum()), "undeclared-time"
    )
    assert not of.audit(None, table, 3 * table.time + rng.normal(size=400))
