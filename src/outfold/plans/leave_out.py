"""Leave out each row or group in turn, or each set of p of them."""

import math
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np

from outfold.core.arrays import Array
from outfold.core.data import Structure
from outfold.core.errors import OutfoldError, require_count
from outfold.core.rounds import HeldOut, Partition
from outfold.core.schedule import Design, Schedule
from outfold.plans.plan import Plan, require_size, require_units

MAX_SUBSETS = 1_000_000


@dataclass(frozen=True, repr=False)
class LeaveOneOut(Plan):
    """One split per row, or per group if groups are declared."""

    def _build(self, structure: Structure, seed: int) -> Schedule:
        require_units(structure, 2, "Leave-one-out", "Add data.")
        unit = "" if structure.groups is None else "group-"
        name = f"leave-one-{unit}out cross-validation"
        round = HeldOut.each_part(structure.units, structure.n_units)
        return Schedule((round,), Design("loo", name, structure.n_units))


@dataclass(frozen=True, repr=False)
class LeavePOut(Plan):
    """One split per set of ``p`` rows or groups: all sets, or ``sample`` different ones."""

    p: int
    sample: int | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        require_count("p", self.p)
        if self.sample is not None:
            require_count("sample", self.sample)

    def _build(self, structure: Structure, seed: int) -> Schedule:
        n, p, unit = structure.n_units, self.p, structure.unit_name
        require_units(structure, p + 1, f"Leave-{p}-out", "Use a smaller p.")
        digits = (math.lgamma(n + 1) - math.lgamma(p + 1) - math.lgamma(n - p + 1)) / math.log(10)
        total = math.comb(n, p) if digits < 18 else 10**18
        count = min(total, self.sample or total)
        if count > max(MAX_SUBSETS, n):
            many = f"{count:,}" if count < 10**18 else f"about 10^{digits:.0f}"
            raise OutfoldError(
                f"Leave-{p}-out of {n:,} {unit}s makes {many} splits, and the limit is "
                f"{MAX_SUBSETS:,}. Draw some of them, for example with LeavePOut({p}, sample=1000)."
            )
        require_size(count, count * p * structure.n // n, "Use a smaller sample=.")
        rng = np.random.default_rng(seed)
        held = _most_subsets(n, p, count, rng) if 2 * count > total else _few(n, p, count, rng)
        name = f"leave-{p}-{unit}s-out cross-validation ({count:,} splits)"
        round = HeldOut(Partition(np.arange(structure.n), structure.units, n), held)
        return Schedule((round,), Design("lpo", name, count))


def _most_subsets(n: int, p: int, count: int, rng: np.random.Generator) -> Array:
    every = np.fromiter(chain.from_iterable(combinations(range(n), p)), np.intp).reshape(-1, p)
    return every if count == len(every) else every[rng.choice(len(every), count, replace=False)]


def _few(n: int, p: int, count: int, rng: np.random.Generator) -> Array:
    drawn: dict[bytes, Array] = {}
    while len(drawn) < count:
        subset = np.sort(rng.choice(n, p, replace=False))
        drawn[subset.tobytes()] = subset
    return np.array(list(drawn.values()))
