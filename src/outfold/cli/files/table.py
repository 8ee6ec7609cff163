"""Named columns, each given its type on first use: a fault in an unused one stops nothing."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outfold.cli.files.cells import Cells, folded
from outfold.cli.files.hints import Hints
from outfold.cli.files.numbers import plain_numbers, spell_out
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError, listing, unknown

# Floats (NaN where missing), instants (NaT) or labels.
Values = Any

_COMMON_MARKS = pa.array(["", "NA", "?"])
_DECIMALS = {"point": ".", "comma": ","}
_VOTING_CELLS = 20_000


class Table:
    """``lines`` holds each row's line in a text file (one with a ``separator``), else its row."""

    def __init__(
        self,
        name: str,
        columns: Sequence[tuple[str, pa.Array]],
        lines: Array,
        hints: Hints,
        notes: Sequence[str] = (),
        separator: str | None = None,
    ) -> None:
        self.name, self.lines, self.hints, self.separator = name, lines, hints, separator
        names = _distinct_names([name for name, _ in columns])
        self.columns = dict(zip(names, (cells for _, cells in columns), strict=True))
        self._notes = list(notes)
        self._units: dict[str, str] = {}
        self._values: dict[str, Values] = {}

    @classmethod
    def of_arrow(cls, table: pa.Table, name: str, hints: Hints) -> "Table":
        if not len(table):
            raise OutfoldError(f"{name} has no rows. Export it again with its data.")
        columns = [(n, _simplified(table.column(i))) for i, n in enumerate(table.column_names)]
        return cls(name, columns, np.arange(1, len(table) + 1), hints)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @property
    def notes(self) -> list[str]:
        """What was assumed in reading the file and the columns used so far."""
        units = listing([f"{name} ({unit})" for name, unit in self._units.items()])
        return self._notes + [f"Read as numbers without their unit: {units}."] * bool(units)

    def place(self, row: int) -> str:
        return f"{'row' if self.separator is None else 'line'} {self.lines[row]:,}"

    def find(self, wanted: str) -> str:
        """The column of this name, without regard to case, stray spaces or underscores."""
        if wanted in self.columns:
            return wanted
        matches = [name for name in self.columns if _key(name) == _key(wanted)]
        if len(matches) > 1:
            raise OutfoldError(f"{wanted!r} matches {listing(matches)}. Spell it as one of them.")
        if not matches:
            raise unknown("column", wanted, self.columns)
        return matches[0]

    def find_all(self, lists: Sequence[str]) -> list[str]:
        """The columns in some comma-separated lists. A name may hold a comma itself."""
        whole = set(map(_key, self.columns)) if lists else ()
        parts = ([one] if _key(one) in whole else one.split(",") for one in lists)
        return list(dict.fromkeys(self.find(name) for part in parts for name in part if name))

    def values(self, name: str) -> Values:
        if name not in self._values:
            self._values[name] = self._read(name)
        return self._values[name]

    def labels(self, name: str) -> pd.Categorical:
        """The column as labels, whatever they look like."""
        return self._cells(name).labels()

    def read_as_labels(self, names: Sequence[str]) -> None:
        self._values |= {name: self.labels(name) for name in names}

    def require_one_case(self, name: str, labels: pd.Categorical) -> None:
        """Labels that differ only in case may be slips (Male, male) or meant (AA, Aa)."""
        twins = np.flatnonzero(
            folded(pa.array(labels.categories, pa.string())).to_pandas().duplicated()
        )
        if len(twins) and self.hints.case is None:
            first, second = (
                f"{labels.categories[code]!r} in {self.place(int(np.argmax(labels.codes == code)))}"
                for code in (twins[0] - 1, twins[0])
            )
            raise OutfoldError(
                f"In the column {name!r}, {first} and {second} differ only in case or the like. "
                "Pass --case merge if they are one label, or --case keep if they are two."
            )

    def _read(self, name: str) -> Values:
        column = self.columns[name]
        if pa.types.is_timestamp(column.type):
            return column.to_numpy(zero_copy_only=False)
        plain = self._plain(column)
        if plain is not None:
            return np.where(np.isin(plain, self._missing_numbers), np.nan, plain)
        values, unit = self._cells(name).read()
        if unit:
            self._units[name] = unit
        return values

    def _plain(self, column: pa.Array) -> Array | None:
        if not pa.types.is_string(column.type):
            values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            return None if np.isinf(values).any() else values
        column = pc.if_else(pc.is_in(column, _COMMON_MARKS), None, column)
        if self._decimal == ".":
            return plain_numbers(column)
        if pc.any(pc.match_substring(column, ".")).as_py():
            return None
        return plain_numbers(pc.replace_substring(column, ",", ".") if self._decimal else column)

    @cached_property
    def _missing_numbers(self) -> Array:
        return spell_out(pa.array(self.hints.missing, pa.string())).point

    def _cells(self, name: str) -> Cells:
        encoded = self.columns[name].cast(pa.string()).fill_null("").dictionary_encode()
        return Cells(name, encoded, self.hints, self.place, lambda: self._decimal)

    @cached_property
    def _decimal(self) -> str | None:
        """The decimal mark that the user named, or that the file's clear cases use."""
        if self.hints.decimal is not None:
            return _DECIMALS[self.hints.decimal]
        rows = _VOTING_CELLS // len(self.columns) + 1
        texts = [column[:rows].cast(pa.string()) for column in self.columns.values()]
        sample = pa.concat_arrays(texts).drop_null()
        points, commas = spell_out(sample).votes
        if points or commas:
            return "." if points >= commas else ","
        has_commas = pc.any(pc.match_substring_regex(sample, r"\d,\d")).as_py()
        is_open = self.separator == ";" or (has_commas and self.separator != ",")
        return None if is_open else "."


def _tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def _key(name: str) -> str:
    return _tidy(name.replace("_", " ")).casefold()


def _distinct_names(names: Sequence[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = _tidy(given) or f"column{position}"
        distinct[f"{name} (column {position})" if name in distinct else name] = None
    return list(distinct)


def _simplified(chunks: pa.ChunkedArray) -> pa.Array:
    """A typed column as numbers, instants or trimmed text."""
    column, kind = chunks.combine_chunks(), chunks.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return column
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.cast(pa.timestamp("us"), safe=False)
    if pa.types.is_duration(kind):
        return column.cast(pa.int64())
    if pa.types.is_nested(kind) or pa.types.is_binary(kind):
        return pa.array(["" if v is None else str(v) for v in column.to_pylist()], pa.string())
    return pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
