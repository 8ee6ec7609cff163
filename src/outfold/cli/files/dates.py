"""Dates in their usual spellings."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outfold.core.arrays import Array

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATES = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)",
    rf"{_DAY}\.?[- /]?{_MONTH},?[- /]?(?:\d{{4}}|\d\d)",
    rf"{_MONTH} {_DAY},? \d{{4}}",
    rf"{_MONTH}[- ]\d{{4}}",
    rf"(?:19|20)\d\d(?:[-/]\d\d|[- ]{_MONTH}|[- ]?q[1-4])",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_PARTS = rf"(?i)^{_WEEKDAY}(?P<date>{'|'.join(_DATES)})(?:(?:T|,? +)(?P<clock>\d\d?:\d\d.*))?$"

# The formats apply once every mark between the parts of a date has become a space.
_UNAMBIGUOUS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %Y", "%Y %b", "%Y %m")
_FORMATS = {
    "dmy": ("%d %m %Y", "%d %m %y", *_UNAMBIGUOUS),
    "mdy": ("%m %d %Y", "%m %d %y", *_UNAMBIGUOUS),
}
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p", "%H:%M:%S%z")
_SPACED = (
    (r"(?i)(\d)(?:st|nd|rd|th)", r"\1"),
    (r"(?i)([a-z]{3})[a-z]*", r" \1 "),
    *((f"(?i)q{quarter}", f" {3 * quarter - 2}") for quarter in range(1, 5)),
    (r"[-/., ]+", " "),
)


def look_like_dates(texts: pa.Array) -> Array:
    return np.asarray(pc.match_substring_regex(texts, _PARTS))


def read_dates(texts: pa.Array) -> dict[str, Array]:
    """The instants with the day first ("dmy") and with the month first ("mdy"); NaT for none."""
    if pc.all(pc.match_substring_regex(texts, r"^\d{4}-\d\d-\d\d")).as_py():
        return dict.fromkeys(_FORMATS, _parse(texts, ["ISO8601"]))
    date, clock = (part.dictionary_encode("encode") for part in _parts(texts))
    spaced = date.dictionary
    for pattern, replacement in _SPACED:
        spaced = pc.replace_substring_regex(spaced, pattern, replacement)
    spaced = pc.utf8_trim_whitespace(spaced)
    since_midnight = _parse(clock.dictionary, _CLOCKS) - np.datetime64("1900-01-01")
    return {
        order: _parse(spaced, formats)[date.indices] + since_midnight[clock.indices]
        for order, formats in _FORMATS.items()
    }


def _parts(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    date, clock = pc.extract_regex(texts, _PARTS).flatten()
    return date, pc.if_else(pc.equal(clock, ""), "0:00", clock)


def _parse(texts: pa.Array, formats: Sequence[str]) -> Array:
    """Each text by the first format that fits it. Times with a zone are turned to UTC."""
    series, instants = texts.to_pandas(), np.full(len(texts), "NaT", dtype="datetime64[us]")
    for format in formats:
        if (unread := np.isnat(instants)).any():
            parsed = pd.to_datetime(series[unread], format=format, errors="coerce", utc=True)
            instants[unread] = parsed.dt.tz_convert(None).to_numpy()
    return instants
