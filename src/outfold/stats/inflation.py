"""By how much the variance of an estimate exceeds that of independent losses.

Each tested row also trains the models that test the others. The constants here were set with
benchmarks/coverage.
"""

from outfold.core.losses import LossTable
from outfold.stats.learned import (
    Calibration,
    both_have_chances,
    chances,
    density_at_threshold,
    has_one_number,
    shyness,
)
from outfold.stats.serial import is_temporal
from outfold.stats.shapes import is_rate
from outfold.stats.spread import overlap

# Shares of the overlap. Effects of rows on each other in pairs can add all of it.
_UNKNOWN_MODEL, _SMOOTH_MODEL, _LINEAR_MODEL, _PAIR_OF_RATES = 0.7, 0.5, 0.1, 0.75
_MOST_OWN_NOISE, _UNFITTED_LOSS, _MOST_FOR_R2, _MOST_NEAR_CHANCE = 0.6, 0.42, 1.2, 1.3
# For a pooled metric whose effects through training are not known.
_POOLED = 1.8
_PER_SHYNESS = 2.0
_MOST_FOR_TAILS = 2.5
_FITTED_LOSSES = ("mse", "rmse", "r2", "log_loss", "brier")
_COUPLING_IN_A_PAIR = 1.3
_MOST_COUPLING_IN_TIME = 4.0


def inflation(table: LossTable) -> float:
    """The factor for one model. Beyond a single split, it is near 2 unless the model is linear."""
    layout, coupling = table.layout, table.coupling
    if len(layout.tested) == 1:
        return 1.0
    if is_temporal(layout):
        return min(coupling or 1 + _own_noise(table) / 2, _MOST_COUPLING_IN_TIME)
    shared = overlap(layout)
    if coupling is None:
        return 1 + _share_of_any_model(table) * shared
    share = max(_share_of_linear_model(table, coupling), _share_of_groups(table, coupling))
    is_fitted = is_rate(table) or table.metric.name in _FITTED_LOSSES
    tied = coupling * _for_heavy_tails(table, coupling)
    return max(1 + share * shared, tied + (1 if is_fitted else 3) * _LINEAR_MODEL * shared)


def paired_inflation(a: LossTable, b: LossTable) -> float:
    """The factor for a difference, which can be unstable even where both models are stable."""
    layout = a.layout
    if len(layout.tested) == 1 or is_temporal(layout):
        return max(inflation(a), inflation(b))
    coupling = max(a.coupling or 1.0, b.coupling or 1.0)
    is_untraced = a.metric.aggregation == "pooled" and not both_have_chances(a, b)
    share = 1.0 if not is_rate(a) else _POOLED if is_untraced else _PAIR_OF_RATES
    factor = 1 + share * overlap(layout)
    if a.metric.shape == "binary":
        factor = max(factor, (inflation(a) + inflation(b)) / 2)
    return max(factor, _COUPLING_IN_A_PAIR * coupling)


def _own_noise(table: LossTable) -> float:
    own = Calibration.of(table)
    return min(own.own_noise, _MOST_OWN_NOISE) if own else 0.0


def _for_heavy_tails(table: LossTable, coupling: float) -> float:
    """Coupling spreads an outlier over many residuals, which then show less of its kurtosis."""
    own = Calibration.of(table) if coupling > 1.05 else None
    excess = own.excess_kurtosis if own else 0.0
    return (2 + excess * min(coupling, _MOST_FOR_TAILS)) / (2 + excess)


def _share_of_any_model(table: LossTable) -> float:
    if table.metric.aggregation == "pooled":
        if chances(table) is None and not has_one_number(table):
            return _POOLED
        shy = float(shyness(table)[1]) if table.metric.name == "f1" else 0.0
        return _UNKNOWN_MODEL + _PER_SHYNESS * shy
    if table.metric.aggregation == "row" and has_one_number(table):
        return _SMOOTH_MODEL + _own_noise(table)
    return _UNKNOWN_MODEL


def _share_of_linear_model(table: LossTable, coupling: float) -> float:
    """A decision or a ranking turns on every training row when the model is little better than
    chance. A loss that the model is not fitted to moves with the coefficients to first order."""
    metric = table.metric
    if metric.name == "r2":
        # Against the variance of the squared error, that of R2 shrinks in step with R2.
        return min((coupling - 0.925) / max(abs(table.estimate), 1e-9), _MOST_FOR_R2)
    if not is_rate(table):
        return 0.0 if metric.name in _FITTED_LOSSES else _UNFITTED_LOSS
    density = density_at_threshold(table)
    undecided = 0.0 if density is None else min(density**2 / 6, _MOST_NEAR_CHANCE)
    if metric.name == "auc":
        return max(_UNKNOWN_MODEL * min(2 * (1 - table.estimate), 1), 0.8 * undecided)
    if metric.shape == "binary" and density is not None:
        return 0.15 + undecided
    return _share_of_any_model(table)


def _share_of_groups(table: LossTable, coupling: float) -> float:
    """Groups leave a linear model fewer independent rows than its coupling counts."""
    groups = table.layout.groups
    if groups is None:
        return 0.0
    features_per_group = (1 - 1 / coupling) * len(groups) / (groups.max() + 1)
    return float(min(0.1 + 2.5 * features_per_group, _UNKNOWN_MODEL))
