"""From a table and the options to what the verbs take, with every assumption put in words."""

from argparse import Namespace
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from outfold.cli.features import Features, choose_features
from outfold.cli.files import Hints, Table, read_table
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError, listing, plural

_MOST_NUMBERED_CLASSES = 10
_ROLES = ("target", "group", "time", "weight")


@dataclass(frozen=True, eq=False)
class Problem:
    """``rows`` are the table's rows that have a target. All else holds just those.

    ``fewest_trained`` is the size of the design's smallest training set, where that is known.
    """

    table: Table
    rows: Array
    roles: dict[str, str]
    features: Features
    y: Array
    task: str
    structure: dict[str, Any]
    target_notes: list[str]
    fewest_trained: float | None = None

    @property
    def notes(self) -> list[str]:
        return [*self.table.notes, *self.target_notes, *self.features.notes]

    @property
    def X(self) -> Array:
        return self.features.matrix

    @property
    def classifies(self) -> bool:
        return self.task == "classification"

    @property
    def title(self) -> str:
        return f"{self.table.name}: {self.roles.get('target', 'folds')}"

    def subset(self, kept: Array) -> "Problem":
        return replace(
            self,
            rows=self.rows[kept],
            features=replace(self.features, matrix=self.X[kept]),
            y=self.y[kept],
            structure={keyword: values[kept] for keyword, values in self.structure.items()},
        )

    def payload(self) -> dict[str, Any]:
        return {
            "rows": len(self.rows),
            "rows_without_target": len(self.table) - len(self.rows),
            "features": self.features.names,
            "left_out": self.features.left_out,
            **{role: self.roles.get(role) for role in _ROLES},
            "task": self.task,
        }


def open_table(options: Namespace) -> Table:
    if (options.file is None) == (options.example is None):
        raise OutfoldError("Name one FILE (- for standard input), or try --example diabetes.")
    hints = Hints(**{field.name: getattr(options, field.name) for field in fields(Hints)})
    if options.file is not None:
        return read_table(options.file, hints)
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{options.example.replace('-', '_')}")()
    target = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    columns = {**dict(zip(bunch.feature_names, bunch.data.T, strict=True)), "target": target}
    options.target = options.target or "target"
    return Table.of_arrow(pa.table(columns), options.example, hints)


def pose(table: Table, options: Namespace, implied: str | None = None) -> Problem:
    """``implied`` is the task that the models or the metric call for."""
    roles = _find_roles(table, options)
    table.read_as_labels(table.find_all(options.categorical))
    rows, y, task, notes = _read_target(table, roles.get("target"), options.task, implied)
    structure = _read_structure(table, roles, rows)
    features = choose_features(table, rows, roles, options.features, options.drop)
    return Problem(table, rows, roles, features, y, task, structure, notes)


def _find_roles(table: Table, options: Namespace) -> dict[str, str]:
    if len(table.names) == 1 and options.command != "folds":
        raise OutfoldError(
            f"{table.name} has one column, {table.names[0][:60]!r}. Pass a table that holds the "
            "features and the target, or name its --separator."
        )
    if options.target is None and options.command != "folds":
        columns = listing(table.names, 20)
        raise OutfoldError(f"Name the column to predict with --target. Choose from: {columns}.")
    given = {role: getattr(options, role) for role in _ROLES}
    roles = {role: table.find(name) for role, name in given.items() if name is not None}
    for role, name in roles.items():
        if role != "target" and name == roles.get("target"):
            raise OutfoldError(f"{name!r} is both --target and --{role}. Name two columns.")
    return roles


def _read_target(
    table: Table, name: str | None, given: str | None, implied: str | None
) -> tuple[Array, Array, str, list[str]]:
    if name is None:
        return np.arange(len(table)), np.arange(len(table), dtype=float), "regression", []
    values = table.values(name)
    rows = np.flatnonzero(~pd.isna(values))
    if len(rows) < 2 or len(pd.unique(values[rows])) < 2:
        found = f"only the value {values[rows[0]]}" if len(rows) else "no values"
        raise OutfoldError(f"The target {name!r} has {found}. Pass a column that varies.")
    if isinstance(values, pd.Categorical):
        y, task = _text_classes(table, name, values, given)[rows], "classification"
    elif values.dtype.kind == "M":
        raise OutfoldError(f"The target {name!r} holds dates. Predict a number of days instead.")
    else:
        task = given or implied or _task_of(values[rows])
        y = _numbered_classes(values[rows]) if task == "classification" else values[rows]
    notes = [_describe_task(name, y, task, is_guess=not given and values.dtype.kind == "f")]
    if len(rows) < len(table):
        notes.append(f"Left out {plural(len(table) - len(rows), 'row')} with no {name}.")
    return rows, y, task, notes


