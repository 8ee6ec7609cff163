"""The checks that cost next to nothing, and so run in every evaluation."""

from collections.abc import Iterator

import numpy as np

from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.errors import plural
from outfold.core.findings import Finding
from outfold.core.rounds import training_totals
from outfold.core.schedule import Schedule


def quick_findings(data: Dataset, schedule: Schedule, copies: Array | None) -> Iterator[Finding]:
    if copies is not None:
        extra = plural(data.n - int(copies.max()) - 1, "row")
        if data.structure.groups is copies:
            yield Finding("duplicate-rows", f"{extra} copy other rows. Copies share a fold.")
        else:
            message = f"{extra} copy other rows, and this plan may split them. Leave cv unset."
            yield Finding("duplicate-rows", message, serious=True)
    yield from _missing_classes(data, schedule)


def _missing_classes(data: Dataset, schedule: Schedule) -> Iterator[Finding]:
    if data.classes is None or data.truth.ndim > 1:
        return
    largest_gap = data.n - schedule.train_sizes.min()
    for rare in np.flatnonzero(np.bincount(data.truth) <= largest_gap)[:3]:
        present = [training_totals(round, 1 * (data.truth == rare)) for round in schedule.rounds]
        if len(splits := np.flatnonzero(np.concatenate(present) == 0)):
            yield Finding(
                "class-missing",
                f"Class {str(data.classes[rare])!r} has no training rows in fold {splits[0]}, so "
                "no model there can predict it. Collect more of it, or merge it with another.",
            )
