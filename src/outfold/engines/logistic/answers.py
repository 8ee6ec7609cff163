"""Turn fitted parameters into the outputs of a request."""

from typing import Any

import numpy as np

from outfold.core.arrays import Array, RowSets
from outfold.core.data import Dataset
from outfold.core.engine import Request
from outfold.core.fitting import respond
from outfold.core.outputs import Outputs
from outfold.engines.logistic.objective import probabilities
from outfold.engines.logistic.solve import Fits


class Answers:
    """The outputs of a request, filled as fits arrive. ``order`` sorts its members by C."""

    def __init__(self, request: Request, order: Array, tested: RowSets, classes: int) -> None:
        self.order, self.tested, self.need = order, tested, request.need
        shape = (len(order), len(tested.rows))
        self.doubtful = np.ones((len(order), len(tested)), dtype=bool)
        self.predicted: Any = np.zeros(shape, dtype=np.intp) if self.need.predicted else None
        self.scores: Any = np.zeros((*shape, classes)) if self.need.scores else None

    @property
    def outputs(self) -> Outputs:
        return Outputs(self.predicted, self.scores)

    def add(self, fits: Fits, splits: Array, rows: Array) -> None:
        """``splits`` and ``rows`` are those of the batch that the fits were made on."""
        for index in np.unique(fits.splits):
            own, split = np.flatnonzero(fits.splits == index), int(splits[index])
            features = fits.features[np.searchsorted(rows, self.tested[split])]
            slopes, intercepts = fits.slopes[own], fits.intercepts[own]
            logits = slopes.reshape(intercepts.size, -1) @ features.T
            logits = (logits.reshape(*intercepts.shape, -1) + intercepts[..., None]).mT
            predicted = logits.argmax(axis=2) if logits.shape[2] > 1 else logits[..., 0] > 0
            scores = probabilities(logits) if self.need.scores else None
            self._put(fits.members[own], split, Outputs(predicted, scores))

    def add_real(self, position: int, split: int, fitted: Any, data: Dataset) -> None:
        """Use a real fit where the shortcut gave no answer."""
        if self.doubtful[self.order[position], split]:
            outputs = respond(fitted, data.take(self.tested[split]), data, self.need)
            self._put(np.array([position]), split, outputs)

    def _put(self, positions: Array, split: int, outputs: Outputs) -> None:
        members, rows = self.order[positions], slice(*self.tested.offsets[split : split + 2])
        self.doubtful[members, split] = False
        if self.predicted is not None:
            self.predicted[members, rows] = outputs.predicted
        if self.scores is not None:
            self.scores[members, rows] = outputs.scores
