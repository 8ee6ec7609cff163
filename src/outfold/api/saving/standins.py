"""What takes the place of the user's code in a saved result: the values that it gave."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from outfold.api.coupling import with_coupling
from outfold.api.evaluate import Evaluation
from outfold.api.select import Selection
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError
from outfold.core.losses import LossTable
from outfold.core.metric import Cells, Metric
from outfold.core.outputs import Outputs
from outfold.metrics.custom import ScoreFunction, UserLoss
from outfold.metrics.rows import RowMetric


def _refuse(what: str) -> NoReturn:
    raise OutfoldError(
        f"This needs to call {what}, but a saved result holds only its values, not its code. "
        "Compute the result again."
    )


@dataclass(frozen=True, repr=False)
class Absent:
    """A function of the user's. It prints as the function did."""

    text: str

    def __call__(self, *arguments: Any, **options: Any) -> NoReturn:
        _refuse(self.text)

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class StoredLoss:
    """A row loss as a table of the (truth, prediction) pairs that it met, asked in any order."""

    truth: Array
    predicted: Array
    losses: Array

    def __call__(self, truth: Array, predicted: Array) -> Array:
        if np.array_equal(truth, self.truth) and np.array_equal(predicted, self.predicted):
            return self.losses
        known, places = self._index
        asked = np.array([_pairs(truth, said) for said in predicted])
        found = np.minimum(np.searchsorted(known, asked), len(known) - 1)
        if (known[found] != asked).any():
            _refuse("your loss")
        return self.losses[0, places[found]]

    @cached_property
    def _index(self) -> tuple[Array, Array]:
        return np.unique(_pairs(self.truth, self.predicted[0]), return_index=True)


def _pairs(truth: Array, predicted: Array) -> Array:
    """The bytes of each row's truth and prediction, as one value that sorts."""
    both = np.ascontiguousarray(np.column_stack([truth, predicted]), dtype=float)
    return both.view(f"V{both.strides[0]}").ravel()


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredScores(Metric):
    """A scorer as the sums that it gave, under a digest of the rows that it was given.

    While it still has its ``source``, it notes down whatever it is asked.
    """

    sums: dict[str, Array] = field(default_factory=dict)
    source: Metric | None = None

    def tally(self, outputs: Outputs, cells: Cells) -> Array:
        answers = outputs.scores if self.need.scores else outputs.predicted
        parts = (answers, cells.truth, cells.offsets)
        key = hashlib.sha256(b"".join(np.asarray(p, "<f8").tobytes() for p in parts)).hexdigest()
        if key not in self.sums:
            if self.source is None:
                _refuse(f"the scorer {self.name}")
            self.sums[key] = self.source.tally(outputs, cells)
        return self.sums[key]


def self_contained(value: Any) -> Any:
    """The value, with whatever will need the user's code or data worked out now."""
    if isinstance(value, Selection):
        _compute_lazy_parts(value)
    if not isinstance(value, Evaluation):
        return value
    return _with_stored_metrics(replace(value, table=with_coupling(value.table, value.recipe)))


def _compute_lazy_parts(selection: Selection) -> None:
    selection.interval()
    # Without a shortcut the training scores cost a second search, which saving must not wait for.
    if selection.engine != "refit":
        with suppress(OutfoldError):
            _ = selection.training


def _with_stored_metrics(evaluation: Evaluation) -> Evaluation:
    own = evaluation.table.metric
    stored = {m: _stored(evaluation, m) for m in dict.fromkeys([own, *evaluation.metrics])}
    metrics = tuple(stored[metric] for metric in evaluation.metrics)
    return replace(evaluation, table=evaluation.table.under(stored[own]), metrics=metrics)


def _stored(evaluation: Evaluation, metric: Metric) -> Metric:
    table = evaluation.table.under(metric)
    if isinstance(metric, RowMetric) and isinstance(metric.loss, UserLoss):
        return replace(metric, loss=_stored_loss(table))
    if not isinstance(metric, ScoreFunction):
        return metric
    common = {one.name: getattr(metric, one.name) for one in fields(Metric)}
    noting = StoredScores(**common, source=metric)
    replace(evaluation, table=table.under(noting), metrics=(noting,)).interval()
    return replace(noting, source=None)


def _stored_loss(table: LossTable) -> StoredLoss:
    assert table.outputs.predicted is not None and table.row_losses is not None
    return StoredLoss(table.layout.cells.truth, table.outputs.predicted, table.row_losses[None])
