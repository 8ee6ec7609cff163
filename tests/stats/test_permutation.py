import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier

import outfold as of
from outfold.stats.shuffles import shuffles_for

rng = np.random.default_rng(2)
X = rng.normal(size=(48, 2))
y = X[:, 0] + rng.normal(size=48) / 2
GROUPS = rng.permutation(48) // 4


def first_shuffle(echo, target, **roles):
    layout = of.evaluate(echo(), X, target, **roles).table.layout
    return next(shuffles_for(layout, np.random.default_rng(0)).sources)


def test_a_signal_gets_the_smallest_p_value():
    result = of.permutation_test(LinearRegression(), X, y, permutations=19, cv=3, metric="r2")
    assert (result.p_value, len(result.to_frame())) == (0.05, 19)
    assert result.null.mean() < 0 < result.estimate
    assert "shuffled, 19 times" in str(result)


def test_p_values_are_uniform_on_noise(echo):
    noise = rng.normal(size=(60, 48))
    p_values = [of.permutation_test(echo(), X, own, permutations=9, cv=2).p_value for own in noise]
    assert np.mean(p_values) == pytest.approx(0.55, abs=0.1)


def test_group_labels_move_as_wholes():
    labels, copies = GROUPS % 2, rng.normal(size=(12, 2))[GROUPS] + X / 1e6
    result = of.permutation_test(
        KNeighborsClassifier(1), copies, labels, groups=GROUPS, cv=3, permutations=30
    )
    assert "among whole groups" in result.scheme
    assert np.allclose(result.null * 12, np.round(result.null * 12))
    assert result.null.std() > 0.1


def test_other_targets_stay_in_their_group(echo):
    sources = first_shuffle(echo, y, groups=GROUPS)
    assert (GROUPS[sources] == GROUPS).all()
    assert sorted(sources) == list(range(48)) != list(sources)


def test_a_shuffle_within_groups_says_what_it_cannot_see(echo):
    result = of.permutation_test(
        echo(), GROUPS[:, None] * 1.0, GROUPS + y / 99, groups=GROUPS, permutations=3
    )
    assert result.p_value == 1
    assert "telling groups apart" in str(result)


def test_time_shifts_whole_dates(echo):
    shifts = (GROUPS[first_shuffle(echo, y, time=GROUPS)] - GROUPS) % 12
    assert len(set(shifts)) == 1
    assert shifts[0] != 0


def test_rows_without_weight_stay_out(echo):
    sources = first_shuffle(echo, y, sample_weight=(np.arange(48) >= 8) * 1.0)
    assert list(sources[:8]) == list(range(8))


def test_permutations_must_be_a_count(echo):
    with pytest.raises(of.OutfoldError, match="permutations"):
        of.permutation_test(echo(), X, y, permutations=0)
