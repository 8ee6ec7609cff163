"""Find rows that are equal, features and target, beyond what chance explains."""

from typing import Any

import numpy as np
from scipy.special import gammainc

from outfold.checks.columns import Columns
from outfold.checks.hashing import hash_rows, hash_target
from outfold.core.arrays import Array, distinct, encode

_EXCESS = 10
_PROBES = 32
_REFERENCE_ROWS = 1500
_COLUMNS_COMPARED = 128


def find_copies(X: Any, truth: Array) -> Array | None:
    """A code per row that copies share; None if there are no copies."""
    columns = Columns(X)
    rows, hashes = _equal_rows(columns, truth)
    if not len(rows):
        return None
    _, first, codes, counts = np.unique(hashes, True, True, True)
    is_set = counts <= _largest_set(counts, len(truth) - len(rows))
    copied = is_set[codes]
    if not copied.any() or not _beyond_chance(columns, truth, rows[copied], counts[is_set]):
        return None
    labels = np.arange(len(truth))
    labels[rows[copied]] = rows[first][codes[copied]]
    labels = encode(labels)[1]
    return labels if labels.max() >= 2 else None


def _largest_set(counts: Array, singles: int) -> int:
    """A few sets far larger than all others are common values, such as all zeros, not copies."""
    sizes = np.sort(np.concatenate([counts, np.ones(min(singles, 4), dtype=int)]))
    return max(4 * int(sizes[-min(4, len(sizes))]), 8)


def _beyond_chance(columns: Columns, truth: Array, rows: Array, counts: Array) -> bool:
    rng = np.random.default_rng(0)
    if _has_spike(counts, len(truth) - len(rows)):
        return True
    if columns.holds_sentences(_sample(rows, _PROBES, rng)):
        return True
    pairs, expected = counts @ (counts - 1) / 2, _pairs_by_chance(columns, truth, rows, rng)
    return pairs >= _EXCESS * expected and gammainc(pairs, expected) <= 1e-3


def _has_spike(counts: Array, singles: int) -> bool:
    """Whether many rows occur exactly k times, and few k - 1 or k + 1 times, as after stacking a
    file twice. Independent rows give a mixture of Poisson laws, which has no such spike."""
    sets = np.bincount(counts, minlength=counts.max() + 2).astype(float)
    sets[1] = singles
    return bool((sets[2:-1] ** 2 > 2 * _EXCESS * (sets[1:-2] + 3) * (sets[3:] + 3)).any())


def _equal_rows(columns: Columns, truth: Array) -> tuple[Array, Array]:
    """Rows that have an equal, and their hashes. Most data are cleared by a column or two."""
    rows, hashes, done = np.arange(len(truth)), hash_target(truth), 0
    if truth.dtype.kind == "f":
        rows, hashes = _repeated(rows, hashes)
    while len(rows) and done < len(columns):
        which = np.arange(done, min(8 * done + 1, len(columns)))
        rows, hashes = _repeated(rows, hashes + hash_rows(columns, rows, which))
        done += len(which)
    return rows, hashes


def _repeated(rows: Array, hashes: Array) -> tuple[Array, Array]:
    ordered = np.sort(hashes)
    twice = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(twice) > 0.9 * len(rows) > len(distinct(twice)) * 10:
        return rows, hashes  # Hardly a row would be cleared.
    if not len(twice):
        return rows[:0], hashes[:0]
    kept = twice[np.minimum(np.searchsorted(twice, hashes), len(twice) - 1)] == hashes
    return rows[kept], hashes[kept]


def _sample(rows: Array, most: int, rng: np.random.Generator) -> Array:
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def _pairs_by_chance(
    columns: Columns, truth: Array, repeated: Array, rng: np.random.Generator
) -> float:
    """A generous count of the equal pairs that independent rows would give.

    Rows that are equal by chance have many near misses: rows that differ in a few common values.
    True copies have none. Counting near misses needs no independence of the columns.
    """
    n, everyone = len(truth), np.arange(len(truth))
    reference = _sample(everyone, _REFERENCE_ROWS, rng)
    total = 0.0
    for rows in (repeated, np.delete(everyone, repeated)):
        if len(rows):
            probes = _sample(rows, _PROBES, rng)
            both = np.concatenate([probes, reference])
            which = columns.informative(probes, _COLUMNS_COMPARED)
            values = np.nan_to_num(
                np.column_stack([columns.block(both, which), truth[both]]), nan=np.inf
            )
            values = _without_echoes(values)
            total += len(rows) * _near_misses(values[: len(probes)], values[len(probes) :])
    return total * n / len(reference) / 2


def _without_echoes(values: Array) -> Array:
    """One of each set of features that rank the rows alike, such as x and its powers."""
    ranks = [np.argsort(column, kind="stable").tobytes() for column in values.T[:-1]]
    return values[:, [*sorted({ranks.index(rank) for rank in ranks}), -1]]


def _near_misses(probes: Array, reference: Array) -> float:
    """Per probe, the sum over unequal rows of the chance that their other values had matched."""
    ordered = np.sort(reference, axis=0)
    levels = 1 + (ordered[1:] != ordered[:-1]).sum(axis=0)
    # A flip of a two-valued column is nearly always on offer, so it counts for less.
    power = np.where(levels <= 2, 2.0, 1.0)
    power[:-1][_is_continuous(ordered[:, :-1], levels[:-1], len(np.unique(reference, axis=0)))] = 3
    total = 0.0
    for probe in probes:
        differs = reference != probe
        frequencies = np.maximum(1 - differs.mean(axis=0), 1 / len(reference))
        total += np.exp(differs[differs.any(axis=1)] @ (power * np.log(frequencies))).sum()
    return total / len(probes)


def _is_continuous(ordered: Array, levels: Array, distinct_rows: int) -> Array:
    """Columns that tell all distinct rows apart, with values on no coarse grid."""
    with np.errstate(invalid="ignore"):
        gaps = np.diff(ordered, axis=0)
        smallest = np.where(gaps > 0, gaps, np.inf).min(axis=0)
        is_fine = 4 * levels * smallest < ordered[-1] - ordered[0]
    return is_fine & (levels == distinct_rows) & (levels >= 10)
