"""Move along the distinct times by counts or by calendar durations."""

import datetime as dt
import re
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from outfold.core import tables
from outfold.core.arrays import Array, RowSets
from outfold.core.data import Structure
from outfold.core.errors import OutfoldError
from outfold.core.times import Times, read_times


@dataclass(frozen=True)
class Duration:
    """Months and days follow the local calendar; ``exact`` is elapsed time."""

    months: int = 0
    days: int = 0
    exact: np.timedelta64 = np.timedelta64(0, "s")  # noqa: RUF009

    def times(self, factor: int) -> "Duration":
        return Duration(self.months * factor, self.days * factor, self.exact * factor)

    @property
    def seconds(self) -> float:
        """Its length at the least."""
        return (self.months * 28 + self.days) * 86400 + self.exact / np.timedelta64(1, "s")


_SPELLINGS = {
    "y yr year": Duration(months=12),
    "q quarter": Duration(months=3),
    "mo month": Duration(months=1),
    "w wk week": Duration(days=7),
    "d day": Duration(days=1),
    "h hr hour": Duration(exact=np.timedelta64(1, "h")),
    "min minute": Duration(exact=np.timedelta64(1, "m")),
    "s sec second": Duration(exact=np.timedelta64(1, "s")),
}


def read_span(value: Any, name: str, least: int = 1) -> int | Duration:
    """A count of distinct times, or a duration."""
    if isinstance(value, np.timedelta64) and np.datetime_data(value.dtype)[0] in ("Y", "M"):
        value = f"{value.astype('timedelta64[M]').astype(int)}mo"
    span: int | Duration | None = None
    if isinstance(value, dt.timedelta | np.timedelta64):
        days, rest = divmod(np.timedelta64(value), np.timedelta64(1, "D"))
        span = Duration(exact=np.timedelta64(value)) if rest else Duration(days=int(days))
    elif isinstance(value, Integral) and not isinstance(value, bool):
        span = int(value)
    elif isinstance(value, str):
        span = _parse(value)
    elif isinstance(parts := getattr(value, "kwds", None), dict):  # A pandas DateOffset.
        spelled = [f"{count * value.n} {unit}" for unit, count in parts.items()]
        span = _parse(spelled[0] if len(spelled) == 1 else value.freqstr)
    size = span.seconds if isinstance(span, Duration) else span
    if span is None or size is None or size < 0 or (least and not size):
        raise OutfoldError(
            f"{name} must be a count of distinct times of at least {least}, or a duration such as "
            f"'90 days', '6 months' or '12h', not {value!r}."
        )
    return span


def is_span(value: Any) -> bool:
    """Whether it is one length of time, rather than a column's name or values."""
    if isinstance(value, str):
        return value[:1].isdigit() and _parse(value) is not None
    return isinstance(value, Integral | dt.timedelta | np.timedelta64) or hasattr(value, "kwds")


def _parse(text: str) -> Duration | None:
    match = re.fullmatch(r"\s*(\d*)\s*([A-Za-z]+)\s*", text)
    if match is None:
        return None
    unit = "mo" if match[2] in ("M", "MS") else match[2].lower()
    for spellings, duration in _SPELLINGS.items():
        if unit in spellings.split() or (len(unit) > 2 and unit[:-1] in spellings.split()):
            return duration.times(int(match[1] or 1))
    return None


@dataclass(frozen=True, eq=False)
class Cuts:
    """Cuts in time: how many distinct times lie before each, and the instant that it stands at."""

    ranks: Array
    instants: Array


class Timeline:
    """The rows in order of time. Without a declared time, the order of the rows is the time."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        rows = np.arange(structure.n) if structure.origin is None else structure.origin
        self.times = structure.times or Times(rows)
        self.count = len(self.times.distinct)

    @cached_property
    def rows(self) -> RowSets:
        """The rows at each distinct time."""
        return RowSets.by_label(self.times.ranks, self.count)

    def position(self, ranks: Array) -> Array:
        """How many rows lie before each cut."""
        return self.rows.offsets[np.clip(ranks, 0, self.count)]

    def at(self, ranks: Array) -> Cuts:
        return Cuts(ranks, self.times.distinct[np.clip(ranks, 0, self.count - 1)])

    def advance(self, cuts: Cuts, span: int | Duration, factor: Array | int = 1) -> Cuts:
        if not isinstance(span, Duration):
            return self.at(cuts.ranks + span * factor) if span else cuts
        instants = self.shift(cuts.instants, span, factor)
        return Cuts(np.searchsorted(self.times.distinct, instants), instants)

    def steps(self, first: Cuts, step: int | Duration, most: int) -> Cuts:
        """``first``, and a cut every ``step`` after it, up to the last time."""
        if isinstance(step, Duration):
            self._require_calendar()
            length = (self.times.distinct[-1] - first.instants[0]) / np.timedelta64(1, "s")
            count = int(max(length, 0) // step.seconds) + 2
        else:
            count = max(self.count - int(first.ranks[0]), 0) // step + 1
        if count > most:
            raise OutfoldError(f"That step makes {count:,} splits. Use a longer step.")
        cuts = self.advance(first, step, np.arange(count))
        return Cuts(cuts.ranks, np.concatenate([first.instants, cuts.instants[1:]]))

    def shift(self, instants: Array, span: Duration, factor: Array | int = 1) -> Array:
        self._require_calendar()
        if span.months or span.days:
            local = self._in_zone(instants, to_local=True)
            if span.months:
                local = _add_months(local, span.months * factor)
            local = local + span.days * factor * np.timedelta64(1, "D")
            instants = self._in_zone(local, to_local=False)
        return instants + span.exact * factor

    def _in_zone(self, values: Array, to_local: bool) -> Array:
        if self.times.zone is None:
            return values
        import pandas as pd

        index, zone = pd.DatetimeIndex(values), self.times.zone
        if to_local:
            return index.tz_localize("UTC").tz_convert(zone).tz_localize(None).to_numpy()
        earlier = np.ones(len(index), dtype=bool)
        local = index.tz_localize(zone, ambiguous=earlier, nonexistent="shift_forward")
        return local.tz_convert(None).to_numpy()

    def _require_calendar(self) -> None:
        if not self.times.is_calendar:
            raise OutfoldError(
                "A duration needs dates, but time is not declared or holds plain numbers. "
                "Pass dates as time=, or give sizes as counts of distinct times."
            )

    def label_ends(self, end: Any) -> Array | None:
        """When each row's label is known, from a column, from values, or from one duration."""
        if end is None:
            return None
        if is_span(end):
            return self.advance(self.at(self.times.ranks), read_span(end, "end", 0)).instants
        ends = read_times(self.structure.per_row(end, "end"), "end")
        if ends.is_calendar != self.times.is_calendar:
            raise OutfoldError("end and time must both be dates or both be numbers.")
        if tables.missing(ends.values).any() or (ends.values < self.times.values).any():
            raise OutfoldError("end is missing or before time in some rows. Correct those rows.")
        return ends.values


def _add_months(local: Array, months: Array | int) -> Array:
    """The same day and hour some months on, or that month's last day."""
    month, day = local.astype("datetime64[M]"), local.astype("datetime64[D]")
    later = month + np.asarray(months, "timedelta64[M]")
    last_day = (later + np.timedelta64(1, "M")).astype("datetime64[D]") - np.timedelta64(1, "D")
    return np.minimum(later.astype("datetime64[D]") + (day - month), last_day) + (local - day)
