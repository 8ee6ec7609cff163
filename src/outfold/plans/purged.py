"""K-fold over blocks of time, with the rows around each test block taken out."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from outfold.core.arrays import Array, RowSets
from outfold.core.data import Structure
from outfold.core.errors import OutfoldError, require_count
from outfold.core.rounds import Listed
from outfold.core.schedule import Design, Schedule
from outfold.plans.plan import Plan
from outfold.plans.timeline import Timeline, read_span


@dataclass(frozen=True, repr=False)
class PurgedKFold(Plan):
    """``k`` blocks of consecutive times, each tested by a model trained before and after it.

    A row is not trained on if the span from its time to its label's ``end`` meets that of the
    test block, or if it lies within ``embargo`` after the block's last label. This is the one
    plan that may train on the future.
    """

    respects_time: ClassVar[bool] = True

    k: int = 5
    end: Any = None
    embargo: Any = 0

    def __post_init__(self) -> None:
        require_count("The number of folds", self.k, 2)
        read_span(self.embargo, "embargo", 0)

    def _fixed_count(self) -> int:
        return self.k

    def inner(self, folds: int | None) -> Plan:
        return replace(self, k=folds or max(self.k - 1, 2))

    def _build(self, structure: Structure, seed: int) -> Schedule:
        line = Timeline(structure)
        if line.count < self.k:
            raise OutfoldError(
                f"{self.k} blocks need as many distinct times, but there are {line.count}. "
                "Use fewer folds."
            )
        edges = line.position(np.arange(self.k + 1) * line.count // self.k)
        tests = RowSets(line.rows.rows, edges)
        ends = line.label_ends(self.end)
        ends = line.times.values if ends is None else ends
        trains = [self._train(line, ends, tests[block]) for block in range(self.k)]
        if not all(map(len, trains)):
            raise OutfoldError(
                "Purging and the embargo leave a split with no training rows. "
                "Use more folds or a shorter embargo."
            )
        name = f"purged {self.k}-fold cross-validation over blocks of time"
        name += " (groups seen in training)" * (structure.group_names is not None)
        return Schedule((Listed(trains, tests),), Design("blocked", name, self.k))

    def _train(self, line: Timeline, ends: Array, test: Array) -> Array:
        times, last = line.times.values, ends[test].max(keepdims=True)
        embargo = read_span(self.embargo, "embargo", 0)
        if isinstance(embargo, int):
            resume = np.searchsorted(line.times.distinct, last, side="right") + embargo
            after = line.times.ranks >= resume
        else:
            after = times > line.shift(last, embargo)
        return np.flatnonzero((ends < times[test].min()) | after)
