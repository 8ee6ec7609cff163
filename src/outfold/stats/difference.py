"""The default paired test and its interval, for every design and metric."""

from dataclasses import replace

import numpy as np

from outfold.core.estimate import Estimate
from outfold.core.losses import LossTable
from outfold.stats.default import FEWEST_TRIALS, one_rare_row, require_finite, spread_of_effects
from outfold.stats.effects import effects_on_metric
from outfold.stats.inflation import paired_inflation
from outfold.stats.learned import both_have_chances, with_training
from outfold.stats.scored import spread_of_scores
from outfold.stats.serial import is_temporal
from outfold.stats.shapes import is_rate, symmetric, without_interval
from outfold.stats.spread import NoInterval, Spread, distinct_tested

# In variances of one rare row: as a rule, and where the tested rows show no spread.
_DOUBTS = {"f1": (2, 16), "balanced_accuracy": (2, 4)}


def default_difference(a: LossTable, b: LossTable, level: float = 0.95) -> Estimate:
    """``a`` minus ``b``, which share their splits, with a two-sided test."""
    method = "serial" if is_temporal(a.layout) else "calibrated"
    try:
        require_finite([a, b])
        first, second = effects_on_metric(a), effects_on_metric(b)
        if first is None or second is None:
            return difference_of(a, b, _with_doubt(spread_of_scores([a, b]), a), method, level)
        if both_have_chances(a, b):
            first, second = with_training(first, a), with_training(second, b)
        spread = spread_of_effects(first.minus(second), a.layout)
        estimate = difference_of(a, b, _with_doubt(_inflated(spread, a, b), a), method, level)
        sizes = [_distance_from_perfect(table) for table in (a, b)]
        if not (estimate.value and estimate.has_interval and 0 < min(sizes) < max(sizes)):
            return estimate
        relative = first.scaled(1 / sizes[0]).minus(second.scaled(1 / sizes[1]))
        log_mean = (sizes[0] - sizes[1]) / np.log(sizes[0] / sizes[1])
        if_equal = spread_of_effects(relative.scaled(log_mean), a.layout)
        # A ratio's spread is underestimated when a few units carry it.
        if_equal = _inflated(if_equal, a, b, (1 + if_equal.lumpiness) ** 2 - 1)
        return _tested_as_ratio(estimate, _with_doubt(if_equal, a, log_mean))
    except NoInterval as why:
        return no_difference(a, b, why, method, level)


def _inflated(spread: Spread, a: LossTable, b: LossTable, extra: float = 0.0) -> Spread:
    factor = min(paired_inflation(a, b), max(spread.trials / FEWEST_TRIALS, 3))
    if len(a.layout.tested) == 1 and not is_rate(a):
        spread = spread.with_noisy_variance()
    return spread.inflated(factor + extra)


def _with_doubt(spread: Spread, table: LossTable, typical_loss: float = 0.0) -> Spread:
    """Two models may agree on every tested row and still differ, so imagine that each had lost
    one more row. Nested models, whose fits can coincide by chance, need it too."""
    layout = table.layout
    if layout.classes is not None and table.metric.aggregation != "row":
        usual, if_no_spread = _DOUBTS.get(table.metric.name, (0, 4))
        rows = if_no_spread if spread.se < 1e-12 else usual
        return replace(spread, variance=spread.variance + rows * one_rare_row(layout) ** 2)
    loss = 1.0 if table.metric.shape == "binary" else typical_loss
    return replace(spread, variance=spread.variance + 2 * (loss / distinct_tested(layout)) ** 2)


def _distance_from_perfect(table: LossTable) -> float:
    """For a metric whose spread grows with that distance; else 0."""
    metric = table.metric
    if is_rate(table):
        return 0.0
    if metric.shape == "positive":
        return table.estimate
    return metric.bounds[1] - table.estimate if metric.bounds[1] < np.inf else 0.0


def _tested_as_ratio(estimate: Estimate, if_equal: Spread) -> Estimate:
    """Test with the spread that the difference would have if the models were equally good.

    That is a test of their log ratio. Without it, a very bad model would hide behind its own
    noise. For the ends, the spread grows with the true difference at the same rate.
    """
    size, quantile = abs(estimate.value), if_equal.quantile(estimate.level)
    growth = max(quantile * (estimate.se - if_equal.se) / size, 0.0)
    near = (size - quantile * if_equal.se) / (1 + growth)
    far = size + quantile * max(estimate.se, if_equal.se) * float(np.exp(min(growth, 2)))
    low, high = (near, far) if estimate.value > 0 else (-far, -near)
    return replace(estimate, low=low, high=high, p_value=if_equal.p_value(size))


def gap(a: LossTable, b: LossTable) -> float:
    """``a`` minus ``b``, or 0 if they differ by rounding alone."""
    value = a.estimate - b.estimate
    return 0.0 if abs(value) <= 1e-11 * max(abs(a.estimate), abs(b.estimate)) else value


def difference_of(
    a: LossTable, b: LossTable, spread: Spread, method: str, level: float
) -> Estimate:
    value = gap(a, b)
    if value and not spread.se > 1e-14 * abs(value):
        return no_difference(a, b, "the difference is the same throughout", method, level)
    low, high = symmetric(value, spread, level)
    target = f"difference in {a.layout.target}"
    return Estimate(value, spread.se, low, high, method, target, level, spread.p_value(value))


def no_difference(a: LossTable, b: LossTable, why: object, method: str, level: float) -> Estimate:
    estimate = without_interval(gap(a, b), why, method, f"difference in {a.layout.target}", level)
    return replace(estimate, p_value=1.0)