def _text_classes(table: Table, name: str, labels: pd.Categorical, task: str | None) -> Array:
    if task == "regression":
        first = int(np.argmax(labels.codes == len(labels.categories) - 1))
        raise OutfoldError(
            f"Regression needs numbers, but {name!r} holds {labels[first][:40]!r} in "
            f"{table.place(first)}. Correct it, count it as --missing, or leave --task out."
        )
    table.require_one_case(name, labels)
    return np.asarray(labels.categories, dtype=object)[labels.codes]


def _task_of(y: Array) -> str:
    """Two values are classes, and so are a few that are numbered from 0 or 1."""
    distinct = np.unique(y)
    is_few = len(distinct) <= min(_MOST_NUMBERED_CLASSES, len(y) / 5)
    is_numbered = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    return "classification" if len(distinct) == 2 or (is_few and is_numbered) else "regression"


def _numbered_classes(y: Array) -> Array:
    return y.astype(np.int64) if np.array_equal(y, np.round(y)) else y.astype(str)


def _describe_task(name: str, y: Array, task: str, is_guess: bool) -> str:
    note = f"Regression of {name}, from {len(y):,} rows."
    if task == "classification":
        classes = np.sort(pd.unique(y))
        if len(classes) > max(len(y) / 2, _MOST_NUMBERED_CLASSES):
            raise OutfoldError(
                f"The target {name!r} has {len(classes):,} classes in {len(y):,} rows, so most "
                "would never be seen in training. Merge them, or predict numbers by regression."
            )
        note = f"Classification of {name} into {listing(classes)}, from {len(y):,} rows."
    return note + " --task overrides this." * is_guess


def _read_structure(table: Table, roles: dict[str, str], rows: Array) -> dict[str, Any]:
    """The declared columns, under the verbs' keywords."""
    readers = {
        "group": ("groups", _groups),
        "time": ("time", _times),
        "weight": ("sample_weight", _weights),
    }
    structure = {}
    for role, (keyword, read) in readers.items():
        if role in roles:
            values = np.asarray(read(table, roles[role]))[rows]
            _refuse(table, rows[pd.isna(values)], f"The {role} {roles[role]!r} is missing")
            if role == "weight":
                _refuse(table, rows[values < 0], f"The weight {roles[role]!r} is negative")
            structure[keyword] = values
    return structure


def _refuse(table: Table, bad: Array, fault: str) -> None:
    if len(bad):
        more = f" and {plural(len(bad) - 1, 'more row')}" * (len(bad) > 1)
        raise OutfoldError(f"{fault} in {table.place(bad[0])}{more}. Correct or remove the rows.")


def _groups(table: Table, name: str) -> Any:
    """Names, not amounts: 1.1 and 1.10 are two groups, and no long number is rounded."""
    labels = table.labels(name)
    table.require_one_case(name, labels)
    whole = labels.categories.str.replace(r"\.0$", "", regex=True)
    if whole.str.fullmatch(r"0|[1-9]\d{0,17}").all() and not labels.isna().any():
        return whole.astype(np.int64).to_numpy()[labels.codes]
    return labels


def _times(table: Table, name: str) -> Any:
    return _not_labels(table, name, "--time needs numbers or dates such as 2024-01-31", "fM")


def _weights(table: Table, name: str) -> Any:
    return _not_labels(table, name, "--weight needs numbers", "f")


def _not_labels(table: Table, name: str, need: str, kinds: str) -> Any:
    values = table.values(name)
    filled = np.flatnonzero(~pd.isna(values))
    if values.dtype.kind not in kinds and len(filled):
        found = f"{str(values[filled[0]])[:40]!r} in {table.place(filled[0])}"
        raise OutfoldError(f"{need}, but {name!r} holds {found}. Convert it, or name another.")
    return values
