"""What the study reports of one setting, and of one pair of models."""

from dataclasses import dataclass

import numpy as np

import outfold as of
from outfold.stats.paired import difference


@dataclass(frozen=True)
class Covered:
    """``coverage`` counts a withheld interval as a miss. Other methods may not fit: NaN."""

    labels: tuple[str, ...]
    coverage: float
    width: float
    withheld: float
    corrected_t: float
    naive: float


@dataclass(frozen=True)
class Tested:
    """The shares of data sets with p < 0.05, and with an interval that misses the truth."""

    labels: tuple[str, ...]
    tied: bool
    single_run: bool
    rejects: float
    corrected_t_rejects: float
    misses: float


def _holds(estimates, truths):
    low, high = np.array([(estimate.low, estimate.high) for estimate in estimates]).T
    return (low <= truths) & (truths <= high), high - low


def _or_nan(measure):
    try:
        return measure()
    except of.OutfoldError:
        return np.nan


def covered(labels, simulation):
    truths = simulation.truths[simulation.metric]
    holds, widths = _holds(simulation.intervals(), truths)
    # The oracle knows the law of the estimate's error, and is symmetric.
    oracle = 2 * np.quantile(np.abs(simulation.estimates - truths), 0.95)
    others = (_or_nan(lambda m=m: simulation.coverage(method=m)) for m in ("corrected-t", "naive"))
    return Covered(
        labels, holds.mean(), np.nanmedian(widths) / oracle, np.isnan(widths).mean(), *others
    )


def tested(labels, first, second, tied):
    pairs = [(a.table, b.table) for a, b in zip(first.evaluations, second.evaluations, strict=True)]
    truths = 0.0 if tied else first.truths[first.metric] - second.truths[second.metric]

    def run(method):
        return [difference(a, b, method, 0.95) for a, b in pairs]

    def rejects(estimates):
        return np.mean([estimate.p_value < 0.05 for estimate in estimates])

    default, design = run("auto"), pairs[0][0].layout.design
    rival = _or_nan(lambda: rejects(run("corrected-t")))
    misses = 1 - _holds(default, truths)[0].mean()
    return Tested(labels, tied, design.repeats == 1, rejects(default), rival, misses)
