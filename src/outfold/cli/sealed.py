"""The file that ``seal`` writes and ``final`` reads: every cell as it came, and how it was split.

It is a Parquet file. Its metadata holds a JSON object under the key ``outfold``.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from outfold.cli.files import Hints, Table
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError

VERSION = 1
SEALED, TRAIN, LEDGER = "sealed.outfold", "train.csv", "ledger.sqlite"


@dataclass(frozen=True, eq=False)
class Sealed:
    """``is_test`` has an entry for each row of the table. ``options`` are those given to seal."""

    table: Table
    is_test: Array
    options: dict[str, Any]

    def to_bytes(self) -> bytes:
        table = self.table
        about = {
            "version": VERSION,
            "source": table.name,
            "separator": table.separator,
            "hints": asdict(table.hints),
            "options": self.options,
        }
        columns = [table.lines, self.is_test, *table.columns.values()]
        # A column's own name never starts with a space, so these two cannot clash with one.
        stored = pa.table(
            columns, [" line", " test", *table.names], None, {"outfold": json.dumps(about)}
        )
        sink = pa.BufferOutputStream()
        parquet.write_table(stored, sink)
        return bytes(sink.getvalue())

    @classmethod
    def read(cls, folder: Path) -> "Sealed":
        path = folder / SEALED
        if not path.is_file():
            raise OutfoldError(f"{folder} holds no {SEALED}. Name the --out of 'outfold seal'.")
        try:
            stored = parquet.ParquetFile(path).read()
            about = json.loads(stored.schema.metadata[b"outfold"])
        except (pa.ArrowException, OSError, KeyError, TypeError) as error:
            raise OutfoldError(f"{path} is damaged ({error}). Seal the data again.") from None
        if about["version"] > VERSION:
            raise OutfoldError(f"{path} is from a newer Outfold. Upgrade to use it.")
        lines, is_test, *cells = (column.combine_chunks() for column in stored.columns)
        columns = list(zip(stored.column_names[2:], cells, strict=True))
        hints = Hints(**about["hints"])
        table = Table(about["source"], columns, np.asarray(lines), hints, (), about["separator"])
        return cls(table, np.asarray(is_test), about["options"])
