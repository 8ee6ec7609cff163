"""Find the table among titles, notes, rows of units and totals."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from outfold.cli.files.grid import Grid
from outfold.cli.files.hints import Hints
from outfold.cli.files.numbers import NO_NUMBER
from outfold.cli.files.table import Table
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError, listing, plural

_HEAD_ROWS = 100
_FOOT_ROWS = 10
_NUMBER = re.compile(r"[-+−(\s$€£¥]*[.,]?\d")
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average)\s*:?", re.IGNORECASE)

Row = Sequence[str]


def find_table(grid: Grid, name: str, hints: Hints, notes: Sequence[str] = ()) -> Table:
    grid = grid.only(~grid.rows_equal_to([""] * len(grid.columns)))
    if not len(grid):
        raise OutfoldError(f"{name} is empty. Pass a table with a header and a row per case.")
    header, start = _given_header(grid, hints.header) or _find_header(grid)
    names: Row = [""] * len(grid.columns) if header is None else grid.rows(header, header + 1)[0]
    is_data = ~grid.rows_equal_to(names)
    is_data[:start] = False
    is_data[max(_end_of_data(grid), start) :] = False
    body = grid.only(is_data)
    if not len(body):
        raise OutfoldError(f"{name} has a header but no rows. Export it again with its data.")
    remarks = _skipped(grid, is_data, header)
    if header is not None:
        names = _with_row_names(names, int(grid.widths[header]), body)
        remarks += _check_widths(body, names, int(grid.widths[header]))
    filled = [bool(n) or _has_values(body, position) for position, n in enumerate(names)]
    columns = [(n, c) for n, c, keep in zip(names, body.columns, filled, strict=True) if keep]
    return Table(name, columns, body.lines, hints, [*notes, *remarks], grid.separator)


def _has_values(grid: Grid, position: int) -> bool:
    return bool(pc.any(pc.not_equal(grid.columns[position], "")).as_py())


def _given_header(grid: Grid, line: int | None) -> tuple[int | None, int] | None:
    if line is None:
        return None
    if line == 0:
        return None, 0
    if line not in grid.lines:
        raise OutfoldError(f"--header names line {line}, which is empty or past the end.")
    header = int(np.searchsorted(grid.lines, line))
    return header, header + 1


def _find_header(grid: Grid) -> tuple[int, int]:
    """The rows of the column names and of the first data.

    The names are the first row that is about as full as the data, unless a better row of words
    follows it. Further rows of words, such as units, are passed over.
    """
    head = grid.rows(0, max(5, min(_HEAD_ROWS, 200_000 // len(grid.columns))))
    filled = [sum(map(bool, row)) for row in head]
    usual = float(np.median(filled[len(head) // 2 :]))
    numeric = _numeric_columns(head[max(len(head) // 3, 1) :])
    # The column of row names may have an empty name, or no cell at all.
    lacks_name = [not row[0] for row in head]
    lacks_name[0] |= filled[0] > 1 and (grid.widths[1 : len(head)] == grid.widths[0] + 1).all()
    header = next(i for i in range(len(head)) if filled[i] + lacks_name[i] > 0.7 * usual)
    start = header + 1
    for i in range(start, min(start + 10, len(head) - 1)):
        after_gap = grid.lines[i] > grid.lines[i - 1] + 1 and head[i] != head[header]
        if not _is_words(head[i], numeric):
            continue
        if i == start and not after_gap and (len(numeric) > 1 or filled[i] == 1):
            header = max(header, i, key=lambda row: len(set(head[row]) - {""}))
            start = i + 1
        elif after_gap and filled[i] >= filled[header]:
            header, start = i, i + 1
    if _is_data(head[header], head[start:], numeric):
        line = grid.lines[header]
        raise OutfoldError(
            f"Line {line} holds values ({listing(head[header], 3)}), not column names. Add a "
            f"header, or pass --header 0 to call the columns column1, column2 and so on, or "
            f"--header {line} if these are the names."
        )
    return header, start


def _numeric_columns(rows: Sequence[Row]) -> list[int]:
    counts = [
        (sum(bool(_NUMBER.match(cell)) for cell in column), sum(map(bool, column)))
        for column in zip(*rows, strict=True)
    ]
    return [position for position, (numbers, cells) in enumerate(counts) if 2 * numbers > cells]


def _is_words(row: Row, numeric: Sequence[int]) -> bool:
    cells = [row[position] for position in numeric]
    words = sum(cell.casefold() not in NO_NUMBER for cell in cells)
    return words >= min(len(cells), 2) > 0 and not any(map(_NUMBER.match, cells))


def _is_data(row: Row, below: Sequence[Row], numeric: Sequence[int]) -> bool:
    """Whether a row has a number in each numeric column, and elsewhere a label seen again."""
    is_numeric = set(numeric)
    is_counting = list(row) == [str(position) for position in range(len(row))]
    if not numeric or is_counting:
        return False
    return all(
        _NUMBER.match(cell) if at in is_numeric else any(other[at] == cell for other in below)
        for at, cell in enumerate(row)
    )


def _end_of_data(grid: Grid) -> int:
    """Where the footnotes and totals below the data begin."""
    end = len(grid)
    foot = grid.rows(max(end - 3 * _FOOT_ROWS, 0), end)
    usual = np.median([sum(map(bool, row)) for row in foot])
    first_cells = Counter(next(filter(None, row)) for row in foot)
    for row in foot[: -_FOOT_ROWS - 1 : -1]:
        label = next(filter(None, row))
        is_total = _TOTAL.fullmatch(label) and first_cells[label] == 1
        is_note = not any(row[1:]) and not _NUMBER.match(label) and first_cells[label] <= 2
        if not (is_total or (is_note and (usual > 2 or grid.widths[end - 1] < usual))):
            break
        end -= 1
    return end


def _skipped(grid: Grid, is_data: Array, header: int | None) -> list[str]:
    rows = [row for row in np.flatnonzero(~is_data).tolist() if row != header]
    shown = [
        f"{grid.lines[row]} ({next(filter(None, grid.rows(row, row + 1)[0]))[:30]!r})"
        for row in rows[:5]
    ]
    lines = listing(shown + [""] * (len(rows) - len(shown)))
    return [f"Passed over {plural(len(rows), 'line')} with no data: {lines}."] if rows else []


def _with_row_names(names: Row, width: int, body: Grid) -> Row:
    """R writes no name above its row names, so its header is one cell short."""
    is_short = (body.widths == width + 1).all() and names[width - 1]
    if is_short and _has_values(body, width) and len(body.columns[0].unique()) == len(body):
        return ["rownames", *names[:-1]]
    return names


def _check_widths(body: Grid, names: Row, header_width: int) -> list[str]:
    """Refuse rows whose values may stand under the wrong names."""
    named = max(position for position, name in enumerate(names) if name) + 1
    for column in body.columns[max(named, header_width) :]:
        if (row := pc.index(pc.not_equal(column, ""), True).as_py()) >= 0:
            raise OutfoldError(
                f"Line {body.lines[row]:,} has {body.widths[row]} values, the last of them "
                f"{column[row].as_py()[:30]!r}, but the header names {named} columns. Put quotes "
                "around any value that holds the separator, or pass --separator or --header."
            )
    short = np.flatnonzero(body.widths < named)
    if len(short) and (body.separator == " " or len(short) == 1):
        raise OutfoldError(
            f"Line {body.lines[short[0]]:,} has {plural(body.widths[short[0]], 'value')}, but the "
            f"header names {named} columns. Write NA where a value is missing, or remove the line."
        )
    where = listing(body.lines[short])
    return [f"Lines {where} end early. Their last values count as missing."] if len(short) else []
