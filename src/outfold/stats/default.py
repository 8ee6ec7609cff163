"""The default interval, for every design and metric."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outfold.core.estimate import Estimate
from outfold.core.losses import Layout, LossTable
from outfold.stats.effects import Effects, effects_of, has_effects
from outfold.stats.inflation import inflation
from outfold.stats.learned import shyness, with_training
from outfold.stats.published import wilson_score
from outfold.stats.scored import small_fold_bias, spread_of_scores
from outfold.stats.serial import by_time, drifts, is_temporal, serial_spread, tested_times
from outfold.stats.shapes import in_metric_units, is_rate, within_reach, without_interval
from outfold.stats.spread import NoInterval, Spread, Units
from outfold.stats.suitable import COUNTED

# The fewest independent observations that the overlap of training sets may leave.
FEWEST_TRIALS = 3.5
# The losses of groups are skewed, and so are squares, though a few of either seldom show it.
_TAIL_OF_GROUPS, _TAIL_OF_SQUARES = 2.8, 35.0
_DOUBT_PER_SHYNESS = 6.0


def default_method(table: LossTable) -> str:
    if all(condition.holds(table) for condition in COUNTED):
        return "wilson"
    if is_temporal(table.layout):
        return "serial"
    return "calibrated" if has_effects(table) else "split-scores"


def default_interval(table: LossTable, level: float = 0.95) -> Estimate:
    """For a single split, this is the interval of the one fitted model on its test set."""
    method = default_method(table)
    if method == "wilson":
        return in_metric_units(table, *wilson_score(table, level), method, level)
    try:
        spread = _own_spread(table)
        low, high = within_reach(table, spread, level)
        return in_metric_units(
            table, spread.se, (low - small_fold_bias(table), high), method, level
        )
    except NoInterval as why:
        return without_interval(table.estimate, why, method, table.layout.target, level)


def _own_spread(table: LossTable) -> Spread:
    require_finite([table])
    layout, effects, factor = table.layout, effects_of(table), inflation(table)
    if effects is None:
        return replace(spread_of_scores([table]), trials=rarest_class(layout) / factor)
    if is_temporal(layout) and drifts(by_time(effects, layout)):
        raise NoInterval("the losses drift over the tested period and have no level to estimate")
    spread = spread_of_effects(with_training(effects, table), layout)
    if (table.coupling or 1) > max(spread.trials / FEWEST_TRIALS, 5) and not is_rate(table):
        raise NoInterval(
            "the model has about as many free parameters as training rows, where its error has no "
            "stable level. Use a penalty, or fewer features"
        )
    if table.metric.name == "r2":
        spread = spread.with_noisy_variance() if len(layout.tested) == 1 else spread
    elif table.metric.aggregation != "row":
        spread = _bounded_by_rarest_class(spread, table)
    elif not is_temporal(layout) and (least := _least_tail(table, spread.trials)):
        spread = replace(spread, tail=max(spread.tail, least))
    return spread.inflated(factor)


def _least_tail(table: LossTable, units: float) -> float:
    if table.layout.groups is not None:
        return _TAIL_OF_GROUPS / units**0.5
    return _TAIL_OF_SQUARES / units if table.metric.name in ("mse", "rmse") else 0.0


def _bounded_by_rarest_class(spread: Spread, table: LossTable) -> Spread:
    """Its few rows carry the variance, and may all have been missed or all found by chance."""
    rarest = rarest_class(table.layout)
    doubt = 0.0
    if table.metric.name == "balanced_accuracy":
        doubt = (1 + _DOUBT_PER_SHYNESS * shyness(table).max()) * one_rare_row(table.layout) ** 2
    freedom, trials = min(spread.freedom, max(rarest - 1, 3)), min(spread.trials, rarest)
    return replace(spread, variance=spread.variance + doubt, freedom=freedom, trials=trials)


def require_finite(tables: Sequence[LossTable]) -> None:
    if not all(np.isfinite(table.estimate) for table in tables):
        raise NoInterval(f"{tables[0].metric.name} is undefined on the tested rows")


def spread_of_effects(effects: Effects, layout: Layout) -> Spread:
    if not is_temporal(layout):
        return Units.of(effects, layout).spread
    spread = serial_spread(by_time(effects, layout))
    if layout.groups is None or not _holds_groups_out(layout):
        return spread
    # New groups differ from each other as well as over time.
    groups = Units.of(effects, layout).spread
    variance, freedom = spread.variance + groups.variance, min(spread.freedom, groups.freedom)
    return replace(spread, variance=variance, freedom=freedom)


def _holds_groups_out(layout: Layout) -> bool:
    """Whether several splits start at one time, each with its own groups."""
    starts = np.minimum.reduceat(tested_times(layout), layout.tested.offsets[:-1])
    return len(np.unique(starts)) < len(starts)


def one_rare_row(layout: Layout) -> float:
    """How far one row of the rarest class moves a mean of the classes' recalls."""
    assert layout.classes is not None
    return 1 / (len(layout.classes) * rarest_class(layout))


def rarest_class(layout: Layout) -> float:
    """The tested rows of the rarest class, which bound what a perfect score can show."""
    if layout.classes is None:
        return np.inf
    counts = np.bincount(
        layout.truth[np.bincount(layout.tested.rows, minlength=layout.n) > 0].ravel()
    )
    return float(counts[counts > 0].min())
