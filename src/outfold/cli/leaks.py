"""The audit of a file. It also sees the unused columns that might hold groups or a time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from outfold.api.audit import audit
from outfold.cli.files.table import Values
from outfold.cli.output import serious_first
from outfold.cli.problem import Problem
from outfold.core.errors import OutfoldError
from outfold.core.findings import Finding

_MOST_UNUSED = 100
_OF_THE_FOLDS = ("duplicate-rows", "class-missing")


def find_leaks(problem: Problem, seed: int) -> list[Finding]:
    table, rows = problem.table, problem.rows
    unused = dict(_unused_columns(problem))
    columns = {name: table.values(name)[rows] for name in problem.features.names} | unused
    frame = pd.DataFrame({name: columns[name] for name in table.names if name in columns})
    findings = audit(None, frame, problem.y, seed=seed, **problem.structure)
    return list(filter(None, (_in_view_of(unused, finding) for finding in findings)))


def with_leaks(own: Sequence[Finding], problem: Problem, seed: int) -> tuple[Finding, ...]:
    """A result's findings and the audit's. Of the folds, only the result knows the real ones."""
    leaks = [f for f in find_leaks(problem, seed) if f.serious or f.code not in _OF_THE_FOLDS]
    return serious_first([*leaks, *own])


def _unused_columns(problem: Problem) -> Iterator[tuple[str, Values]]:
    used = {*problem.features.names, *problem.roles.values()}
    for name in [name for name in problem.table.names if name not in used][:_MOST_UNUSED]:
        with suppress(OutfoldError):  # A fault in a column that is not used stops nothing.
            values = problem.table.values(name)[problem.rows]
            if values.dtype.kind != "f" or np.array_equal(values, values.round(), equal_nan=True):
                yield name, values


def _in_view_of(unused: dict[str, Any], finding: Finding) -> Finding | None:
    """A column that is no feature gives nothing away."""
    if not any(finding.message.startswith(repr(name)) for name in unused):
        return finding
    if finding.code == "id-column":
        message = finding.message.replace("Leave it out", "It was left out")
        return replace(finding, message=message, serious=False) if finding.serious else None
    return None if finding.code == "target-leak" else finding
