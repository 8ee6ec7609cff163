"""Rows and columns of every kind of ``X``: arrays, sparse matrices, tables, lists of texts."""

import copy
import pickle
from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import xxhash
from narwhals.dependencies import is_into_dataframe, is_into_series, is_pandas_dataframe
from narwhals.dependencies import is_pandas_series as _is_pandas_series
from scipy import sparse

from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError, unknown


def is_table(X: Any) -> bool:
    return not isinstance(X, np.ndarray) and is_into_dataframe(X)


def is_pandas(X: Any) -> bool:
    return is_pandas_dataframe(X) or _is_pandas_series(X)


def table_kind(X: Any) -> str:
    """The library whose tables the caller uses: "pandas", "polars" or "pyarrow"."""
    library = type(X).__module__.partition(".")[0]
    return library if library in ("polars", "pyarrow") else "pandas"


def count_rows(X: Any) -> int:
    if getattr(X, "shape", ()):
        return int(X.shape[0])
    if isinstance(X, list | tuple) or is_into_series(X):
        return len(X)
    raise OutfoldError(
        f"X is a {type(X).__name__}. Pass an array, a sparse matrix, a pandas, Polars or Arrow "
        "table (collect a lazy one first), or a list of texts."
    )


def take(X: Any, rows: Array) -> Any:
    """The given rows, in the type that ``X`` came in."""
    if isinstance(X, np.ndarray):
        return X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]
    if sparse.issparse(X):
        return X[rows] if X.format in ("csr", "csc") else X.tocsr()[rows].asformat(X.format)
    if isinstance(X, list | tuple):
        return [X[row] for row in rows.tolist()]
    return X[rows] if table_kind(X) == "polars" else X.take(rows)


def column_names(X: Any) -> list[Any]:
    if not is_table(X):
        return []
    return list(X.columns if is_pandas(X) else nw.from_native(X, eager_only=True).columns)


def column(X: Any, name: str) -> Any:
    if not is_table(X):
        raise OutfoldError(
            f"{name!r} names a column, but X is a {type(X).__name__} without column names. "
            "Pass the values themselves, or pass X as a table."
        )
    if name not in column_names(X):
        raise unknown("column", name, column_names(X))
    return X[name]


def without(X: Any, names: Sequence[str]) -> Any:
    if not names:
        return X
    if is_pandas(X):
        return X.drop(columns=list(names))
    return nw.from_native(X, eager_only=True).drop(names).to_native()


def to_array(values: Any) -> Array:
    """Per-row values as a NumPy array."""
    if sparse.issparse(values):
        return values.toarray()
    if is_table(values) and not is_pandas(values):
        return nw.from_native(values, eager_only=True).to_numpy()
    array = np.asarray(values)
    # NumPy would turn a NaN among texts into the text "nan".
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        return np.asarray(values, dtype=object)
    return array


def missing(values: Array) -> Array:
    """Which entries are None, NaN, NaT or infinite."""
    if values.dtype.kind in "fmM":
        return ~np.isfinite(values)
    if values.dtype.kind != "O":
        return np.zeros(values.shape, dtype=bool)
    import pandas as pd

    return pd.isna(values)


def numeric_matrix(X: Any) -> Array | None:
    """``X`` as a dense 2-D array of numbers, without a copy where possible; else None."""
    if is_pandas_dataframe(X):
        if not all(dtype.kind in "fiub" for dtype in X.dtypes):
            return None
        X = X.to_numpy() if X.dtypes.nunique() == 1 else X.to_numpy(float, na_value=np.nan)
    elif is_table(X):
        table = nw.from_native(X, eager_only=True)
        if not all(dtype.is_numeric() for dtype in table.schema.values()):
            return None
        X = table.to_numpy()
    elif isinstance(X, list | tuple) and isinstance(X[0], list | tuple | np.ndarray):
        X = np.asarray(X) if len({len(row) for row in X}) == 1 else None
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "fiub":
        return np.asarray(X)
    return None


def count_values(X: Any) -> int:
    return int(X.nnz if sparse.issparse(X) else np.prod(getattr(X, "shape", len(X))))


def snapshot(X: Any) -> Any:
    return X.copy(order="K") if isinstance(X, np.ndarray) else copy.deepcopy(X)


def fingerprint(X: Any) -> str:
    """A digest of the contents of ``X``, at about the speed of reading it once."""
    digest = xxhash.xxh3_128()
    _digest_into(digest, X)
    return digest.hexdigest()


def _digest_into(digest: Any, X: Any) -> None:
    digest.update(f"{type(X).__name__}{getattr(X, 'shape', '')}{getattr(X, 'dtype', '')}".encode())
    if isinstance(X, np.ndarray) and X.dtype.kind != "O":
        if X.flags.f_contiguous and not X.flags.c_contiguous:
            digest.update(b"F")
            X = X.T
        step = max(1, len(X) * 2**22 // max(X.nbytes, 1))
        for start in range(0, len(X), step):
            digest.update(np.ascontiguousarray(X[start : start + step]).ravel().view(np.uint8))
    elif sparse.issparse(X):
        packed = X if X.format in ("csr", "csc") else X.tocsr()
        for part in (packed.data, packed.indices, packed.indptr):
            _digest_into(digest, part)
    elif is_pandas_dataframe(X) and X.dtypes.nunique() == 1 and X.dtypes.iloc[0].kind == "f":
        _digest_into(digest, list(X.columns))
        _digest_into(digest, X.to_numpy())
    elif is_table(X):
        for name in column_names(X):
            digest.update(repr(name).encode())
            _digest_into(digest, X[name])
    elif is_into_series(X):
        digest.update(repr(getattr(X, "dtype", None)).encode())
        _digest_into(digest, np.asarray(X))
    else:
        pickler = pickle.Pickler(_Sink(digest), protocol=5)
        pickler.fast = True  # Without the memo, equal values give equal bytes.
        pickler.dump(X.tolist() if isinstance(X, np.ndarray) else X)


class _Sink:
    def __init__(self, digest: Any) -> None:
        self.write = digest.update


def make_frame(columns: dict[str, Any], kind: str) -> Any:
    """A table of the given library from named columns."""
    if kind == "pandas":
        import pandas as pd

        return pd.DataFrame(columns)
    plain = {
        name: values.tolist() if getattr(values, "dtype", None) == np.dtype(object) else values
        for name, values in columns.items()
    }
    return nw.from_dict(plain, backend="polars" if kind == "polars" else "pyarrow").to_native()
