"""Naive Bayes models that differ in their smoothing alone, from class sums to outputs."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.engine import Block, Family, Request
from outfold.core.outputs import Outputs
from outfold.engines.bayes.sums import MOST_VALUES
from outfold.engines.gram.predict import rows_per_split
from outfold.engines.threads import one_thread

_TIE = 1e-10

# One split's fits: (classes,) log priors; a function from rows to their (members, classes, rows)
# log likelihoods; and which members have lost digits.
Fitted = tuple[Array, Callable[[Array], Array], Array]


class Bayes(Family):
    is_dear = True

    @abstractmethod
    def fitted(self, request: Request) -> Iterator[Fitted]: ...

    @abstractmethod
    def rows_at_once(self, members: int) -> int: ...

    @cached_property
    def X(self) -> Any:
        return self.data.by_rows()

    @cached_property
    def classes(self) -> int:
        assert self.data.classes is not None
        return len(self.data.classes)

    def declines(self, request: Request) -> str | None:
        if len(request.members) * len(request.round) == 1:
            return "a single fit shares nothing"
        is_small = self.classes * self.X.shape[1] <= MOST_VALUES
        return None if is_small else "the sums of all classes would take too much memory"

    def step(self, request: Request) -> int:
        rows = request.round.cell_sizes.max() * request.round.cells_per_split
        values = self.classes * max(2 * self.X.shape[1], rows * len(request.members))
        return max(1, int(MOST_VALUES // values))

    def predict(self, request: Request) -> Block:
        tested, members = rows_per_split(request), len(request.members)
        predicted = np.empty((members, len(tested.rows)), np.intp)
        scores = np.empty((*predicted.shape, self.classes)) if request.need.scores else None
        doubtful = np.empty((members, len(tested)), bool)
        size = self.rows_at_once(members)
        with np.errstate(all="ignore"), one_thread():
            for split, (priors, likelihoods, is_lossy) in enumerate(self.fitted(request)):
                doubtful[:, split] = is_lossy
                start, stop = tested.offsets[split : split + 2]
                for low in range(start, stop, size):
                    some = slice(low, min(low + size, stop))
                    behind, is_tied = self._ranked(priors, likelihoods(tested.rows[some]))
                    doubtful[:, split] |= is_tied
                    predicted[:, some] = behind.argmax(axis=1)
                    if scores is not None:
                        odds = np.exp(behind, out=behind)
                        scores[:, some] = (odds / odds.sum(axis=1, keepdims=True)).mT
        return Block(Outputs(predicted, scores), doubtful)

    def _ranked(self, priors: Array, likelihoods: Array) -> tuple[Array, Array]:
        """Log odds against the top class, and the members for which rounding might pick it."""
        joint = likelihoods + priors[:, None]
        top = joint.max(axis=1, keepdims=True)
        joint -= top
        is_unclear = np.count_nonzero(joint < -_TIE * (1 + np.abs(top)), axis=1) < self.classes - 1
        if self.data.weights is None and is_unclear.any():
            # An empty text is decided by counts of rows, which are exact.
            is_unclear &= likelihoods.any(axis=1)
        return joint, is_unclear.any(axis=1) | ~np.isfinite(top).all(axis=(1, 2))
