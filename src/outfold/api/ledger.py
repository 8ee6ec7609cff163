"""The lasting record of looks at sealed test sets: one small SQLite file."""

import datetime as dt
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from outfold.core.arrays import Array, distinct
from outfold.core.errors import OutfoldError

VERSION = 1
APPLICATION_ID = int.from_bytes(b"OFLD")
_SKETCH_ROWS = 1000
_OVERLAP = 0.05


@dataclass(frozen=True, eq=False)
class Look:
    """``identity`` holds digests of all features and of all targets; either names the data.

    ``row_hashes`` still match after rows are added, dropped or reordered.
    """

    identity: str
    row_hashes: Array
    model: str


@dataclass(frozen=True)
class Ledger:
    path: Path

    def require_usable(self) -> None:
        with self._transaction():
            pass

    def earlier(self, look: Look) -> str | None:
        with self._transaction() as database:
            return _earlier(database, look)

    def record(self, look: Look, again: bool) -> str | None:
        """Write the look down, unless it is a second one by accident. Returns the earlier one."""
        with self._transaction() as database:
            earlier = _earlier(database, look)
            if earlier is None or again:
                now = dt.datetime.now(dt.UTC).isoformat(timespec="seconds")
                sketch = distinct(look.row_hashes)[:_SKETCH_ROWS].astype("<u8").tobytes()
                row = (now, look.model, look.identity, sketch)
                database.execute("INSERT INTO looks VALUES (?, ?, ?, ?)", row)
        return earlier

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as database:
                database.execute("BEGIN IMMEDIATE")
                self._prepare(database)
                yield database
                database.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            raise OutfoldError(
                f"The ledger {self.path} cannot be used ({error}), so no score is shown. "
                "Name an Outfold ledger or a new file, in a folder that can be written."
            ) from error

    def _prepare(self, database: sqlite3.Connection) -> None:
        def ask(query: str) -> int:
            return int(database.execute(query).fetchone()[0])

        if not ask("SELECT count(*) FROM sqlite_master"):
            database.execute("CREATE TABLE looks (time TEXT, model TEXT, identity TEXT, rows BLOB)")
            database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {VERSION}")
        if ask("PRAGMA application_id") != APPLICATION_ID:
            raise sqlite3.DatabaseError("it is another program's database")
        if ask("PRAGMA user_version") > VERSION:
            raise OutfoldError(
                f"The ledger {self.path} is from a newer Outfold. Upgrade to use it."
            )


def _earlier(database: sqlite3.Connection, look: Look) -> str | None:
    # Where test rows are equal by chance, rows of other data will be too.
    repeated = 1 - len(distinct(look.row_hashes)) / len(look.row_hashes)
    for time, model, identity, sketch in database.execute("SELECT * FROM looks ORDER BY rowid"):
        overlap = np.isin(np.frombuffer(sketch, "<u8"), look.row_hashes).mean()
        if set(identity.split()) & set(look.identity.split()) or overlap >= _OVERLAP + 5 * repeated:
            return f"for {model} at {time}"
    return None
