"""Kuhn's race: which candidates are clearly behind after a few splits."""

import numpy as np
from scipy.special import stdtrit

from outfold.core.arrays import Array

BURN_IN = 3


def hopeless(losses: Array, margin: float = 0.0) -> Array:
    """A mask over the rows of a complete (candidates, splits) table of losses.

    A candidate is out when its paired deficit to the leader exceeds ``margin`` beyond doubt. The
    doubt is the smaller of two: from the two-way analysis of variance, and from its own
    differences, so that one wild candidate does not keep all the others in the race.
    """
    candidates, splits = losses.shape
    if candidates < 2 or splits < BURN_IN:
        return np.zeros(candidates, dtype=bool)
    means = losses.mean(axis=1)
    differences = losses - losses[means.argmin()]
    residuals = losses - means[:, None] - losses.mean(axis=0) + losses.mean()
    freedom = (splits - 1) * (candidates - 1)
    pooled = stdtrit(freedom, 0.975) * np.sqrt(2 * (residuals**2).sum() / freedom / splits)
    own = stdtrit(splits - 1, 0.975) * differences.std(axis=1, ddof=1) / np.sqrt(splits)
    return differences.mean(axis=1) - margin > np.minimum(pooled, own)
