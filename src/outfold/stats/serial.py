"""The variance of an estimate whose losses follow each other in time."""

import numpy as np

from outfold.core.arrays import Array, encode
from outfold.core.losses import Layout
from outfold.stats.effects import Effects
from outfold.stats.spread import NoInterval, Spread

_FEWEST_TIMES = 4


def is_temporal(layout: Layout) -> bool:
    return layout.design.kind in ("rolling", "blocked") or layout.times is not None


def tested_times(layout: Layout) -> Array:
    """The rank in time of each tested row. Without a declared time, rows are in order."""
    return layout.tested.rows if layout.times is None else layout.times[layout.tested.rows]


def by_time(effects: Effects, layout: Layout) -> Array:
    """Moves summed over each time, so the rows of a panel may be related in any way."""
    codes = encode(tested_times(layout))[1]
    return np.bincount(codes, effects.moves)[np.bincount(codes, effects.weights) > 0]


def serial_spread(moves: Array) -> Spread:
    """The variance of the sum of a series, from its slowest cosine waves."""
    from scipy.fft import dct

    count = len(moves)
    if count < _FEWEST_TIMES:
        raise NoInterval(
            f"it takes {_FEWEST_TIMES} tested times to see how losses vary over time, and there "
            f"are {count}. Test on a longer period"
        )
    waves = max(int(0.4 * count ** (2 / 3)), 3)
    variance = count * float(np.mean(dct(moves, norm="ortho")[1 : waves + 1] ** 2))
    return Spread(variance, waves, count)
