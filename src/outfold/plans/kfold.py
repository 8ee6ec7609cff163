"""K-fold cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.data import Structure
from outfold.core.errors import OutfoldError, require_count
from outfold.core.rounds import HeldOut, Partition
from outfold.core.schedule import Design, Schedule
from outfold.plans.dealing import deal_groups, deal_rows
from outfold.plans.plan import Plan, qualifiers, require_size, require_units
from outfold.plans.strata import strata_of

_TRIES_FOR_A_NEW_PARTITION = 50


@dataclass(frozen=True, repr=False)
class KFold(Plan):
    """``k`` folds that keep declared groups whole, drawn anew for each of ``repeats``.

    ``stratify`` is "auto" (by the target if it holds classes), True (by the target, in quantiles
    if it is numeric), False, the name of a column of ``X``, or one value per row.

    >>> [len(test) for _, test in KFold(3).split(np.zeros((7, 1)))]
    [3, 2, 2]
    """

    k: int = 10
    repeats: int = 1
    stratify: Any = "auto"
    shuffle: bool = True
    seed: int | None = None

    def __post_init__(self) -> None:
        require_count("The number of folds", self.k, 2)
        require_count("repeats", self.repeats)
        if self.repeats > 1 and not self.shuffle:
            raise OutfoldError("Unshuffled repeats would all be the same. Set shuffle=True.")

    def _fixed_count(self) -> int:
        return self.k * self.repeats

    def _build(self, structure: Structure, seed: int) -> Schedule:
        name = f"{self.k}-fold cross-validation"
        require_units(structure, self.k, name, "Use fewer folds, or LeaveOneOut().")
        require_size(self.k * self.repeats, structure.n * self.repeats, "Use fewer repeats.")
        strata = strata_of(self.stratify, structure)
        rows, held = np.arange(structure.n), np.arange(self.k)[:, None]
        rounds = tuple(
            HeldOut(Partition(rows, labels, self.k), held)
            for labels in self._partitions(structure, strata, seed)
        )
        if self.repeats > 1:
            name = f"{self.repeats} repeats of {name}"
        name += qualifiers(structure, strata is not None)
        return Schedule(rounds, Design("kfold", name, self.k, self.repeats, strata is not None))

    def _partitions(self, structure: Structure, strata: Array | None, seed: int) -> Iterator[Array]:
        """Fold labels for each repeat, unlike all earlier ones where the data allow it."""
        rng = np.random.default_rng(seed if self.shuffle else 0)
        seen: set[int] = set()
        for _ in range(self.repeats):
            for attempt in range(_TRIES_FOR_A_NEW_PARTITION):
                if structure.groups is None:
                    labels = deal_rows(structure.n, strata, self.k, rng if self.shuffle else None)
                else:
                    labels = deal_groups(structure.groups, strata, self.k, rng, 0.3 * (1 + attempt))
                identity = _identity(labels) if self.repeats > 1 else 0
                if identity not in seen:
                    break
            seen.add(identity)
            yield labels


def _identity(labels: Array) -> int:
    """A hash of a partition that ignores how its folds are numbered."""
    first = np.unique(labels, return_index=True)[1]
    return hash(first[labels].tobytes())
