"""Deal rows or groups into folds of like size and like make-up."""

import numpy as np

from outfold.core.arrays import Array, RowSets
from outfold.plans.strata import stratified_order

# Placing a group with care takes a Python step, so past this many the rest are dealt in turn.
_PLACED_WITH_CARE = 3000


def deal_rows(n: int, strata: Array | None, folds: int, rng: np.random.Generator | None) -> Array:
    """A fold for each row. Without ``rng``, each fold takes a consecutive run of each stratum."""
    turns = np.tile(np.arange(folds, dtype=np.min_scalar_type(folds)), n // folds + 1)[:n]
    members = None if strata is None else RowSets.by_label(strata, int(strata.max()) + 1)
    for run in [turns] if members is None else np.split(turns, members.offsets[1:-1]):
        if rng is None:
            run.sort()
        else:
            _shuffle(run, folds, rng)
    if members is None:
        return turns
    labels = np.empty_like(turns)
    labels[members.rows] = turns
    return labels


def _shuffle(turns: Array, folds: int, rng: np.random.Generator) -> None:
    """Shuffle in place. A long run is drawn at random and its counts then put right, which gives
    the same law without jumping about in memory."""
    if len(turns) < 10_000 * folds:
        rng.shuffle(turns)
        return
    wanted = len(turns) // folds + np.bincount(turns[: len(turns) % folds], minlength=folds)
    turns[:] = rng.integers(folds, size=len(turns), dtype=turns.dtype)
    excess = np.array([np.count_nonzero(turns == fold) for fold in range(folds)]) - wanted
    spare = [
        rng.choice((turns == fold).nonzero()[0], count, replace=False)
        for fold, count in enumerate(np.maximum(excess, 0).tolist())
        if count
    ]
    if spare:
        lacking = np.repeat(np.arange(folds), np.maximum(-excess, 0))
        turns[np.concatenate(spare)] = rng.permutation(lacking)


def deal_groups(
    groups: Array, strata: Array | None, folds: int, rng: np.random.Generator, jitter: float
) -> Array:
    """A fold for each row, with groups whole and no fold empty.

    Large groups go first, each to the fold that it unbalances least. ``jitter`` blurs that order,
    so that other seeds give other folds even when all sizes differ.
    """
    strata = np.zeros(len(groups), dtype=np.intp) if strata is None else strata
    sizes = np.bincount(groups)
    totals = np.bincount(strata)
    order = np.argsort(-sizes * np.exp(jitter * rng.uniform(-1, 1, len(sizes))))
    careful, bulk = _careful_and_bulk(order, sizes, folds, rng)
    fold_of = np.full(len(sizes), -1)
    make_up = np.bincount(groups, rng.random(len(totals))[strata])
    fold_of[bulk[np.lexsort((make_up[bulk], sizes[bulk]))]] = np.arange(len(bulk)) % folds
    place = np.full(len(sizes), -1)
    place[careful] = np.arange(len(careful))
    loads = _shares(fold_of[groups], folds, strata, totals)
    shares = _shares(place[groups], len(careful), strata, totals)
    for group, share in zip(careful, shares, strict=True):
        fold_of[group] = fold = (loads @ share).argmin()
        loads[fold] += share
    return fold_of.astype(np.min_scalar_type(folds))[groups]


def _careful_and_bulk(
    order: Array, sizes: Array, folds: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The largest groups, and enough others to even them out; then all the rest."""
    largest = _PLACED_WITH_CARE // 3
    if len(order) <= _PLACED_WITH_CARE:
        return order, order[:0]
    others = largest + rng.permutation(len(order) - largest)
    enough = np.searchsorted(np.cumsum(sizes[order[others]]), folds * sizes.max())
    count = max(int(enough), _PLACED_WITH_CARE - largest)
    return order[np.r_[:largest, np.sort(others[:count])]], order[others[count:]]


def _shares(labels: Array, count: int, strata: Array, totals: Array) -> Array:
    """For each label, its share of each stratum and of all rows. Label -1 is left out."""
    width = len(totals)
    counts = np.bincount((labels + 1) * width + strata, minlength=(count + 1) * width)
    counts = counts[width:].reshape(count, width)
    return np.column_stack([counts / totals, counts.sum(axis=1) / totals.sum()])


def sample_evenly(n: int, strata: Array | None, count: int, rng: np.random.Generator) -> Array:
    """A mask of ``count`` of ``n`` units, each stratum in proportion."""
    chosen = np.zeros(n, dtype=bool)
    steps = (np.arange(count) * n + rng.integers(n)) // count
    chosen[stratified_order(n, strata, rng)[steps]] = True
    return chosen
