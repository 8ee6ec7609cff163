"""Where results go: into sums for many candidates, or into one procedure's kept outputs."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from outfold.core.arrays import Array, RowSets, offsets_of
from outfold.core.data import Dataset
from outfold.core.errors import OutfoldError
from outfold.core.losses import share_factors
from outfold.core.metric import Cells, Metric
from outfold.core.outputs import Need, Outputs
from outfold.core.schedule import Schedule
from outfold.core.scores import ScoreTable

# Past this many cells a search adds cell i to bin i mod MAX_BINS, so its memory stays flat.
MAX_BINS = 4096
MAX_KEPT_VALUES = 400_000_000


def cells_of(data: Dataset, tested: RowSets) -> Cells:
    return Cells(data.truth[tested.rows], data.weights_of(tested.rows), tested.offsets)


class ScoreSink:
    """Sums of each metric per candidate and cell. With ``exact``, cells are never binned."""

    def __init__(
        self,
        candidates: int,
        schedule: Schedule,
        data: Dataset,
        metrics: Sequence[Metric],
        exact: bool = False,
    ) -> None:
        self.data, self.metrics, self.per_split = data, metrics, schedule.cells_per_split
        self.repeats = schedule.design.repeats if schedule.design.kind == "kfold" else 1
        cells = cells_of(data, schedule.tested)
        self.bins = len(cells) if exact else min(len(cells), MAX_BINS)
        bin_of = np.arange(len(cells)) % self.bins
        weights = [metric.cell_weights(cells) for metric in metrics]
        self.factors = [share_factors(own, schedule.shares) for own in weights]
        self.weights = [
            np.bincount(bin_of, own if factor is None else own * factor)
            for own, factor in zip(weights, self.factors, strict=True)
        ]
        self.sums = [np.zeros((candidates, self.bins, metric.width)) for metric in metrics]
        self._everyone = np.arange(candidates)
        self.expected = np.bincount(bin_of)
        # The last line counts what came for all candidates at once.
        self.received = np.zeros((candidates + 1, self.bins), dtype=np.int32)

    def add(self, members: Array, splits: range, tested: RowSets, outputs: Outputs) -> None:
        cells, first = cells_of(self.data, tested), splits.start * self.per_split
        is_everyone = np.array_equal(members, self._everyone)
        who, runs = slice(None) if is_everyone else members, self._runs(first, len(cells))
        for metric, sums, factors in zip(self.metrics, self.sums, self.factors, strict=True):
            tally = metric.tally(outputs, cells)
            if factors is not None:
                tally = tally * factors[first : first + len(cells), None]
            for own, bins in runs:
                sums[who, bins] += tally[:, own]
        for _, bins in runs:
            self.received[-1 if is_everyone else members, bins] += 1

    def _runs(self, first: int, count: int) -> list[tuple[slice, slice]]:
        """Runs of cells, each with the run of bins that it falls in."""
        runs, done = [], 0
        while done < count:
            start = (first + done) % self.bins
            length = min(count - done, self.bins - start)
            runs.append((slice(done, done + length), slice(start, start + length)))
            done += length
        return runs

    def table(self, metric: int = 0) -> ScoreTable:
        complete = (self.received[:-1] + self.received[-1] == self.expected)[..., None]
        sums = np.where(complete, self.sums[metric], np.nan)
        return ScoreTable(self.metrics[metric], sums, self.weights[metric], self.repeats)


class OutputSink:
    """Keeps every tested row's outputs. With one slot, whichever candidate answers fills it."""

    def __init__(self, schedule: Schedule, data: Dataset, need: Need, slots: int = 1) -> None:
        self.per_split, self.slots = schedule.cells_per_split, slots
        self.offsets = offsets_of(schedule.cell_sizes)
        rows, cells = int(self.offsets[-1]), len(self.offsets) - 1
        classes = 0 if data.classes is None else len(data.classes)
        values = slots * rows * (need.predicted * data.truth[0].size + need.scores * classes)
        if values > MAX_KEPT_VALUES:
            raise OutfoldError(
                f"The out-of-fold predictions would be {values:,} numbers, and the limit is "
                f"{MAX_KEPT_VALUES:,}. Use fewer repeats or resamples."
            )
        self.filled = np.zeros((slots, len(schedule)), dtype=bool)
        shape = (slots, rows, *data.truth.shape[1:])
        self.outputs = Outputs(
            predicted=np.zeros(shape, data.truth.dtype) if need.predicted else None,
            scores=np.zeros((slots, rows, classes)) if need.scores else None,
            probed=np.zeros((slots, cells, len(need.probes))) if need.probes else None,
        )

    def add(self, members: Array, splits: range, tested: RowSets, outputs: Outputs) -> None:
        slots = slice(None) if self.slots == 1 else members
        cells = slice(splits.start * self.per_split, splits.stop * self.per_split)
        rows = slice(self.offsets[cells.start], self.offsets[cells.stop])
        for field in fields(Outputs):
            if (kept := getattr(self.outputs, field.name)) is not None:
                kept[slots, cells if field.name == "probed" else rows] = getattr(
                    outputs, field.name
                )
        self.filled[slots, splits.start : splits.stop] = True
