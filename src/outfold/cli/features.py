"""Which columns are features, and one matrix of floats that holds them.

Nothing here is a statistic of the rows: labels become codes and dates become days. Whatever
learns from rows happens inside each fold.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from outfold.checks.columns import Column
from outfold.cli.files import Table
from outfold.cli.files.table import Values
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError, listing, plural

_LEAST_UNITS = 20
_REPEATING = "an identifier that repeats, so perhaps the --group"


@dataclass(frozen=True, eq=False)
class Features:
    """``labels`` lists, by position, the labels that a column's codes stand for (-1: missing)."""

    names: list[str]
    matrix: Array
    labels: dict[int, list[str]]
    left_out: dict[str, str]
    notes: list[str]

    def require_some(self) -> None:
        if not self.names:
            left_out = [f"{name} is {why}" for name, why in self.left_out.items()]
            reasons = f" ({listing(left_out)})" if left_out else ""
            raise OutfoldError(f"No feature is left{reasons}. Name some columns with --features.")


def choose_features(
    table: Table, rows: Array, roles: Mapping[str, str], asked: Sequence[str], drop: Sequence[str]
) -> Features:
    wanted, dropped = table.find_all(asked), set(table.find_all(drop))
    if roles.get("target") in wanted:
        raise OutfoldError(f"{roles['target']!r} is the target. Take it out of --features.")
    candidates = wanted or [name for name in table.names if name not in roles.values()]
    columns = {name: table.values(name)[rows] for name in candidates if name not in dropped}
    reasons = {name: _why_no_feature(name, table.values(name)) for name in columns if not wanted}
    left_out = {name: why for name, why in reasons.items() if why}
    columns = {name: values for name, values in columns.items() if name not in left_out}
    matrix = np.empty((len(rows), len(columns)))
    labels = {}
    for position, (name, values) in enumerate(columns.items()):
        if isinstance(values, pd.Categorical):
            table.require_one_case(name, table.values(name))
            values = values.remove_unused_categories()
            labels[position] = values.categories.tolist()
        matrix[:, position] = _as_floats(values)
    return Features(list(columns), matrix, labels, left_out, _notes(columns, left_out))


def _why_no_feature(name: str, values: Values) -> str | None:
    distinct = pd.unique(values)
    if len(distinct) == 1:
        return "empty" if pd.isna(distinct[0]) else "constant"
    if isinstance(values, pd.Categorical):
        if len(distinct) > max(len(values) / 2, 5):
            return "an identifier or free text"
        return (
            _REPEATING if _names_units(Column(name, values.codes.astype(float), "text")) else None
        )
    if values.dtype.kind != "f" or not np.array_equal(values, values.round(), equal_nan=True):
        return None
    column = Column(name, values)
    if column.is_identifier:
        return "a row counter" if column.is_row_counter else "an identifier"
    return _REPEATING if _names_units(column) else None


def _names_units(column: Column) -> bool:
    """Like patient_id, subject, or a pigid that counts the pigs. Not like a heat index."""
    seen = column.distinct
    if len(seen) < _LEAST_UNITS:
        return False
    is_counting = column.kind == "number" and seen[0] <= 1 and seen[-1] - seen[0] < len(seen)
    is_named = column.is_named_as_identifier and not column.words & {"index", "key", "row"}
    return is_named or (bool(is_counting) and column.name.lower().endswith("id"))


def _as_floats(values: Values) -> Array:
    if isinstance(values, pd.Categorical):
        return values.codes
    if values.dtype.kind == "M":
        return (values - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    return values


def _notes(columns: Mapping[str, Values], left_out: Mapping[str, str]) -> list[str]:
    gaps = {name: int(pd.isna(values).sum()) for name, values in columns.items()}
    kinds = {name: values.dtype.kind for name, values in columns.items()}
    lists = {
        f"{plural(len(columns), 'feature')}: {{}}.": list(columns),
        "Read as categories: {}.": [name for name in columns if kinds[name] == "O"],
        "Dates count as numbers of days: {}.": [name for name in columns if kinds[name] == "M"],
        "Missing values are filled in within each fold: {}.": [
            f"{name} ({count:,})" for name, count in gaps.items() if count
        ],
        "Columns left out, unless named in --features: {}.": [
            f"{name} ({why})" for name, why in left_out.items()
        ],
    }
    return [sentence.format(listing(names, 12)) for sentence, names in lists.items() if names]
