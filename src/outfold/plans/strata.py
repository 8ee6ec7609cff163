"""Strata from classes, quantiles, several labels or a column."""

from typing import Any

import numpy as np

from outfold.core import tables
from outfold.core.arrays import Array, RowSets, encode
from outfold.core.data import Structure
from outfold.core.errors import OutfoldError
from outfold.core.intake import looks_like_classes

QUANTILES = 10


def strata_of(stratify: Any, structure: Structure) -> Array | None:
    """A code for each row. "auto" uses the target if it holds classes; True always uses it."""
    if stratify is None or stratify is False:
        return None
    if stratify is True or (isinstance(stratify, str) and stratify == "auto"):
        if stratify is True and structure.target is None:
            raise OutfoldError("stratify=True needs y. Pass y, or name a column to stratify by.")
        if structure.target is None or not (structure.is_classes or stratify is True):
            return None
        return _codes(structure.target, structure.is_classes)
    values = tables.to_array(structure.per_row(stratify, "stratify"))
    if tables.missing(values).any():
        raise OutfoldError("stratify has missing values. Give those rows a stratum of their own.")
    return _codes(values, looks_like_classes(values))


def _codes(values: Array, is_classes: bool) -> Array:
    if values.ndim == 2:
        combined = np.zeros(len(values), dtype=np.intp)
        for column in values.T:
            codes = _codes(column, is_classes)
            combined = encode(combined * (int(codes.max()) + 1) + codes)[1]
        return combined
    if not is_classes:
        values = np.searchsorted(np.quantile(values, np.arange(1, QUANTILES) / QUANTILES), values)
    return encode(values)[1]


def unit_strata(strata: Array | None, structure: Structure) -> Array | None:
    """One stratum per unit: a group takes that of most of its rows."""
    if strata is None or structure.groups is None:
        return strata
    width = int(strata.max()) + 1
    pairs, counts = np.unique(structure.groups * width + strata, return_counts=True)
    pairs = pairs[np.argsort(counts, kind="stable")]
    commonest = np.empty(structure.n_units, dtype=np.intp)
    commonest[pairs // width] = pairs % width
    return commonest


def stratified_order(n: int, strata: Array | None, rng: np.random.Generator) -> Array:
    """0 to n - 1 with each stratum together, and shuffled within it."""
    if strata is None:
        return rng.permutation(n)
    members = RowSets.by_label(strata, int(strata.max()) + 1)
    for stratum in np.flatnonzero(members.sizes > 1).tolist():
        rng.shuffle(members[stratum])
    return members.rows
