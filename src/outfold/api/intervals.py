"""Intervals for an evaluation, including those that need more fits."""

import numpy as np
from scipy.special import stdtrit

from outfold.api.recipe import Recipe
from outfold.core.errors import unknown
from outfold.core.estimate import Estimate
from outfold.core.losses import LossTable


def interval(table: LossTable, recipe: Recipe | None, level: float, method: str) -> Estimate:
    if method not in ("auto", "corrected-t"):
        raise unknown("interval method", method, ("auto", "corrected-t"))
    scores, layout = table.split_scores, table.layout
    ratio = layout.tested.sizes.mean() / layout.train_size
    se = float(np.sqrt(scores.var(ddof=1) * (1 / len(scores) + ratio)))
    half, value = stdtrit(len(scores) - 1, (1 + level) / 2) * se, table.estimate
    return Estimate(value, se, value - half, value + half, "corrected t", layout.target, level)
