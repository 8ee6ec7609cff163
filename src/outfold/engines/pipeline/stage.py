"""The training and test rows of one split, after some of a pipeline's steps."""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from outfold.core import tables
from outfold.core.arrays import Array, RowSets
from outfold.core.data import Dataset, Structure
from outfold.core.fitting import class_positions, fresh, respond
from outfold.core.last_step import fit_last
from outfold.core.learner import applies_a_function
from outfold.core.outputs import Need, Outputs
from outfold.core.rounds import HeldOut, Partition
from outfold.core.steps import transformed
from outfold.core.training import Training


@dataclass(frozen=True, eq=False)
class Stage:
    """``generator`` is the state in which the steps so far left NumPy's global generator, from
    which an estimator without a ``random_state`` draws. ``offsets`` part ``test`` into cells."""

    training: Training
    test: Any
    offsets: Array
    generator: Any

    @classmethod
    def of(cls, data: Dataset, train: Array, tested: RowSets) -> "Stage":
        test = data.take(tested.rows)
        return cls(Training.of(data, train), test, tested.offsets, np.random.get_state())

    def copy(self) -> "Stage":
        """A stage to hand to a step, which may overwrite its input."""
        return replace(self, training=self.training.copy(), test=tables.snapshot(self.test))

    def after(self, step: Any) -> "Stage":
        np.random.set_state(self.generator)
        training = self.training.through(fitted := fresh(step))
        generator = np.random.get_state()
        batches = [self.test]
        if len(self.offsets) > 2 and applies_a_function(step):
            batches = [tables.take(self.test, np.arange(*ends)) for ends in pairwise(self.offsets)]
        test = reduce(_stacked, (transformed(batch, [fitted]) for batch in batches))
        if test is None:
            raise TypeError("The step's outputs cannot be joined.")
        return Stage(training, test, self.offsets, generator)

    def refit(self, last: Any, need: Need) -> Outputs:
        np.random.set_state(self.generator)
        return respond(fit_last(fresh(last), self.training), self.test, self.training.data, need)

    def as_split(self) -> tuple[Dataset, HeldOut] | None:
        """A data set of the training rows and then the test rows, with the round that parts them.

        The test rows carry made-up targets, so no engine can see the real ones.
        """
        training, classes = self.training, self.training.data.classes
        X = _stacked(training.X, self.test)
        if X is None:
            return None
        n, size = X.shape[0], len(training.y)
        source = np.arange(n) % size
        y, weights = training.y[source], training.weights
        truth = y.astype(np.float64, copy=False) if classes is None else class_positions(y, classes)
        structure = Structure(n, truth, classes is not None)
        data = Dataset(
            X, y, truth, classes, None if weights is None else weights[source], structure
        )
        is_test = (np.arange(n) >= size).view(np.uint8)
        return data, HeldOut(Partition(np.arange(n), is_test, 2), np.array([[1]]))


def _stacked(upper: Any, lower: Any) -> Any:
    """One matrix or table of both, or None if joining them could change either."""
    if type(upper) is not type(lower):
        return None
    if tables.is_table(upper):
        frames = [nw.from_native(part, eager_only=True) for part in (upper, lower)]
        joined = nw.concat(frames)
        return joined.to_native() if frames[0].schema == frames[1].schema == joined.schema else None
    if type(upper) is np.ndarray and upper.dtype == lower.dtype:
        return np.concatenate([upper, lower])
    if sparse.issparse(upper) and upper.dtype == lower.dtype:
        return sparse.vstack([upper, lower], format=upper.format)
    return None
