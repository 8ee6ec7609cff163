"""The boundary: turn what the caller passed into a checked ``Dataset``."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from outfold.core import tables
from outfold.core.arrays import Array, encode
from outfold.core.data import Dataset, Structure
from outfold.core.errors import OutfoldError, listing, plural
from outfold.core.times import Times, read_times

# An X of up to this many values is copied; a larger one is shared and watched by its digest.
COPIED_VALUES = 500_000


def read_dataset(
    X: Any,
    y: Any,
    *,
    classify: bool | None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    bookkeeping: Sequence[str] = (),
    known_classes: Any = None,
) -> Dataset:
    """Check the inputs. ``classify=None`` decides by the type of ``y``.

    Columns named for a role, or in ``bookkeeping``, are no features. ``known_classes`` join
    the class list even if no row has them.
    """
    n = tables.count_rows(X)
    if n < 2:
        raise OutfoldError(f"X has {plural(n, 'row')}. At least 2 are needed to hold one out.")
    if y is None:
        raise OutfoldError("y is None. Pass the target: one value per row, or a column's name.")
    is_small = tables.count_values(X) <= COPIED_VALUES
    table = tables.snapshot(X) if is_small else X
    roles = {"y": y, "groups": groups, "time": time, "sample_weight": sample_weight}
    given = _per_row_values(table, roles)
    labels = next((v.index for v in (table, *given.values()) if tables.is_pandas(v)), None)
    named = [spec for spec in (*roles.values(), *bookkeeping) if isinstance(spec, str)]
    for name in bookkeeping:
        tables.column(table, name)
    features = tables.without(table, list(dict.fromkeys(named)))
    if 0 in getattr(features, "shape", ()):
        raise OutfoldError("X has no feature columns. Pass at least one.")
    target, truth, classes = _read_target(given["y"], classify, labels, known_classes)
    structure = Structure(
        n,
        truth,
        classes is not None or looks_like_classes(target),
        *_read_groups(given.get("groups"), labels),
        times=_read_time(given.get("time"), labels),
        table=table,
    )
    weights = _read_weights(given.get("sample_weight"), labels)
    digest = None if is_small else tables.fingerprint(features)
    return Dataset(features, target, truth, classes, weights, structure, labels, digest)


def read_structure(X: Any, y: Any = None, groups: Any = None, time: Any = None) -> Structure:
    """The structure alone, for a plan used as a scikit-learn splitter."""
    given = _per_row_values(X, {"y": y, "groups": groups, "time": time})
    truth, classes = None, None
    if y is not None:
        values = tables.to_array(given["y"])
        _, truth, classes = _read_target(values, looks_like_classes(values), None)
    return Structure(
        tables.count_rows(X),
        truth,
        classes is not None,
        *_read_groups(given.get("groups"), None),
        times=_read_time(given.get("time"), None),
        table=X,
    )


def looks_like_classes(y: Array) -> bool:
    """Whether a target with no model to say so holds classes: text, or few whole numbers."""
    if y.dtype.kind not in "fiu":
        return True
    if y.dtype.kind == "f" and not np.array_equal(y[:1000], np.round(y[:1000])):
        return False
    return len(np.unique(y[:10_000])) <= max(2, min(y.size, 10_000) // 3)


def _per_row_values(X: Any, roles: dict[str, Any]) -> dict[str, Any]:
    n = tables.count_rows(X)
    given = {
        role: tables.column(X, spec) if isinstance(spec, str) else spec
        for role, spec in roles.items()
        if spec is not None
    }
    for role, values in given.items():
        if not (getattr(values, "shape", ()) or hasattr(values, "__len__")):
            raise OutfoldError(f"{role} is {values!r}. Pass one value per row, or a column's name.")
        length = values.shape[0] if getattr(values, "shape", ()) else len(values)
        if length != n:
            raise OutfoldError(
                f"{role} has {length:,} values but X has {n:,} rows. Pass one value per row."
            )
    indexed = [(role, v.index) for role, v in {"X": X, **given}.items() if tables.is_pandas(v)]
    for role, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            first = indexed[0][0]
            raise OutfoldError(
                f"The pandas indexes of {first} and {role} disagree, so their rows may not match. "
                f"Align them with {role}.loc[{first}.index], or pass {role}.to_numpy() if the "
                "order is right."
            )
    return given


def _refuse_rows(bad: Array, labels: Any, problem: str, remedy: str) -> None:
    if bad.any():
        rows = np.flatnonzero(bad.reshape(len(bad), -1).any(axis=1))
        names = rows if labels is None else labels[rows]
        raise OutfoldError(f"{problem} in {plural(len(rows), 'row')}: {listing(names)}. {remedy}")


def _read_target(
    values: Any, classify: bool | None, labels: Any, known_classes: Any = None
) -> tuple[Array, Array, Array | None]:
    y = np.array(tables.to_array(values))
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    if y.ndim > 2:
        raise OutfoldError(f"y has {y.ndim} dimensions. Pass one column per target.")
    remedy = "Leave those rows out, or fill in their targets."
    _refuse_rows(tables.missing(y), labels, "y is missing or infinite", remedy)
    if y.dtype.kind == "O":
        kinds = {isinstance(value, str) for value in y.flat}
        if len(kinds) > 1:
            raise OutfoldError("y mixes text and numbers. Convert it to one or the other.")
        if kinds == {False}:
            y = np.array(y.tolist())
            _refuse_rows(tables.missing(y), labels, "y is infinite", remedy)
    if classify or (classify is None and y.dtype.kind not in "fiu"):
        return y, *_read_classes(y, known_classes)
    if y.dtype.kind not in "fiub":
        raise OutfoldError(
            f"y holds values such as {str(y.flat[0])!r}, but the model is a regressor. "
            "Use a classifier, or convert y to numbers."
        )
    return y, y.astype(np.float64, copy=False), None


def _read_classes(y: Array, known: Any) -> tuple[Array, Array]:
    classes, codes = encode(y)
    if known is not None and y.ndim == 1:
        classes, seen = np.union1d(classes, known), classes
        codes = np.searchsorted(classes, seen)[codes]
    if y.dtype.kind == "f" and not np.array_equal(classes, np.round(classes)):
        raise OutfoldError(
            "y holds fractional numbers, but the model is a classifier. "
            "Use a regressor, or turn y into class labels."
        )
    if len(classes) < 2:
        raise OutfoldError(f"y has one class only, {classes[0]}. Add rows of another class.")
    return codes, classes


def _one_column(values: Any, role: str) -> Array:
    array = tables.to_array(values)
    if array.size != len(array):
        raise OutfoldError(f"{role} has shape {array.shape}. Pass one value per row.")
    return array.ravel()


def _read_groups(values: Any, labels: Any) -> tuple[Array | None, Array | None]:
    if values is None:
        return None, None
    groups = _one_column(values, "groups")
    remedy = "Give each of them a group, or leave them out."
    _refuse_rows(tables.missing(groups), labels, "groups is missing", remedy)
    names, codes = encode(groups)
    return codes, names


def _read_time(values: Any, labels: Any) -> Times | None:
    if values is None:
        return None
    times = read_times(values)
    remedy = "Give each of them a time, or leave them out."
    _refuse_rows(
        tables.missing(_one_column(times.values, "time")), labels, "time is missing", remedy
    )
    return times


def _read_weights(values: Any, labels: Any) -> Array | None:
    if values is None:
        return None
    given = _one_column(values, "sample_weight")
    remedy = "Give each a finite weight of 0 or more."
    _refuse_rows(tables.missing(given), labels, "sample_weight is missing or infinite", remedy)
    try:
        weights = given.astype(np.float64)
    except (TypeError, ValueError):
        raise OutfoldError("sample_weight holds text. Pass numbers.") from None
    _refuse_rows(weights < 0, labels, "sample_weight is negative", remedy)
    if not weights.any():
        raise OutfoldError("Every sample_weight is 0. Give some rows a positive weight.")
    return weights
