"""The default interval and paired test, for every design and metric."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outfold.core.arrays import Array, encode
from outfold.core.estimate import Estimate
from outfold.core.losses import LossTable
from outfold.core.metric import Cells
from outfold.stats.effects import Effects, effects_of, effects_on_metric
from outfold.stats.serial import by_time, is_temporal, serial_spread, tested_times
from outfold.stats.shapes import in_metric_units, is_rate, shaped, symmetric, without_interval
from outfold.stats.spread import NoInterval, Spread, Units, overlap, split_spread

_JACKKNIFE_BLOCKS = 20


def default_interval(table: LossTable, level: float = 0.95) -> Estimate:
    """For a single split, this is the interval of the one fitted model on its test set."""
    method = "auto"
    try:
        spread = _spread([table], effects_of(table))
        return in_metric_units(table, spread.se, shaped(table, spread, level), method, level)
    except NoInterval as why:
        return without_interval(table.estimate, why, method, table.layout.target, level)


def default_difference(a: LossTable, b: LossTable, level: float = 0.95) -> Estimate:
    """``a`` minus ``b``, which share their splits, with a two-sided test."""
    first, second = effects_on_metric(a), effects_on_metric(b)
    try:
        spread = _spread([a, b], first and second and first.minus(second))
    except NoInterval as why:
        return no_difference(a, b, why, "auto", level)
    if is_rate(a) and spread.trials > 0:
        spread = replace(spread, variance=spread.variance + 2 / spread.trials / a.layout.n)
    return difference_of(a, b, spread, "auto", level)


def gap(a: LossTable, b: LossTable) -> float:
    """``a`` minus ``b``, or 0 if they differ by rounding alone."""
    value = a.estimate - b.estimate
    return 0.0 if abs(value) <= 1e-11 * abs(a.estimate) else value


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


def _spread(tables: Sequence[LossTable], effects: Effects | None) -> Spread:
    """The spread of one table's estimate, or of the difference of two."""
    table, layout = tables[0], tables[0].layout
    if not all(np.isfinite(one.estimate) for one in tables):
        raise NoInterval(f"{table.metric.name} is undefined on the tested rows")
    if effects is None:
        return _spread_of_scores(tables)
    if is_temporal(layout):
        return serial_spread(by_time(effects, layout))
    return Units.of(effects, layout).spread.inflated(1 + overlap(layout))


def _contrast(values: Sequence[Array]) -> Array:
    return values[0] if len(values) == 1 else values[0] - values[1]


def _spread_of_scores(tables: Sequence[LossTable]) -> Spread:
    """For a metric that is known only as one score per split."""
    layout, weights = tables[0].layout, tables[0].split_weights
    if len(weights) == 1:
        scores = _contrast([_jackknifed(table) for table in tables])
        return Spread((len(scores) - 1) * float(np.var(scores - scores[0])), len(scores) - 1)
    scores = _contrast([table.split_scores for table in tables])
    if not is_temporal(layout):
        return split_spread(scores, weights, layout)
    scores, weights = scores[weights > 0], weights[weights > 0]
    return replace(serial_spread(weights * (scores - weights @ scores)), trials=np.nan)


def _jackknifed(table: LossTable) -> Array:
    """The score of a single test set without each of up to twenty blocks of it."""
    layout, metric, cells = table.layout, table.metric, table.layout.cells
    if metric.need.probes:
        raise NoInterval(f"{metric.name} gives one number for the one test set. Use K-fold")
    if is_temporal(layout):
        codes = encode(tested_times(layout))[1]
        blocks = encode(codes * (_JACKKNIFE_BLOCKS // 4) // (codes.max() + 1))[1]
    else:
        rows = layout.tested.rows
        codes = encode(rows if layout.groups is None else layout.groups[rows])[1]
        blocks = np.random.default_rng(0).permutation(codes.max() + 1)[codes] % _JACKKNIFE_BLOCKS
    scores = []
    for block in range(blocks.max() + 1):
        kept = np.flatnonzero(blocks != block)
        weights = None if cells.weights is None else cells.weights[kept]
        rest = Cells(cells.truth[kept], weights, np.array([0, len(kept)]))
        if not len(kept) or not (total := metric.cell_weights(rest)[0]):
            raise NoInterval(f"the test set is too small to show how {metric.name} varies")
        scores.append(metric.tally(table.outputs.pick(slice(None), kept), rest)[0, 0, 0] / total)
    return np.array(scores)
