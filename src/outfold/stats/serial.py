"""The variance of an estimate whose losses follow each other in time."""

import numpy as np

from outfold.core.arrays import Array, encode
from outfold.core.losses import Layout
from outfold.stats.effects import Effects
from outfold.stats.spread import NoInterval, Spread, shape_of

_FEWEST_TIMES = 4
_FEWEST_WAVES = 4
_MOST_PERSISTENCE = 0.97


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
    """The variance of the sum of a series, from its slowest cosine waves.

    This is the equal-weighted cosine estimate of Lazarus, Lewis, Stock and Watson (2018), after
    taking out a first-order autoregression. The more persistent the series, the fewer waves.
    """
    from scipy.fft import dct

    count = len(moves)
    if count < _FEWEST_TIMES:
        raise NoInterval(
            f"it takes {_FEWEST_TIMES} tested times to see how losses vary over time, and there "
            f"are {count}. Test on a longer period"
        )
    observed = max(float(moves[1:] @ moves[:-1] / (moves @ moves or 1.0)), 0.0)
    # A short series looks less persistent than it is.
    rho = min(observed + (1 + 3 * observed) / count, _MOST_PERSISTENCE) if observed else 0.0
    worth = count * (1 - rho) / (1 + rho)
    waves = min(max(int(0.3 * min(count ** (2 / 3), worth)), _FEWEST_WAVES), count - 1)
    angles = np.pi * np.arange(1, waves + 1) / count
    recolour = 1 + 2 * rho * (1 - np.cos(angles)) / (1 - rho) ** 2
    variance = count * float(np.mean(recolour * dct(moves, norm="ortho")[1 : waves + 1] ** 2))
    # The splits also share their fitted models' errors, which no one series can show.
    return Spread(variance, waves, worth, *shape_of(moves)).inflated(1.15 + 0.4 * rho)


def drifts(moves: Array) -> bool:
    """Whether a long series is worth fewer than three independent values."""
    near, spread = float(moves[1:] @ moves[:-1]), float(moves @ moves)
    return len(moves) >= 30 and len(moves) * (spread - near) < 3 * (spread + near)
