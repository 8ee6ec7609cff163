"""Any ``X`` seen as columns of numbers, and what kind of thing a column is."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from outfold.core import tables
from outfold.core.arrays import Array, distinct

_IDENTIFIER_WORDS = {"id", "uid", "uuid", "key", "index", "idx", "row", "rownames", "unnamed"}
_UNIT_WORDS = {"subject", "patient", "participant", "person", "user", "customer", "animal"}
_TIME_WORDS = {"time", "date", "datetime", "timestamp", "year", "day", "week", "month", "period"}
_DATE_SPELLINGS = ("ISO8601", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y")
_WORDS_OF_A_SENTENCE = 5


@dataclass(frozen=True, eq=False)
class Column:
    """``values`` are floats: numbers, instants, or codes of texts. NaN is a missing value."""

    name: str
    values: Array
    kind: Literal["number", "date", "text"] = "number"

    @cached_property
    def distinct(self) -> Array:
        return distinct(self.values[~np.isnan(self.values)])

    @property
    def is_whole(self) -> bool:
        return bool((self.distinct == np.round(self.distinct)).all())

    @property
    def words(self) -> set[str]:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name)
        return set(re.findall(r"[a-z]+", spaced.lower()))

    @property
    def is_named_as_identifier(self) -> bool:
        if self.kind == "date" or not self.is_whole:
            return False
        is_unit = bool(self.words) and self.words - {"no", "nr", "number"} <= _UNIT_WORDS
        return is_unit or bool(self.words & _IDENTIFIER_WORDS)

    @property
    def is_named_as_time(self) -> bool:
        return self.kind == "number" and bool(self.words) and self.words <= _TIME_WORDS

    @property
    def is_row_counter(self) -> bool:
        """Whole numbers without a repeat that count up, in any order, with few gaps."""
        n, seen = len(self.values), self.distinct
        if self.kind != "number" or len(seen) < max(n, 10) or not self.is_whole:
            return False
        return bool(seen[-1] - seen[0] < 1.1 * n) and not self.is_named_as_time

    @property
    def is_identifier(self) -> bool:
        """It names each row, or nearly, so it says nothing about a new one."""
        is_label = self.kind == "text" or self.is_named_as_identifier
        is_unique = len(self.distinct) >= max(0.95 * len(self.values), 10)
        return self.is_row_counter or (is_label and is_unique)


def read_column(name: Any, series: Any) -> Column:
    """A column of a pandas, Polars or Arrow table."""
    import pandas as pd

    if not tables.is_pandas(series):
        series = pd.Series(np.asarray(series))
    if series.dtype.kind in "fiub":
        return Column(str(name), series.to_numpy(float, na_value=np.nan))
    try:
        codes, seen = pd.factorize(series)
    except TypeError:  # Cells that hold lists or arrays.
        codes, seen = pd.factorize(series.map(tables.fingerprint))
    looks_dated = len(seen) and re.match(r"\d{1,4}[-/.]\d\d?[-/.]\d\d", str(seen[0]))
    for spelling in _DATE_SPELLINGS if looks_dated else ():
        dates = pd.to_datetime(seen.astype(str), format=spelling, errors="coerce", utc=True)
        if not dates.hasnans:
            seconds = dates.as_unit("us").asi8 / 1e6
            return Column(str(name), np.where(codes < 0, np.nan, seconds[codes]), "date")
    return Column(str(name), np.where(codes < 0, np.nan, codes), "text")


class Columns:
    """The columns of ``X``. Those of a table are converted on first use."""

    def __init__(self, X: Any) -> None:
        self.names = tables.column_names(X)
        self._read: dict[int, Column] = {}
        if sparse.issparse(X):
            X = X.tocsr()
        elif not self.names:
            is_array = isinstance(X, np.ndarray)
            matrix = None if is_array else tables.numeric_matrix(X)
            X = X if is_array else np.fromiter(X, object, len(X)) if matrix is None else matrix
            X = np.asarray(X).reshape(len(X), -1)
        self.X = X
        self.n = tables.count_rows(X)
        self.is_numeric = not self.names and X.dtype.kind in "fiub"

    def __len__(self) -> int:
        return int(self.X.shape[1])

    def __getitem__(self, index: int) -> Column:
        name = self.names[index] if self.names else f"column {index}"
        if self.is_numeric:
            return Column(name, self.block(np.arange(self.n), np.array([index]))[:, 0])
        if index not in self._read:
            X = self.X
            raw = (
                X.iloc[:, index] if tables.is_pandas(X) else X[name] if self.names else X[:, index]
            )
            self._read[index] = read_column(name, raw)
        return self._read[index]

    def block(self, rows: Array, columns: Array) -> Array:
        """A dense float64 copy of some rows and columns."""
        if sparse.issparse(self.X):
            return self.X[rows][:, columns].toarray().astype(float, copy=False)
        if self.is_numeric:
            return self.X[np.ix_(rows, columns)].astype(float, copy=False)
        return np.column_stack([self[index].values[rows] for index in columns.tolist()])

    def informative(self, rows: Array, most: int) -> Array:
        """Up to ``most`` columns, evenly spread. Of a sparse matrix, those that ``rows`` use."""
        every = distinct(self.X[rows].indices) if sparse.issparse(self.X) else np.arange(len(self))
        return every[:: len(every) // most + 1]

    def holds_sentences(self, rows: Array) -> bool:
        """Whether most of these rows hold a text too long to recur by chance."""
        texts = [] if self.is_numeric else [i for i in range(len(self)) if self[i].kind == "text"]
        sample = tables.to_array(tables.take(self.X, rows)) if texts else np.empty((0, 0))
        return any(
            np.median([len(str(text).split()) for text in sample[:, index]]) >= _WORDS_OF_A_SENTENCE
            for index in texts
        )
