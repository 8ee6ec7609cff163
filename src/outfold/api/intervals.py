"""Intervals for an evaluation, including those that need more fits."""

from outfold.api.recipe import Recipe
from outfold.core.errors import unknown
from outfold.core.estimate import Estimate
from outfold.core.losses import LossTable
from outfold.stats.default import default_interval


def interval(table: LossTable, recipe: Recipe | None, level: float, method: str) -> Estimate:
    if method != "auto":
        raise unknown("interval method", method, ("auto",))
    return default_interval(table, level)
