"""By how much the variance of an estimate exceeds that of independent losses.

Each tested row also trains the models that test the others. The constants here were set with
benchmarks/coverage.
"""

import numpy as np

from outfold.core.losses import LossTable
from outfold.stats.serial import is_temporal
from outfold.stats.shapes import is_rate, nearness_to_no_skill
from outfold.stats.spread import overlap

# Shares of the overlap. Effects of rows on each other in pairs can add all of it, at most.
_UNKNOWN_MODEL, _LINEAR_MODEL, _PAIR_OF_RATES = 0.7, 0.1, 0.75
_R2_NEAR_ZERO = 1.5
# In a pooled metric most of a row's own effect cancels, and its effect through training does not.
_POOLED = 1.8
_FITTED_LOSSES = ("mse", "rmse", "r2", "log_loss", "brier")
_COUPLING_IN_A_PAIR = 1.3
_MOST_COUPLING_IN_TIME = 4.0


def inflation(table: LossTable) -> float:
    """The factor for one model. Beyond a single split, it is near 2 unless the model is linear."""
    layout, coupling = table.layout, table.coupling
    if len(layout.tested) == 1:
        return 1.0
    if is_temporal(layout):
        return min(coupling or 1.0, _MOST_COUPLING_IN_TIME)
    shared = overlap(layout)
    factor = 1 + _UNKNOWN_MODEL * shared
    if coupling is not None:
        factor = max(coupling + _LINEAR_MODEL * shared, 1 + (factor - 1) * _instability(table))
    elif table.metric.aggregation == "pooled":
        factor = 1 + _POOLED * shared
    return max(factor, 1 + _R2_NEAR_ZERO * shared * nearness_to_no_skill(table))


def paired_inflation(a: LossTable, b: LossTable) -> float:
    """The factor for a difference, which can be unstable even where both models are stable."""
    layout = a.layout
    if len(layout.tested) == 1 or is_temporal(layout):
        return max(inflation(a), inflation(b))
    coupling = max(a.coupling or 1.0, b.coupling or 1.0)
    share = _PAIR_OF_RATES if is_rate(a) else 1.0
    return max(1 + share * overlap(layout), _COUPLING_IN_A_PAIR * coupling)


def _instability(table: LossTable) -> float:
    """From 0 to 1: how far a linear model must be treated like any other.

    Groups leave it fewer independent rows than its coupling counts. And a decision or a ranking
    turns on every training row when the model is little better than chance. A loss that
    the model is not fitted to moves with the coefficients to first order.
    """
    layout, metric = table.layout, table.metric
    if layout.groups is not None:
        return 1.0
    if metric.name == "auc":
        return float(np.clip(2 * (1 - table.estimate), 0, 1))
    if metric.shape == "binary" and layout.truth.ndim == 1:
        by_chance = 1 - np.bincount(layout.cells.truth, table.row_weights).max()
        return float(table.means[0] / max(by_chance, table.means[0], 1e-12))
    return 1.0 if is_rate(table) else 0.0 if metric.name in _FITTED_LOSSES else 0.6
