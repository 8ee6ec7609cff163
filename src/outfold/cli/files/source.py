"""From a file or standard input to a table, by what the bytes are and not by the file's name."""

import gzip
import io
import sys
import zipfile
import zlib
from pathlib import Path
from typing import Any

import charset_normalizer
import pyarrow as pa

from outfold.cli.files.delimited import split_text
from outfold.cli.files.grid import Grid
from outfold.cli.files.hints import Hints
from outfold.cli.files.layout import find_table
from outfold.cli.files.table import Table
from outfold.core.errors import OutfoldError, listing, unknown

MAX_BYTES = 2**30
MAX_CELLS = 250_000_000

_TOO_LARGE = "Pass a sample of its rows, or load it in Python and call outfold.compare."
_GZIP, _PARQUET, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_table(path: str, hints: Hints) -> Table:
    """The table in a file; "-" is standard input."""
    name = "standard input" if path == "-" else Path(path).name
    raw = _read_bytes(path, name)
    if raw.startswith(_GZIP):
        raw = _unzipped(raw, name)
    if raw.startswith((_ZIP, _OLD_EXCEL)):
        return _read_workbook(raw, name, hints)
    if hints.sheet is not None:
        raise OutfoldError(f"{name} is no workbook, so it has no sheets. Leave --sheet out.")
    if raw.startswith(_PARQUET):
        return _read_parquet(raw, name, hints)
    return find_table(split_text(_decoded(raw, name), hints.separator), name, hints)


def _read_bytes(path: str, name: str) -> bytes:
    if path == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise OutfoldError("Nothing is piped to standard input. Name a file, or pipe one in.")
        return _drained(sys.stdin.buffer, name)
    try:
        with open(path, "rb") as file:
            _require_size(Path(path).stat().st_size, name)
            return _drained(file, name)
    except OSError as error:
        raise OutfoldError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _drained(stream: Any, name: str) -> bytes:
    kept = io.BytesIO()
    while chunk := stream.read(2**22):
        _require_size(kept.tell() + len(chunk), name)
        kept.write(chunk)
    return kept.getvalue()


def _require_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise OutfoldError(f"{name} holds more than the limit of {MAX_BYTES:,} bytes. {_TOO_LARGE}")


def _require_cells(rows: int, columns: int, name: str) -> None:
    if rows * columns > MAX_CELLS:
        raise OutfoldError(
            f"{name} has {rows:,} rows of {columns:,} columns, and the limit is {MAX_CELLS:,} "
            f"cells. {_TOO_LARGE}"
        )


def _unzipped(raw: bytes, name: str) -> bytes:
    try:
        # Seeking keeps nothing, so a small file that unpacks without end takes no memory.
        _require_size(gzip.GzipFile(fileobj=io.BytesIO(raw)).seek(MAX_BYTES + 1), name)
        return gzip.decompress(raw)
    except (OSError, EOFError, zlib.error) as error:
        raise _damaged(name, "gzip file", error) from None


def _damaged(name: str, kind: str, error: Exception) -> OutfoldError:
    return OutfoldError(f"{name} is no readable {kind} ({error}). Save or fetch it again.")


def _decoded(raw: bytes, name: str) -> str:
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(raw, cp_isolation=encodings, threshold=10).best()
    if match is None or "\0" in (text := str(match))[:2]:
        raise OutfoldError(f"{name} is not text that can be read. Save it as CSV in UTF-8.")
    return text.lstrip("\ufeff")


def _read_parquet(raw: bytes, name: str, hints: Hints) -> Table:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(raw))
        _require_cells(file.metadata.num_rows, file.metadata.num_columns, name)
        return Table.of_arrow(file.read(), name, hints)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(name, "Parquet file", error) from None


def _read_workbook(raw: bytes, name: str, hints: Hints) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if raw.startswith(_ZIP):
            _require_size(sum(p.file_size for p in zipfile.ZipFile(io.BytesIO(raw)).filelist), name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheet = _choose_sheet(book, hints.sheet)
        rows = sheet.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise _damaged(name, "workbook", error) from None
    others = [other for other in book.sheet_names if other != sheet.name]
    note = f"Read the sheet {sheet.name!r}."
    if others and hints.sheet is None:
        note += f" --sheet picks another: {listing(others)}."
    numbered = ((line, list(map(_cell_text, row))) for line, row in enumerate(rows, 1))
    return find_table(Grid.of_rows(numbered, None), name, hints, [note])


def _choose_sheet(book: Any, wanted: str | None) -> Any:
    """The sheet of that name or number; by default the first that can hold a table."""
    names = book.sheet_names
    if wanted is None:
        sheets = map(book.get_sheet_by_name, names)
        with_table = (sheet for sheet in sheets if min(sheet.height, sheet.width) > 1)
        return next(with_table, None) or book.get_sheet_by_index(0)
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {name.strip().casefold(): name for name in names}
    if wanted.strip().casefold() not in known:
        raise unknown("sheet", wanted, names)
    return book.get_sheet_by_name(known[wanted.strip().casefold()])


def _cell_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
