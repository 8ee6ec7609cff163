"""The inner searches of nested cross-validation, in the row ids of the whole data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from outfold.api.search import Search
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError
from outfold.core.rounds import HeldOut, Round
from outfold.core.schedule import Design, Schedule
from outfold.plans import Plan, RollingOrigin
from outfold.plans.choose import inner_plan
from outfold.run.jobs import Procedure, together

_ALIGNED_FOLDS = range(5, 21)
# Inner schedules are made for this many training rows at a time, which bounds their memory.
_ROWS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class _Inner:
    """One inner schedule, and the cells of it that serve each of some outer splits."""

    schedule: Schedule
    views: Sequence[Array] | None
    where: str


def choose_per_split(search: Search, cv: Any, outer: Schedule) -> Procedure[list[int]]:
    """The candidate that the inner search picks for each outer split."""
    chosen: list[int] = []
    for batch in _batches(_inner_schedules(search, cv, outer)):
        searches = [search.score(one.schedule, one.views, where=one.where) for one in batch]
        sinks = yield from together(searches)
        for inner, sink in zip(batch, sinks, strict=True):
            table = sink.table()
            chosen += map(search.choose, map(table.subset, inner.views) if inner.views else [table])
    return chosen


def inner_design(search: Search, cv: Any, outer: Schedule) -> Design:
    return next(_inner_schedules(search, cv, outer)).schedule.design


def _batches(inners: Iterator[_Inner]) -> Iterator[list[_Inner]]:
    batch, rows = [], 0
    for inner in inners:
        batch.append(inner)
        rows += int(inner.schedule.train_sizes.max())
        if rows > _ROWS_AT_ONCE:
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch


def _inner_schedules(search: Search, cv: Any, outer: Schedule) -> Iterator[_Inner]:
    study, plan = search.study, _inner_plan(search, cv, outer)
    for round, splits, first in outer.pieces(range(len(outer))):
        if _is_aligned(round.training, cv, outer.design):
            yield _pairs_of_folds(round.training)
            continue
        for split in splits:
            rows = round.train(split)
            where = f" (tuning inside outer split {first + split})"
            try:
                schedule = plan.schedule(study.data.structure.subset(rows), study.seed)
            except OutfoldError as error:
                raise OutfoldError(
                    f"Cannot tune inside outer split {first + split}. {error}"
                ) from None
            yield _Inner(schedule.within(rows), None, where)


def _inner_plan(search: Search, cv: Any, outer: Schedule) -> Plan:
    structure = search.study.data.structure
    if structure.inner_plan is None and outer.design.kind == "rolling":
        structure = replace(structure, inner_plan=RollingOrigin().inner(None))
    return inner_plan(cv, structure)


def _is_aligned(round: Round, cv: Any, design: Design) -> bool:
    """Whether the inner folds can be the other outer folds."""
    if not isinstance(round, HeldOut) or design.kind not in ("kfold", "loo"):
        return False
    folds = round.partition.count
    if round.held.shape != (folds, 1):
        return False
    return cv == folds - 1 if isinstance(cv, Integral) else cv is None and folds in _ALIGNED_FOLDS


def _pairs_of_folds(round: Any) -> _Inner:
    """The fit without folds i and j tests j for outer fold i, and i for outer fold j."""
    folds = round.partition.count
    pairs = np.column_stack(np.triu_indices(folds, 1))
    serves, tests = pairs[:, ::-1].ravel(), pairs.ravel()
    # In the order of a round-robin tournament, a pair comes at the same step of both its races.
    low, high = np.minimum(serves, tests), np.maximum(serves, tests)
    circle = folds - 1 + folds % 2
    order = np.argsort((low + np.where(high == circle, low, high)) % circle, kind="stable")
    views = [order[serves[order] == fold] for fold in range(folds)]
    design = Design("kfold", "the other outer folds", folds - 1)
    return _Inner(Schedule((HeldOut(round.partition, pairs, True),), design), views, " (tuning)")
