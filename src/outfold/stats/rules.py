"""Which candidate a table of scores picks."""

import numpy as np

from outfold.core.arrays import Array

# Scores this close count as tied, so that rounding, which differs by engine, picks no winner.
TIE = 1e-10


def pick(losses: Array, margin: float = 0.0, complexity: Array | None = None) -> Array:
    """Along the last axis, the simplest candidate within ``margin`` of the lowest loss.

    Without ``complexity`` the first such candidate wins. A NaN never does.
    """
    finite = np.where(np.isfinite(losses), losses, np.inf)
    best = finite.min(axis=-1, keepdims=True)
    near = finite <= best + margin + TIE * np.abs(best)
    if complexity is None:
        return near.argmax(axis=-1)
    simplest = np.where(near, complexity, np.inf).min(axis=-1, keepdims=True)
    return np.where(near & (complexity == simplest), finite, np.inf).argmin(axis=-1)
