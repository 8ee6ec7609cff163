"""Cut text into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from outfold.cli.files.grid import Grid
from outfold.core.errors import OutfoldError

# On a tie the earlier wins: a file with semicolons may have a decimal comma in every line.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES = 100
_SAMPLE_CHARACTERS = 2**22


def split_text(text: str, separator: str | None) -> Grid:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    sample = list(islice(io.StringIO(text[:_SAMPLE_CHARACTERS]), _SAMPLE_LINES))
    csv.field_size_limit(2**31 - 1)
    separator = separator or _find_separator(sample)
    return _split_regular(text, separator) or Grid.of_rows(_rows(text, separator), separator)


def _find_separator(sample: list[str]) -> str:
    """The mark that cuts the most lines into equally many cells; else runs of spaces."""
    lines = [line for line in sample if line.strip()]
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):
        return declared[1]

    def agreeing_lines(separator: str) -> int:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    best = max(_SEPARATORS, key=agreeing_lines)
    return best if agreeing_lines(best) > agreeing_lines(" ") / 2 else " "


def _split_regular(text: str, separator: str) -> Grid | None:
    """The grid of a file whose every line is one full row, several times as fast as ``_rows``."""
    if separator == " " or not separator.isascii() or f'{separator} "' in text:
        return None
    encoded = text.rstrip("\n").encode()
    first = text[: text.find("\n")]
    width = len(next(csv.reader([first], delimiter=separator), []))
    names = [str(position) for position in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(encoded),
            arrow_csv.ReadOptions(column_names=names, block_size=2**24),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if not width or len(table) != encoded.count(b"\n") + 1:
        return None
    lines, widths = np.arange(1, len(table) + 1), np.full(len(table), width)
    return Grid.of_columns(table.columns, lines, widths, separator)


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
