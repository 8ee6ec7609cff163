"""Cells as text, before anything is known of headers or types."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError

_ROWS_AT_ONCE = 20_000
# Short rows are padded. A file that is mostly padding is no table, and would fill the memory.
_MOST_PADDING = 20_000_000


@dataclass(frozen=True)
class Grid:
    """Trimmed text columns, with each row's line in the file and its number of cells there.

    ``separator`` is None for a sheet of a workbook.
    """

    columns: list[pa.Array]
    lines: Array
    widths: Array
    separator: str | None

    @classmethod
    def of_columns(
        cls, columns: Iterable[pa.ChunkedArray], lines: Array, widths: Array, separator: str | None
    ) -> "Grid":
        trimmed = [pc.utf8_trim_whitespace(column).combine_chunks() for column in columns]
        return cls(trimmed, lines, widths, separator)

    @classmethod
    def of_rows(cls, rows: Iterable[tuple[int, list[str]]], separator: str | None) -> "Grid":
        """From (line, cells) pairs. Only a batch of them is held as Python objects at a time."""
        lines = widths = np.empty(0, dtype=np.intp)
        batches, remaining = [], iter(rows)
        while batch := list(islice(remaining, _ROWS_AT_ONCE)):
            lines = np.append(lines, [line for line, _ in batch])
            widths = np.append(widths, [len(cells) for _, cells in batch])
            _require_even(lines, widths)
            columns = zip_longest(*(cells or [""] for _, cells in batch), fillvalue="")
            batches.append([pa.array(column, pa.string()) for column in columns])
        padded = [_stacked(batches, position) for position in range(widths.max(initial=0))]
        return cls.of_columns(padded, lines, widths, separator)

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, start: int, stop: int) -> list[tuple[str, ...]]:
        return list(zip(*(column[start:stop].to_pylist() for column in self.columns), strict=True))

    def merged(self, other: "Grid") -> "Grid":
        """The rows of both, in order of their lines."""
        order = np.argsort(np.concatenate([self.lines, other.lines]), kind="stable")
        lines = np.concatenate([self.lines, other.lines])[order]
        widths = np.concatenate([self.widths, other.widths])[order]
        _require_even(lines, widths)
        parts = (self.columns, other.columns)
        columns = [_stacked(parts, position).take(order) for position in range(widths.max())]
        return Grid.of_columns(columns, lines, widths, self.separator)

    def only(self, kept: Array) -> "Grid":
        """The rows where ``kept`` is true."""
        rows = np.flatnonzero(kept)
        if len(rows) and rows[-1] - rows[0] + 1 == len(rows):
            columns = [column[rows[0] : rows[-1] + 1] for column in self.columns]
        else:
            positions = pa.array(rows)
            columns = [column.take(positions) for column in self.columns]
        return Grid(columns, self.lines[rows], self.widths[rows], self.separator)

    def rows_equal_to(self, cells: Iterable[str]) -> Array:
        same = np.ones(len(self), dtype=bool)
        for column, cell in zip(self.columns, cells, strict=False):
            same &= np.asarray(pc.equal(column, cell))
            if not same.any():
                break
        return same


def _stacked(parts: Iterable[list[pa.Array]], position: int) -> pa.ChunkedArray:
    """One column of several parts, blank in those that are too narrow to have it."""
    return pa.chunked_array(
        [part[position] if position < len(part) else pa.repeat("", len(part[0])) for part in parts]
    )


def _require_even(lines: Array, widths: Array) -> None:
    if widths.max() * len(widths) - 2 * widths.sum() > _MOST_PADDING:
        raise OutfoldError(
            f"Line {lines[widths.argmax()]:,} has {widths.max():,} values, far more than the "
            "other lines. Correct it, so that each line has one value per column."
        )
