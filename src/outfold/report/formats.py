"""CSV that a spreadsheet will not run, and JSON that every parser reads."""

import json
import math
from collections.abc import Mapping
from typing import Any

# What starts a formula, also after blanks. A plain number such as -1 is harmless.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def csv_bytes(columns: Mapping[str, Any]) -> bytes:
    import pyarrow as pa
    from pyarrow import csv

    names = _inert(pa.array([str(name) for name in columns], pa.large_string())).to_pylist()
    table = pa.table([_column(values) for values in columns.values()], names=names)
    sink = pa.BufferOutputStream()
    csv.write_csv(table, sink)
    return bytes(sink.getvalue())


def csv_text(columns: Mapping[str, Any]) -> str:
    """Named columns as CSV. Text that a spreadsheet would run gets an apostrophe in front."""
    return csv_bytes(columns).decode()


def _column(values: Any) -> Any:
    import pandas as pd
    import pyarrow as pa

    series = pd.Series(values)
    if series.dtype.kind in "biuf":
        return pa.array(series)
    return _inert(pa.array(series.astype(str).mask(series.isna()), pa.large_string()))


def _inert(texts: Any) -> Any:
    import pyarrow.compute as pc

    is_number = pc.match_substring_regex(texts, _NUMBER)
    return pc.if_else(is_number, texts, pc.replace_substring_regex(texts, _FORMULA, r"'\1"))


def json_text(payload: Any) -> str:
    """Strict JSON: NumPy values become plain ones, and NaN or infinity becomes null."""
    return json.dumps(_plain(payload), indent=2, allow_nan=False, default=str) + "\n"


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
