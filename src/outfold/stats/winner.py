"""The winner's error without the optimism of having picked it: BBC-CV.

Tsamardinos, Greasidou and Borboudakis (2018): draw units with replacement, pick the best
candidate on them, and score it on the units not drawn.
"""

from collections.abc import Callable

import numpy as np

from outfold.core.arrays import Array
from outfold.core.scores import ScoreTable

DRAWS = 1000
_VALUES_AT_ONCE = 2_000_000


def out_of_bag_winners(table: ScoreTable, pick: Callable[[Array], Array], seed: int) -> Array:
    """The winner's score in each draw. The table's cells must hold independent units."""
    table = table.subset(table.weights > 0)
    candidates, units, width = table.sums.shape
    if units < 2:
        return np.empty(0)
    rng = np.random.default_rng(seed)
    drawn = rng.integers(units, size=(DRAWS, units)) + units * np.arange(DRAWS)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(DRAWS, units).astype(float)
    flat = table.sums.transpose(1, 0, 2).reshape(units, -1)

    def scores(counts: Array) -> Array:
        means = counts @ flat / (counts @ table.weights)[:, None]
        return table.metric.value(means.reshape(len(counts), candidates, width))

    def left_out(counts: Array) -> Array:
        winners = pick(table.metric.sign * scores(counts))
        return scores((counts == 0).astype(float))[np.arange(len(counts)), winners]

    batches = np.array_split(counts, min(DRAWS * flat.shape[1] // _VALUES_AT_ONCE + 1, DRAWS))
    with np.errstate(all="ignore"):
        draws = np.concatenate([left_out(batch) for batch in batches])
    return draws[np.isfinite(draws)]
