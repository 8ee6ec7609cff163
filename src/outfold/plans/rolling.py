"""Rolling origin: train on the past, test on what follows, move on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from outfold.core.arrays import Array, RowSets
from outfold.core.data import Structure
from outfold.core.errors import OutfoldError, plural, require_count
from outfold.core.rounds import Listed, Round, Windows
from outfold.core.schedule import Design, Schedule
from outfold.plans.dealing import deal_groups
from outfold.plans.plan import MAX_SPLITS, Plan, require_size, require_units
from outfold.plans.timeline import Cuts, Duration, Timeline, read_span

GROUP_FOLDS = 5
INNER_SPLITS = 5


@dataclass(frozen=True, repr=False)
class RollingOrigin(Plan):
    """Train up to an origin, skip ``gap``, test on the next ``horizon``, advance by ``step``.

    Sizes are counts of distinct times or durations ("90 days", "6 months", a ``timedelta``).
    ``initial`` may also be a share of the times. ``window`` makes the training set slide.

    ``splits`` cuts all times after ``initial`` into that many test periods, in place of
    ``horizon`` and ``step``. ``end`` says when each row's label is known (a column, values, a
    count or a duration): rows whose label reaches into the test period are not trained on.
    ``new_groups`` also holds declared groups out, a fifth of them at a time.
    """

    respects_time: ClassVar[bool] = True

    initial: Any = 0.5
    horizon: Any = 1
    step: Any = None
    window: Any = None
    gap: Any = 0
    splits: int | None = None
    end: Any = None
    new_groups: bool = False
    seed: int | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.initial, float) and 0 < self.initial < 1):
            read_span(self.initial, "initial")
        read_span(self.gap, "gap", 0)
        for name in ("horizon", "step", "window"):
            if getattr(self, name) is not None or name == "horizon":
                read_span(getattr(self, name), name)
        if self.splits is not None:
            require_count("splits", self.splits)
            if self.step is not None or self.horizon != 1:
                raise OutfoldError("splits sets the horizon and the step. Leave those two unset.")

    def inner(self, folds: int | None) -> Plan:
        most = _AtMost if folds is None else RollingOrigin
        kept = {name: getattr(self, name) for name in ("window", "gap", "end", "new_groups")}
        return most(splits=folds or INNER_SPLITS, **kept)

    def _build(self, structure: Structure, seed: int) -> Schedule:
        line = Timeline(structure)
        windows = self._windows(line)
        require_size(len(windows), int(windows.cell_sizes.sum()), "Use a longer step.")
        round = self._filtered(windows, line, seed)
        kind = "expanding" if self.window is None else "sliding"
        details = [plural(len(round), "split"), f"{kind} window"]
        details += [f"gap of {self.gap}"] * bool(self.gap) + ["purged"] * (self.end is not None)
        if structure.group_names is not None:
            details.append(f"groups {'held out too' if self.new_groups else 'seen in training'}")
        name = f"rolling origin ({', '.join(details)})"
        return Schedule((round,), Design("rolling", name, len(round)))

    def _windows(self, line: Timeline) -> Windows:
        gap = read_span(self.gap, "gap", 0)
        if isinstance(self.initial, float):
            first = line.at(np.array([max(round(self.initial * line.count), 1)]))
        else:
            first = line.advance(line.at(np.array([0])), read_span(self.initial, "initial"))
        periods = self._periods_by_horizon if self.splits is None else self._periods_by_count
        origins, starts, stops = periods(line, first, gap)
        oldest = np.zeros_like(starts)
        if self.window is not None:
            oldest = line.advance(origins, read_span(self.window, "window"), -1).ranks
        edges = np.array([line.position(ranks) for ranks in (oldest, origins.ranks, starts, stops)])
        usable = (edges[0] < edges[1]) & (edges[2] < edges[3]) & (stops <= line.count)
        if not usable.any():
            raise OutfoldError(
                f"{self!r} leaves nothing to test in {plural(line.count, 'distinct time')}. "
                "Use a smaller initial, gap or horizon."
            )
        return Windows(line.rows.rows, *(edges if usable.all() else edges[:, usable]))

    def _periods_by_horizon(
        self, line: Timeline, first: Cuts, gap: int | Duration
    ) -> tuple[Cuts, Array, Array]:
        horizon = read_span(self.horizon, "horizon")
        step = horizon if self.step is None else read_span(self.step, "step")
        origins = line.steps(first, step, MAX_SPLITS)
        starts = line.advance(origins, gap)
        if isinstance(horizon, Duration) and step == horizon:
            # Counted from one anchor, months tile the calendar whatever their lengths.
            anchor = line.advance(first, gap)
            ranks = line.advance(anchor, step, np.arange(len(origins.ranks) + 1)).ranks
            return origins, np.maximum(ranks[:-1], starts.ranks), ranks[1:]
        return origins, starts.ranks, line.advance(starts, horizon).ranks

    def _periods_by_count(
        self, line: Timeline, first: Cuts, gap: int | Duration
    ) -> tuple[Cuts, Array, Array]:
        begin = int(line.advance(first, gap).ranks[0])
        count = self._split_count(max(line.count - begin, 0))
        edges = begin + np.arange(count + 1) * (line.count - begin) // count
        return line.advance(line.at(edges[:-1]), gap, -1), edges[:-1], edges[1:]

    def _split_count(self, times_left: int) -> int:
        assert self.splits is not None
        if times_left < self.splits:
            raise OutfoldError(
                f"{self.splits} splits forward in time need as many distinct times after the "
                f"first training period, but there are {times_left}. Use fewer splits."
            )
        return self.splits

    def _filtered(self, windows: Windows, line: Timeline, seed: int) -> Round:
        """Take out of the windows the rows that purging and held-out groups forbid."""
        ends = line.label_ends(self.end)
        starts = line.times.values[windows.order[windows.test_start]]
        if ends is not None and ((ordered := ends[windows.order])[1:] >= ordered[:-1]).all():
            stops = np.minimum(windows.train_stop, np.searchsorted(ordered, starts))
            windows, ends = replace(windows, train_stop=stops), None
        round: Round = windows
        if ends is not None or self.new_groups:
            round = _listed(windows, starts, ends, self._group_folds(line.structure, seed))
        if (round.train_sizes <= 0).any():
            raise OutfoldError(
                "No training rows are left in a split after purging or holding groups out. "
                "Use a larger initial or window."
            )
        return round

    def _group_folds(self, structure: Structure, seed: int) -> Array | None:
        if not self.new_groups:
            return None
        if structure.groups is None:
            raise OutfoldError(
                "new_groups=True holds groups out, but none are declared. Pass groups=."
            )
        require_units(structure, 2, "Holding groups out", "Add groups.")
        folds = min(GROUP_FOLDS, structure.n_units)
        return deal_groups(structure.groups, None, folds, np.random.default_rng(seed), 0.3)


class _AtMost(RollingOrigin):
    """The default, which makes fewer splits when there are few times."""

    def _split_count(self, times_left: int) -> int:
        assert self.splits is not None
        return min(self.splits, max(times_left, 1))

    def __repr__(self) -> str:
        return "Rolling origin"


def default_rolling(splits: int) -> RollingOrigin:
    return _AtMost(splits=splits)


@dataclass(frozen=True, eq=False)
class _AllowedRows(Sequence[Array]):
    """Each split's window, less the labels that end too late and the groups that it tests."""

    windows: Windows
    starts: Array
    ends: Array | None
    folds: Array | None
    splits: list[tuple[int, int]]

    def __len__(self) -> int:
        return len(self.splits)

    def __getitem__(self, split: Any) -> Any:
        window, fold = self.splits[split]
        rows = self.windows.train(window)
        if self.ends is not None:
            rows = rows[self.ends[rows] < self.starts[window]]
        return rows if self.folds is None else rows[self.folds[rows] != fold]


def _listed(windows: Windows, starts: Array, ends: Array | None, folds: Array | None) -> Listed:
    splits, tests = [], []
    for window in range(len(windows)):
        rows = windows.test(window)
        for fold in [0] if folds is None else np.unique(folds[rows]):
            splits.append((window, int(fold)))
            tests.append(rows if folds is None else rows[folds[rows] == fold])
    return Listed(_AllowedRows(windows, starts, ends, folds, splits), RowSets.of(tests))
