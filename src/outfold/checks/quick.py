"""The checks that cost next to nothing, and so run in every evaluation."""

from collections.abc import Iterator

import numpy as np

from outfold.checks.columns import Columns
from outfold.checks.single import identifier_finding
from outfold.core import tables
from outfold.core.arrays import Array, distinct
from outfold.core.data import Dataset
from outfold.core.errors import plural
from outfold.core.findings import Finding
from outfold.core.rounds import training_totals
from outfold.core.schedule import Schedule

_ROWS_FOR_COUNTERS = 100_000


def quick_findings(data: Dataset, schedule: Schedule, copies: Array | None) -> Iterator[Finding]:
    if copies is not None:
        yield from _copies(data, schedule, copies)
    yield from _missing_classes(data, schedule)
    # An export's row number comes first. A design variable in a bare array may count up too.
    if tables.is_table(data.X) and data.n <= _ROWS_FOR_COUNTERS and data.structure.times is None:
        columns = Columns(data.X)
        first = Columns(tables.take(data.X, np.arange(2)))[0]
        if len(columns) > 1 and first.kind == "number" and first.is_whole:
            yield from filter(None, [identifier_finding(columns[0], data)])


def _copies(data: Dataset, schedule: Schedule, copies: Array) -> Iterator[Finding]:
    extra = data.n - int(copies.max()) - 1
    evidence = (
        f"{plural(extra, 'row')} of {data.n:,} repeat another row, more than chance explains."
    )
    groups = data.structure.groups
    if groups is copies:
        yield Finding("duplicate-rows", f"{evidence} Copies were kept in one fold.")
    elif groups is None or len(distinct(copies * data.n + groups)) > data.n - extra:
        remedy = (
            "Leave cv unset to keep copies together" if groups is None else "Merge their groups"
        )
        message = f"{evidence} These splits may test a row on its copy. {remedy}, or drop them."
        yield Finding("duplicate-rows", message, serious=extra > 0.05 * data.n)


def _missing_classes(data: Dataset, schedule: Schedule) -> Iterator[Finding]:
    if data.classes is None or data.truth.ndim > 1:
        return
    counts = np.bincount(data.truth)
    is_dealt = schedule.design.stratified and data.structure.groups is None
    # Only a class that fits among the rows left out can be missing.
    at_risk = 1 if is_dealt else data.n - schedule.train_sizes.min()
    at_risk = (
        20 if schedule.design.kind == "bootstrap" and data.structure.groups is None else at_risk
    )
    for rare in np.argsort(counts)[:3]:
        if counts[rare] > at_risk:
            return
        present = [training_totals(round, 1 * (data.truth == rare)) for round in schedule.rounds]
        if len(splits := np.flatnonzero(np.concatenate(present) == 0)):
            others = f" and {len(splits) - 1} more" if len(splits) > 1 else ""
            yield Finding(
                "class-missing",
                f"Class {str(data.classes[rare])!r} ({plural(counts[rare], 'row')}) has no "
                f"training rows in fold {splits[0]}{others}, so no model there can predict it. "
                "Collect more of it, or merge it with another class.",
            )
