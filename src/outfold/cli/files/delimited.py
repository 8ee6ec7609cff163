"""Cut text into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from outfold.cli.files.grid import Grid
from outfold.core.errors import OutfoldError

# On a tie the earlier wins: a file with semicolons may have a decimal comma in every line.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES = 100
_MOST_ODD_LINES = 10_000
_SAMPLE_CHARACTERS = 2**22


def split_text(text: str, separator: str | None) -> Grid:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    sample = list(islice(io.StringIO(text[:_SAMPLE_CHARACTERS]), _SAMPLE_LINES))
    csv.field_size_limit(2**31 - 1)
    separator = separator or _find_separator(sample)
    width, _ = _usual_width(sample, separator)
    return _split_quickly(text, separator, width) or Grid.of_rows(_rows(text, separator), separator)


def _find_separator(sample: list[str]) -> str:
    """The mark that cuts the most lines into equally many cells; else runs of spaces."""
    lines = [line for line in sample if line.strip()]
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):
        return declared[1]

    agreeing = {mark: _usual_width(lines, mark)[1] for mark in _SEPARATORS + " "}
    best = max(_SEPARATORS, key=agreeing.__getitem__)
    return best if agreeing[best] > agreeing[" "] / 2 else " "


def _usual_width(lines: list[str], separator: str) -> tuple[int, int]:
    """The commonest number of cells above one, and how many lines have it."""
    trimmed = (line.strip(" \n") for line in lines)
    rows = csv.reader(trimmed, delimiter=separator, skipinitialspace=True)
    return next(iter(Counter(len(row) for row in rows if len(row) > 1).most_common(1)), (1, 0))


def _split_quickly(text: str, separator: str, width: int) -> Grid | None:
    """The same grid as from ``_rows`` at many times the speed, if each line is one row.

    Arrow takes the lines of the usual width. Titles and other odd ones are merged in after.
    """
    if not separator.isascii() or ('"' in text and (separator == " " or f'{separator} "' in text)):
        return None
    encoded = (_single_spaced(text) if separator == " " else text).encode()
    odd: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        odd[row.number] = row.text
        return "skip" if len(odd) < _MOST_ODD_LINES and row.text.count('"') % 2 == 0 else "error"

    names = [str(position) for position in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(encoded),
            arrow_csv.ReadOptions(column_names=names, block_size=2**24, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    count = encoded.count(b"\n") + (not encoded.endswith(b"\n"))
    if len(table) + len(odd) != count:
        return None
    lines = np.delete(np.arange(1, count + 1), [line - 1 for line in odd])
    grid = Grid.of_columns(table.columns, lines, np.full(len(table), width), separator)
    rows = csv.reader(odd.values(), delimiter=separator, skipinitialspace=True)
    return grid.merged(Grid.of_rows(zip(odd, rows, strict=True), separator)) if odd else grid


def _single_spaced(text: str) -> str:
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace("\n ", "\n").replace(" \n", "\n").strip(" ")


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line that it starts on."""
    lines: Iterator[str] = (match[0] for match in re.finditer(r"[^\n]*\n", text + "\n"))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 1
    for cells in reader:
        if reader.line_num > start:
            _require_closed_quotes(cells, start, separator)
        yield start, cells
        start = reader.line_num + 1


def _require_closed_quotes(cells: list[str], line: int, separator: str) -> None:
    """A quotation mark that is never closed would swallow the rows after it."""
    for cell in cells:
        inside = Counter(part.count(separator) for part in cell.split("\n")[1:] if part)
        count, lines = next(iter(inside.most_common(1)), (0, 0))
        is_rows = separator != " " and count >= len(cells) - 1 and count and lines > 1
        if is_rows or (cell.endswith("\n\n") and cell is cells[-1]):
            raise OutfoldError(
                f"Line {line:,} opens a quotation mark before {cell[:20]!r} that runs on over "
                "the next rows. Close it, or remove it."
            )
