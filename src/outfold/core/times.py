"""The time of each row."""

import datetime as dt
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from outfold.core.arrays import Array, encode
from outfold.core.errors import OutfoldError
from outfold.core.tables import to_array


@dataclass(frozen=True, eq=False)
class Times:
    """Numbers, or ``datetime64`` instants (in UTC when ``zone`` is set)."""

    values: Array
    zone: Any = None

    @property
    def is_calendar(self) -> bool:
        return self.values.dtype.kind == "M"

    @cached_property
    def _encoded(self) -> tuple[Array, Array]:
        return encode(self.values)

    @property
    def distinct(self) -> Array:
        return self._encoded[0]

    @property
    def ranks(self) -> Array:
        """Each row's position among the distinct times."""
        return self._encoded[1]

    def subset(self, rows: Array) -> "Times":
        return replace(self, values=self.values[rows])


def read_times(values: Any, name: str = "time") -> Times:
    if getattr(getattr(values, "dtype", None), "kind", None) in ("i", "u", "f"):
        return Times(np.array(values))
    import pandas as pd

    series = pd.Series(values.to_pandas() if hasattr(values, "to_pandas") else values)
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    if series.dtype.kind in "iuf":
        return Times(to_array(series).copy())
    if series.dtype.kind == "m":
        return Times(series.dt.total_seconds().to_numpy())
    if series.dtype.kind != "M":
        series = _parse(series.astype(object), name)
    zone = series.dt.tz
    return Times((series if zone is None else series.dt.tz_convert(None)).to_numpy(copy=True), zone)


def _parse(series: Any, name: str) -> Any:
    import pandas as pd

    parsed = pd.to_datetime(series, format="ISO8601", errors="coerce", utc=True)
    unread = series[parsed.isna() & series.notna()]
    if len(unread):
        raise OutfoldError(
            f"{name} holds {unread.iloc[0]!r}, which is no number, date or ISO 8601 text. "
            "Convert it first, for example with pandas.to_datetime(values, format=...)."
        )
    aware = any(isinstance(value, dt.datetime) and value.tzinfo for value in series.iloc[:1])
    return parsed if aware else parsed.dt.tz_convert(None)
