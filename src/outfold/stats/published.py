"""Intervals by name that need no further fits. Each gives a standard error and two ends."""

from dataclasses import replace

import numpy as np
from scipy.special import betaincinv

from outfold.core.arrays import Array, encode
from outfold.core.errors import OutfoldError
from outfold.core.losses import LossTable
from outfold.stats import suitable as needs
from outfold.stats.effects import effects_of, placements
from outfold.stats.shapes import Ends, shaped, symmetric, wilson, working_value
from outfold.stats.spread import NoInterval, Spread, Units, overlap

Span = tuple[float, Ends]


def about(value: float, spread: Spread, level: float) -> Span:
    if not spread.se > 1e-14 * abs(value):
        raise NoInterval("the score does not vary, so its spread is unknown")
    return spread.se, symmetric(value, spread, level)


def split_values(table: LossTable) -> Array:
    """The working value of each split that counts."""
    values = table.split_means[:, 0] if table.metric.aggregation == "row" else table.split_scores
    values = values[table.split_weights > 0]
    if not np.isfinite(values).all():
        raise OutfoldError(
            f"This method needs {table.metric.name} in each split, and some are too small to have "
            "it. Use larger test sets, or method='auto'."
        )
    return values


def corrected_spread(values: Array, table: LossTable) -> Spread:
    """Nadeau and Bengio (2003): the splits' variance times 1 / J + n2 / n1."""
    layout = table.layout
    ratio = layout.tested.sizes.mean() / layout.train_sizes.mean()
    return Spread(float(values.var(ddof=1) * (1 / len(values) + ratio)), len(values) - 1)


def units_of(table: LossTable) -> Units:
    effects = effects_of(table)
    assert effects is not None
    return Units.of(effects, table.layout)


def naive(table: LossTable, level: float) -> Span:
    values = split_values(table)
    spread = Spread(values.var(ddof=1) / len(values), len(values) - 1)
    return about(working_value(table), spread, level)


def corrected_t(table: LossTable, level: float) -> Span:
    return about(working_value(table), corrected_spread(split_values(table), table), level)


def _plain_spread(table: LossTable) -> Spread:
    units = units_of(table)
    return Spread(units.single * (1 - 1 / units.count), np.inf)


def cv_clt(table: LossTable, level: float) -> Span:
    """Bayle, Bayle, Janson and Mackey (2020), in the all-pairs form."""
    return about(working_value(table), _plain_spread(table), level)


def wald(table: LossTable, level: float) -> Span:
    """The textbook interval, with its zero width at zero errors."""
    spread = _plain_spread(table)
    return spread.se, symmetric(working_value(table), spread, level)


def with_overlap(table: LossTable, level: float) -> Span:
    """The variance of independent losses times 1 + K / (K - 1), whatever the model."""
    spread = replace(units_of(table).spread, tail=0.0).inflated(1 + overlap(table.layout))
    return spread.se, shaped(table, spread, level)


def _binomial(table: LossTable) -> tuple[int, int, Spread]:
    trials, rate = len(table.layout.tested.rows), working_value(table)
    return round(rate * trials), trials, Spread(rate * (1 - rate) / trials, np.inf)


def wilson_score(table: LossTable, level: float) -> Span:
    errors, trials, spread = _binomial(table)
    return spread.se, wilson(errors / trials, spread.quantile(level) ** 2 / trials)


def clopper_pearson(table: LossTable, level: float) -> Span:
    errors, trials, spread = _binomial(table)
    low = betaincinv(errors, trials - errors + 1, (1 - level) / 2) if errors else 0.0
    high = betaincinv(errors + 1, trials - errors, (1 + level) / 2) if errors < trials else 1.0
    return spread.se, (low, high)


def auc_influence(table: LossTable, level: float) -> Span:
    """LeDell, Petersen and van der Laan (2015), with ties counted as a half."""
    assert table.outputs.scores is not None
    layout, scores = table.layout, table.outputs.scores[0, :, 1]
    positive, offsets = layout.cells.truth == 1, layout.tested.offsets
    shares = np.where(positive, positive.mean(), 1 - positive.mean())
    rows = layout.tested.rows
    distinct, units = encode(rows if layout.groups is None else layout.groups[rows])
    unit_size = len(encode(rows)[0]) / len(distinct)
    squares = []
    for split in np.flatnonzero(table.split_weights):
        own = slice(offsets[split], offsets[split + 1])
        won = placements(scores[own], positive[own], np.ones(own.stop - own.start))[0]
        curve = np.bincount(encode(units[own])[1], (won - table.split_scores[split]) / shares[own])
        squares.append(np.mean((curve / unit_size) ** 2))
    return about(table.estimate, Spread(np.mean(squares) / len(distinct), np.inf), level)


INTERVALS = {
    "naive": (naive, (needs.SPLITS,)),
    "overlap": (with_overlap, (needs.UNORDERED, needs.ROW_LOSS)),
    "cv-clt": (cv_clt, (needs.FOLDS, needs.ROW_LOSS, needs.UNGROUPED)),
    "corrected-t": (corrected_t, (needs.UNORDERED, needs.SPLITS)),
    "auc-influence": (auc_influence, (needs.TWO_CLASS_AUC, needs.UNORDERED, needs.UNWEIGHTED)),
    "wilson": (wilson_score, needs.COUNTED),
    "clopper-pearson": (clopper_pearson, needs.COUNTED),
    "wald": (wald, (needs.ONE_SPLIT, needs.ROW_LOSS, needs.UNORDERED, needs.UNGROUPED)),
}
