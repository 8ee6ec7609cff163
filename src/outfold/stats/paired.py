"""Paired tests by name. Each takes two tables with the same splits, and gives ``a`` minus ``b``."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from scipy.special import bdtr, fdtrc, stdtr

from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError
from outfold.core.estimate import Estimate
from outfold.core.losses import LossTable
from outfold.stats import suitable as needs
from outfold.stats.difference import default_difference, difference_of, no_difference
from outfold.stats.effects import effects_on_metric, slope_of
from outfold.stats.published import corrected_spread, split_values
from outfold.stats.serial import tested_times
from outfold.stats.spread import NoInterval, Spread, Units, overlap


@dataclass(frozen=True)
class Posterior(Estimate):
    """A difference with its credible interval, and the probability that it favours each model by
    more than ``rope``, or neither."""

    rope: float = 0.0
    a_better: float = 0.0
    equivalent: float = 0.0
    b_better: float = 0.0

    def __str__(self) -> str:
        return (
            f"{super().__str__()}: the first is better with probability {self.a_better:.2f}, the "
            f"second with {self.b_better:.2f}, and they are within {self.rope:g} with "
            f"{self.equivalent:.2f}"
        )


def _by_split(a: LossTable, b: LossTable) -> Array:
    """Values that vary over the splits as the difference does, in the metric's units."""
    return split_values(a) * slope_of(a) - split_values(b) * slope_of(b)


def with_overlap(a: LossTable, b: LossTable, level: float) -> Estimate:
    first, second = effects_on_metric(a), effects_on_metric(b)
    assert first is not None and second is not None
    spread = Units.of(first.minus(second), a.layout).spread
    if a.metric.shape == "binary":
        spread = replace(spread, variance=spread.variance + 2 / spread.trials**2)
    return difference_of(a, b, spread.inflated(1 + overlap(a.layout)), "overlap", level)


def corrected_t(a: LossTable, b: LossTable, level: float) -> Estimate:
    return difference_of(a, b, corrected_spread(_by_split(a, b), a), "corrected-t", level)


def bayesian(a: LossTable, b: LossTable, level: float, rope: float = 0.0) -> Estimate:
    """Corani and Benavoli's (2015) correlated t."""
    spread = corrected_spread(_by_split(a, b), a)
    estimate = replace(difference_of(a, b, spread, "bayesian", level), p_value=None)
    deficit = a.metric.sign * estimate.value
    leads = np.array([-rope - deficit, deficit - rope])
    odds = stdtr(spread.freedom, leads / spread.se) if spread.se else leads > 0
    first, second = map(float, odds)
    between = max(1 - first - second, 0.0)
    return Posterior(
        **vars(estimate), rope=rope, a_better=first, equivalent=between, b_better=second
    )


def _test_only(a: LossTable, b: LossTable, level: float, method: str, p_value: float) -> Estimate:
    note = "This test has no interval of its own; the one given is the default's."
    estimate = default_difference(a, b, level)
    return replace(estimate, method=method, p_value=float(p_value), note=estimate.note or note)


def _halvings(a: LossTable, b: LossTable) -> tuple[Array, float]:
    """The ten differences, and the mean variance within a halving."""
    differences = (a.split_scores - b.split_scores).reshape(5, 2)
    return differences, float(differences.var(axis=1, ddof=1).mean())


def five_by_two_t(a: LossTable, b: LossTable, level: float) -> Estimate:
    """Dietterich (1998)."""
    differences, variance = _halvings(a, b)
    p_value = Spread(variance, 5).p_value(differences[0, 0]) if variance > 0 else 1.0
    return _test_only(a, b, level, "5x2cv-t", p_value)


def five_by_two_f(a: LossTable, b: LossTable, level: float) -> Estimate:
    """Alpaydin (1999)."""
    differences, variance = _halvings(a, b)
    p_value = fdtrc(10, 5, np.mean(differences**2) / variance) if variance > 0 else 1.0
    return _test_only(a, b, level, "5x2cv-f", p_value)


def mcnemar(a: LossTable, b: LossTable, level: float) -> Estimate:
    """The exact form."""
    assert a.row_losses is not None and b.row_losses is not None
    only = [int(np.sum(a.row_losses > b.row_losses)), int(np.sum(b.row_losses > a.row_losses))]
    return _test_only(a, b, level, "mcnemar", min(1.0, 2 * bdtr(min(only), sum(only), 0.5)))


def diebold_mariano(a: LossTable, b: LossTable, level: float) -> Estimate:
    """On one loss per origin, with the correction of Harvey, Leybourne and Newbold (1997)."""
    series = _by_split(a, b)
    series, count = series - series.mean(), len(series)
    horizon = min(_origins_that_overlap(a), count - 1)
    lags = np.arange(horizon)
    covariances = np.array([series[lag:] @ series[: count - lag] for lag in lags]) / count
    covariances[1:] *= 2
    # The plain sum can be negative; with Bartlett's weights it cannot.
    total = covariances.sum() if covariances.sum() > 0 else covariances @ (1 - lags / horizon)
    variance = total / (count + 1 - 2 * horizon + horizon * (horizon - 1) / count)
    return difference_of(a, b, Spread(float(variance), count - 1), "diebold-mariano", level)


def _origins_that_overlap(table: LossTable) -> int:
    """The most origins that start before an earlier one's test period ends, itself included."""
    times, starts = tested_times(table.layout), table.layout.tested.offsets[:-1]
    first, last = np.minimum.reduceat(times, starts), np.maximum.reduceat(times, starts)
    return int(np.max(np.searchsorted(np.sort(first), last, side="right") - np.arange(len(first))))


_Test = Callable[[LossTable, LossTable, float], Estimate]
_ALIASES = {"bayes": "bayesian", "dm": "diebold-mariano"}
TESTS: dict[str, tuple[_Test, tuple[needs.Condition, ...]]] = {
    "auto": (default_difference, ()),
    "overlap": (with_overlap, (needs.UNORDERED, needs.ROW_LOSS)),
    "corrected-t": (corrected_t, (needs.UNORDERED, needs.SPLITS)),
    "5x2cv-t": (five_by_two_t, (needs.FIVE_BY_TWO,)),
    "5x2cv-f": (five_by_two_f, (needs.FIVE_BY_TWO,)),
    "mcnemar": (mcnemar, needs.COUNTED),
    "diebold-mariano": (diebold_mariano, (needs.FORWARD, needs.SPLITS)),
    "bayesian": (bayesian, (needs.UNORDERED, needs.SPLITS)),
}


def difference(
    a: LossTable, b: LossTable, method: str, level: float, rope: float | None = None
) -> Estimate:
    needs.require_level(level)
    name = needs.method_named(_ALIASES.get(str(method).lower(), method), TESTS, "test")
    test, conditions = TESTS[name]
    needs.require(a, name, conditions)
    if rope is None:
        try:
            return test(a, b, level)
        except NoInterval as why:
            return no_difference(a, b, why, name, level)
    if name != "bayesian" or not (isinstance(rope, Real) and float(rope) >= 0):
        raise OutfoldError(
            "rope is the largest difference that does not matter, a number of 0 or more. "
            "It goes with method='bayesian'."
        )
    return bayesian(a, b, level, rope)
