"""``RidgeClassifier`` regresses on signs: its class weights, and its classes and scores."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.engine import Request
from outfold.core.fitting import UNSEEN_SCORE
from outfold.core.outputs import Outputs
from outfold.core.rounds import HeldOut, Round, Windows
from outfold.engines.gram import Design, Moments, TrainingSets
from outfold.engines.gram.moments import diagonals
from outfold.engines.gram.predict import rows_per_split
from outfold.engines.kernel.dual import Answer

_TIE = 1e-9


@dataclass(frozen=True, eq=False)
class _WeightsOfClass:
    """The rows' weights, but 0 outside one class. Arrays of these would be classes x rows."""

    design: Design
    labels: Array
    label: int

    def __getitem__(self, rows: Array) -> Array:
        return self.design.weights_of(rows) * (self.labels[rows] == self.label)


class ClassSums:
    """Class weights may differ between training sets, so each class's features are summed apart."""

    def __init__(self, design: Design, labels: Array) -> None:
        examples = np.unique(labels, return_index=True)[1]
        self.design, self.signs = design, design.read(examples)[:, design.p : -1]
        masks = (_WeightsOfClass(design, labels, label) for label in range(len(examples)))
        self.sets = [TrainingSets(design.features_alone(mask)) for mask in masks]
        self.step = 8 * self.sets[0].step // len(self.sets)

    def moments(self, round: Round, splits: Array) -> list[Moments]:
        return [sets.unchecked(round, splits) for sets in self.sets]

    def pool(self, classes: list[Moments], multipliers: Any) -> Moments:
        """The moments of all rows, each class's weights times its (S, classes) multiplier."""
        totals = np.column_stack([own.total for own in classes])
        multipliers, p = np.broadcast_to(multipliers, totals.shape), self.design.p
        totals, signs = totals * multipliers, np.tile(self.signs, (len(totals), 1, 1))
        means = np.concatenate([np.stack([own.mean for own in classes], axis=1), signs], axis=2)
        mean = np.einsum("sc,scq->sq", totals, means) / totals.sum(axis=1, keepdims=True)
        apart = means - mean[:, None]
        scatter = (apart * totals[..., None]).mT @ apart
        magnitude = diagonals(scatter).copy()
        for own, multiplier in zip(classes, multipliers.T, strict=True):
            scatter[:, :p, :p] += own.scatter * multiplier[:, None, None]
            magnitude[:, :p] += own.magnitude * multiplier[:, None]
        return Moments(totals.sum(axis=1), mean, scatter, magnitude)


def class_counts(data: Dataset, request: Request) -> Array:
    """(S, classes) rows of each class in each training set, without a rows x classes array."""
    assert data.classes is not None
    form, chosen = request.round.training, slice(request.splits.start, request.splits.stop)
    count = partial(_count, data.truth, len(data.classes))
    if isinstance(form, HeldOut):
        parts = form.partition.parts
        held = parts.pick(form.held[chosen].ravel())
        return count(parts.rows, parts.offsets[[0, -1]]) - count(
            held.rows, held.offsets[:: form.held.shape[1]]
        )
    if isinstance(form, Windows):
        ends = np.concatenate([form.train_start[chosen], form.train_stop[chosen]])
        cuts, position = np.unique(ends, return_inverse=True)
        before = count(form.order, np.append(cuts[0], cuts)).cumsum(axis=0)
        at_start, at_stop = np.split(before[position], 2)
        return at_stop - at_start
    trains = map(form.train, request.splits)
    return np.array([np.bincount(data.truth[rows], minlength=len(data.classes)) for rows in trains])


def _count(labels: Array, classes: int, rows: Array, offsets: Array) -> Array:
    sets = len(offsets) - 1
    keys = np.repeat(np.arange(sets) * classes, np.diff(offsets))
    keys += labels[rows[offsets[0] : offsets[-1]]]
    return np.bincount(keys, minlength=sets * classes).reshape(sets, classes)


def class_outputs(
    answer: Answer, counts: Array, request: Request, model: Any
) -> tuple[Outputs, Array]:
    """The outputs, and the (M, S) mask of those to be refitted."""
    tested, scores, is_seen = rows_per_split(request), answer.predicted, counts > 0
    doubtful = answer.doubtful | (is_seen.sum(axis=1) < 2)
    if isinstance(model.class_weight, dict):
        # A weight for a class that is absent may be an error, which a refit will raise.
        doubtful |= ~is_seen.all(axis=1)
    if scores.shape[2] == 1:
        predicted, is_tied = (scores[..., 0] > 0).astype(np.intp), np.abs(scores[..., 0]) < _TIE
        scores = np.concatenate([-scores, scores], axis=2) if request.need.scores else scores
    else:
        if not is_seen.all():
            scores = np.where(np.repeat(is_seen, tested.sizes, axis=0), scores, UNSEEN_SCORE)
        best = scores.max(axis=2, keepdims=True)
        is_best = scores > best - _TIE
        predicted, is_tied = is_best.argmax(axis=2), np.count_nonzero(is_best, axis=2) > 1
    # Rounding decides a tie, so only a refit gives the class that the model would.
    doubtful |= np.logical_or.reduceat(is_tied, tested.offsets[:-1], axis=1)
    return Outputs(predicted, scores if request.need.scores else None), doubtful
