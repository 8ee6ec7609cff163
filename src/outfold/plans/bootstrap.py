"""The bootstrap, by row or by group."""

from dataclasses import dataclass

import numpy as np

from outfold.core.data import Structure
from outfold.core.errors import require_count
from outfold.core.rounds import Draws
from outfold.core.schedule import Design, Schedule
from outfold.plans.plan import Plan, qualifiers, require_size, require_units


@dataclass(frozen=True, repr=False)
class Bootstrap(Plan):
    """Train on rows or groups drawn with replacement, and test on those not drawn."""

    resamples: int = 200
    seed: int | None = None

    def __post_init__(self) -> None:
        require_count("resamples", self.resamples)

    def _fixed_count(self) -> int:
        return self.resamples

    def _build(self, structure: Structure, seed: int) -> Schedule:
        require_units(structure, 2, "The bootstrap", "Add data.")
        left_out = round(0.368 * structure.n * self.resamples)
        require_size(self.resamples, left_out, "Use fewer resamples.")
        rng, n, units = np.random.default_rng(seed), structure.n_units, structure.units
        counts = np.empty((self.resamples, structure.n), dtype=np.uint8)
        for draw in counts:
            while (drawn := np.bincount(rng.integers(n, size=n), minlength=n)).all():
                continue  # A draw that holds every unit has nothing to test on.
            draw[:] = drawn[units]
        name = f"{self.resamples:,} bootstrap resamples" + qualifiers(structure, False)
        draws = Draws(np.arange(structure.n), counts)
        return Schedule((draws,), Design("bootstrap", name, 1, self.resamples))
