"""``outfold seal``: set a test set aside before any model is tried."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from outfold.api.split import split
from outfold.cli.output import Output
from outfold.cli.problem import Problem, open_table, pose
from outfold.cli.sealed import SEALED, TRAIN, Sealed
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError
from outfold.core.result import Summary
from outfold.report import check_file, csv_text
from outfold.report.ownership import write_files

_KEPT = ("target", "group", "time", "weight", "task", "features", "drop", "categorical")


def run(options: Namespace) -> Output:
    folder = Path(options.out).expanduser()
    for name in (TRAIN, SEALED):
        check_file(folder / name)
    if not 0 < options.test < 1:
        raise OutfoldError(f"--test is {options.test}. Pass a share between 0 and 1, such as 0.2.")
    problem = pose(open_table(options), options)
    train, test = _split(problem, options)
    is_test = np.isin(np.arange(len(problem.table)), test)
    kept = {name: getattr(options, name) for name in _KEPT}
    sealed = Sealed(problem.table, is_test, kept).to_bytes()
    _require_same_seal(folder, is_test)
    files = {folder / TRAIN: csv_text(_columns(problem, train)).encode(), folder / SEALED: sealed}
    write_files(files)
    notes = [
        f"Choose a model on {folder / TRAIN}. Then: outfold final {folder} --model NAME",
        "The seal guards against accidents, not against someone who wants to look.",
    ]
    summary = Summary(f"Sealed {len(test):,} test rows, and left {len(train):,}", notes=notes)
    payload = {**problem.payload(), "train_rows": len(train), "test_rows": len(test)}
    return Output(summary, payload, problem.notes, list(files))


def _split(problem: Problem, options: Namespace) -> tuple[Array, Array]:
    """The table's rows on each side."""
    problem.features.require_some()
    X, y, structure = problem.X, problem.y, problem.structure
    parts = split(X, y, test=options.test, validation=0, seed=options.seed, **structure)
    return problem.rows[np.sort(parts.train.rows)], np.delete(problem.rows, parts.train.rows)


def _require_same_seal(folder: Path, is_test: Array) -> None:
    if (folder / SEALED).exists() and not np.array_equal(Sealed.read(folder).is_test, is_test):
        raise OutfoldError(
            f"{folder} already holds another sealed test set, and a new one would mix rows that "
            "were worked on into the test. Keep it, or seal into another folder."
        )


def _columns(problem: Problem, rows: Array) -> dict[str, Any]:
    """The columns in use are written as they were understood, the others as they came."""
    table = problem.table
    understood = {*problem.features.names, *problem.roles.values()} - {problem.roles.get("group")}
    return {
        name: table.values(name)[rows] if name in understood else cells.take(rows).to_pandas()
        for name, cells in table.columns.items()
    }
