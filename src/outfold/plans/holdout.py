"""One split into training and test rows, or several random ones."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from outfold.core.data import Structure
from outfold.core.errors import OutfoldError, require_count
from outfold.core.rounds import HeldOut, Partition
from outfold.core.schedule import Design, Schedule
from outfold.plans.dealing import sample_evenly
from outfold.plans.plan import Plan, qualifiers, require_size, require_units
from outfold.plans.rolling import RollingOrigin
from outfold.plans.strata import strata_of, unit_strata


@dataclass(frozen=True, repr=False)
class Holdout(Plan):
    """Hold out a share or a number of the rows, or of the groups if they are declared.

    With a declared time it holds out the latest times. ``stratify`` is as in ``KFold``.
    """

    respects_time: ClassVar[bool] = True

    test: float = 0.2
    repeats: int = 1
    stratify: Any = "auto"
    seed: int | None = None

    def __post_init__(self) -> None:
        require_count("repeats", self.repeats)
        is_share = isinstance(self.test, Real) and 0 < self.test < 1
        if not (is_share or (isinstance(self.test, Integral) and self.test >= 1)):
            raise OutfoldError(
                f"test must be a share between 0 and 1 or a count, not {self.test!r}."
            )

    def _fixed_count(self) -> int:
        return self.repeats

    def _count(self, available: int, noun: str) -> int:
        if self.test < 1:
            return min(max(round(self.test * available), 1), available - 1)
        if self.test >= available:
            raise OutfoldError(
                f"Holding out {self.test} of {available} {noun}s leaves none to train on. "
                "Hold out fewer."
            )
        return int(self.test)

    def _build(self, structure: Structure, seed: int) -> Schedule:
        if structure.times is not None:
            return self._latest(structure, len(structure.times.distinct))
        require_units(structure, 2, "A holdout", "Add data.")
        require_size(self.repeats, structure.n * self.repeats, "Use fewer repeats.")
        count = self._count(structure.n_units, structure.unit_name)
        strata = unit_strata(strata_of(self.stratify, structure), structure)
        rng, rows, units = np.random.default_rng(seed), np.arange(structure.n), structure.units
        masks = (sample_evenly(structure.n_units, strata, count, rng) for _ in range(self.repeats))
        rounds = tuple(
            HeldOut(Partition(rows, mask[units].view(np.uint8), 2), np.array([[1]]))
            for mask in masks
        )
        name = "a holdout" if self.repeats == 1 else f"{self.repeats} random holdouts"
        name += f" of {count:,} {structure.unit_name}s" + qualifiers(structure, strata is not None)
        return Schedule(rounds, Design("holdout", name, 1, self.repeats, strata is not None))

    def _latest(self, structure: Structure, times: int) -> Schedule:
        if self.repeats > 1:
            raise OutfoldError(
                "time is declared, and random holdouts would train on the future. "
                "Use RollingOrigin for several splits."
            )
        count = self._count(times, "distinct time")
        return RollingOrigin(max(times - count, 1), max(count, 1)).schedule(structure)
