"""Ways to cut the link between features and target that keep the target's own structure."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from outfold.core.arrays import Array
from outfold.core.losses import Layout
from outfold.stats.serial import is_temporal

WITHIN_GROUPS = "shuffled within each group"


@dataclass(frozen=True, eq=False)
class Shuffles:
    """Each of ``sources`` names, for every row, the row whose target it gets."""

    scheme: str
    sources: Iterator[Array]
    moves_weights: bool = True


def shuffles_for(layout: Layout, rng: np.random.Generator) -> Shuffles:
    """Rows of weight 0 are not part of the data, and stay as they are."""
    n = layout.n
    rows = np.arange(n) if layout.weights is None else np.flatnonzero(layout.weights)
    groups = np.zeros(n, dtype=np.intp) if layout.groups is None else layout.groups
    if is_temporal(layout):
        times = np.arange(n) if layout.times is None else layout.times
        rows = rows[np.lexsort((groups[rows], times[rows]))]
        shifts = rng.permutation(np.flatnonzero(np.diff(times[rows])) + 1)
        return Shuffles("shifted in time", _placed(n, rows, (np.roll(rows, -s) for s in shifts)))
    rows = rows[np.argsort(groups[rows], kind="stable")]
    _, first, codes = np.unique(groups[rows], return_index=True, return_inverse=True)
    if layout.groups is not None and (layout.truth[rows] == layout.truth[rows[first]][codes]).all():
        donors = (rng.permutation(rows[first])[codes] for _ in count())
        return Shuffles("shuffled among whole groups", _placed(n, rows, donors), False)
    donors = (rows[np.lexsort((rng.random(len(rows)), codes))] for _ in count())
    scheme = "shuffled" if layout.groups is None else WITHIN_GROUPS
    return Shuffles(scheme, _placed(n, rows, donors))


def _placed(n: int, rows: Array, donors: Iterable[Array]) -> Iterator[Array]:
    for own in donors:
        sources = np.arange(n)
        sources[rows] = own
        yield sources
