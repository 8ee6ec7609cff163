"""From a value and its spread to the ends of an interval that stays in the metric's range."""

import numpy as np

from outfold.core.estimate import Estimate
from outfold.core.losses import LossTable
from outfold.stats.effects import slope_of
from outfold.stats.spread import NoInterval, Spread

Ends = tuple[float, float]

# By how many half-widths the end on the side of a long tail moves out. From benchmarks/coverage.
_STRETCH_PER_TAIL, _HARMLESS_TAIL, _MOST_STRETCH = 0.85, 0.2, 1.4
# Beyond so many, a sample misses less and less of the tail.
_UNITS_THAT_SHOW_A_TAIL = 200
_LIFT_OF_R2 = 0.35


def wilson(rate: float, pull: float) -> Ends:
    """Wilson's interval, where ``pull`` is the squared quantile over the number of trials."""
    half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    low, high = (rate + pull / 2 + np.array([-half, half])) / (1 + pull)
    return (0.0 if rate == 0 else low), (1.0 if rate == 1 else high)


def symmetric(value: float, spread: Spread, level: float) -> Ends:
    half = spread.quantile(level) * spread.se
    return value - half, value + half


def working_value(table: LossTable) -> float:
    """What ``effects_of`` describes: the mean loss of a "row" metric, else the metric."""
    return float(table.means[0]) if table.metric.aggregation == "row" else table.estimate


def is_rate(table: LossTable) -> bool:
    metric = table.metric
    return metric.shape == "binary" if metric.aggregation == "row" else metric.bounds == (0, 1)


def nearness_to_no_skill(table: LossTable) -> float:
    """From 0 to 1: how far an R2 is a small difference between the model and the mean."""
    return max(1 - abs(table.estimate), 0) ** 4 if table.metric.name == "r2" else 0.0


def shaped(table: LossTable, spread: Spread, level: float) -> Ends:
    """Ends for the working value. The metric's declared range picks the scale."""
    value, metric, quantile = working_value(table), table.metric, spread.quantile(level)
    if is_rate(table) and not 1e-12 < value < 1 - 1e-12 and spread.trials > 0:
        return wilson(round(value), quantile**2 / spread.trials)
    if not spread.se > 1e-14 * abs(value):
        raise NoInterval("the score does not vary among the tested rows, so its spread is unknown")
    if is_rate(table):
        return wilson(value, quantile**2 * spread.variance / (value * (1 - value)))
    half = quantile * spread.se
    tail = spread.tail * min(_UNITS_THAT_SHOW_A_TAIL / spread.freedom, 1) ** 0.5
    if metric.shape == "positive" and value > 0:
        return _by_ratio(value, half, tail)
    if value < (top := metric.bounds[1]) < np.inf:
        near, far = _by_ratio(top - value, half, -tail)
        return top - far, top - near
    # No logarithm takes up part of the skew here, so the tail counts for more.
    low, high = (1 + _stretch(side * 1.5 * tail) for side in (-1, 1))
    return value - low * half, value + high * half


def _stretch(tail: float) -> float:
    return float(np.clip(_STRETCH_PER_TAIL * (tail - _HARMLESS_TAIL), 0, _MOST_STRETCH))


def _by_ratio(value: float, half: float, tail: float) -> Ends:
    factor = float(np.exp(min(half / value, 100)))
    return value / factor, value * factor + _stretch(tail) * half


def within_reach(table: LossTable, spread: Spread, level: float) -> Ends:
    """``shaped``, with the upper end moved by what is known of the variance there."""
    low, high = shaped(table, spread, level)
    bound, pull = table.metric.bounds[1], spread.quantile(level) ** 2 / spread.trials
    if (nearness := nearness_to_no_skill(table)) and pull > 0 and len(table.layout.tested) > 1:
        # A learner that finds no signal predicts a constant, whose R2 hardly varies.
        lift = _LIFT_OF_R2 * pull * nearness
        return low, max(high, table.estimate + lift + float(np.hypot(lift, high - table.estimate)))
    if table.metric.shape != "positive" or bound == np.inf:
        return low, high
    # No loss between 0 and a bound varies more than one that is either.
    return low, min(high, bound * wilson(working_value(table) / bound, pull)[1])


def in_metric_units(table: LossTable, se: float, ends: Ends, method: str, level: float) -> Estimate:
    """The estimate, from a standard error and ends for the working value."""
    metric, limits = table.metric, np.array(ends)
    if metric.aggregation == "row":
        floor = -np.inf if metric.shape == "signed" else 0.0
        limits = metric.value(np.maximum(limits, floor)[:, None])
    low, high = np.sort(np.clip(limits, *metric.bounds)).tolist()
    se *= abs(slope_of(table))
    return Estimate(table.estimate, se, low, high, method, table.layout.target, level)


def without_interval(value: float, why: object, method: str, target: str, level: float) -> Estimate:
    note = f"There is no interval: {why}."
    return Estimate(value, np.nan, np.nan, np.nan, method, target, level, note=note)
