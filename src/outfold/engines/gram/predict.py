"""From the coefficients of many linear fits to their predictions or squared errors."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from outfold.core.arrays import Array, RowSets
from outfold.core.engine import Request
from outfold.core.outputs import Outputs
from outfold.core.rounds import HeldOut
from outfold.engines.gram.design import Design
from outfold.engines.gram.moments import diagonals
from outfold.engines.gram.training import TrainingSets

# A quadratic form this far below the size of its terms is a near-perfect fit: use the rows.
_CANCELLATION = 1e-6
# Predictions made for each one that is wanted.
_MOST_WASTE = 3


@dataclass(frozen=True, eq=False)
class LinearFits:
    """(S, M, t, p) coefficients of M members on S training sets, whose ``Moments.mean`` is given.

    They apply to the unscaled features.
    """

    coefficients: Array
    mean: Array

    @property
    def intercepts(self) -> Array:
        """(S, M, t), for shifted features and targets."""
        p = self.coefficients.shape[-1]
        at_mean = np.einsum("smtp,sp->smt", self.coefficients, self.mean[:, :p])
        return self.mean[:, None, p:] - at_mean

    def predict(self, design: Design, tested: RowSets) -> Array:
        """(M, N, t) predictions, given one set of rows per training set."""
        count, members, t, p = self.coefficients.shape
        slopes = self.coefficients.reshape(count, -1, p)
        intercepts = (self.intercepts + design.shift[p:]).reshape(count, -1)
        predicted = np.empty((members * t, len(tested.rows)))
        if len(tested.rows) * slopes[0].size < 4000 * count:
            owner = np.repeat(np.arange(count), tested.sizes)
            values = design.read_features(tested.rows)
            predicted[:] = np.einsum("rmp,rp->mr", slopes[owner], values) + intercepts[owner].T
        elif max(count / _MOST_WASTE, 1) * design.n < len(tested.rows):
            # The sets overlap, so every fit takes each row in one reading.
            everywhere = np.empty((count, members * t, design.n))
            for chunk in design.chunks(design.n):
                values = design.read_features(np.arange(chunk.start, chunk.stop))
                everywhere.reshape(-1, design.n)[:, chunk] = slopes.reshape(-1, p) @ values.T
            for split, (first, stop) in enumerate(pairwise(tested.offsets)):
                own = everywhere[split].take(tested[split], axis=1)
                np.add(own, intercepts[split, :, None], out=predicted[:, first:stop])
        else:
            for split, first in enumerate(tested.offsets[:-1].tolist()):
                rows = tested[split]
                for chunk in design.chunks(len(rows)):
                    values = slopes[split] @ design.read_features(rows[chunk]).T
                    values += intercepts[split, :, None]
                    predicted[:, first + chunk.start : first + chunk.stop] = values
        return predicted.reshape(members, t, -1).mT

    def squared_errors(self, blocks: Array, held: Array) -> Array | None:
        """(M, S, parts, t) sums over each held part, as quadratic forms in its Gram block."""
        count, members, t, _ = self.coefficients.shape
        minus_y = np.broadcast_to(-np.eye(t), (count, members, t, t))
        forms = np.concatenate([self.coefficients, minus_y, self.intercepts[..., None]], axis=3)
        forms = forms.reshape(count, members * t, -1)
        squares = np.empty((*held.shape, members * t))
        for cell, part in np.ndenumerate(held):
            squares[cell] = np.vecdot(forms[cell[0]] @ blocks[part], forms[cell[0]])
        if not (squares >= _CANCELLATION * (diagonals(blocks)[held] @ (forms**2).mT)).all():
            return None
        return np.moveaxis(squares.reshape(*held.shape, members, t), 2, 0)


def rows_per_split(request: Request) -> RowSets:
    tested = request.tested
    return RowSets(tested.rows, tested.offsets[:: request.round.cells_per_split])


def wants_squares(sets: TrainingSets, request: Request) -> bool:
    """Whether sums of squared errors would do, and cost less than predicting each row."""
    round = request.round
    if not (request.need.squares_suffice and isinstance(round, HeldOut) and sets.has_blocks(round)):
        return False
    return len(round.partition.rows) > round.partition.count * sets.design.width


def squared_errors(sets: TrainingSets, fits: LinearFits, request: Request) -> Array | None:
    """(M, cells, t) for a request that ``wants_squares``; None if they would be inaccurate."""
    round, splits = request.round, request.splits
    assert isinstance(round, HeldOut)
    blocks = sets.blocks(round.partition)
    assert blocks is not None
    squares = fits.squared_errors(blocks, round.held[splits.start : splits.stop])
    if squares is None:
        return None
    cells = len(splits) * round.cells_per_split
    return squares.reshape(len(squares), cells, -1, sets.design.t).sum(axis=2)


def linear_outputs(sets: TrainingSets, fits: LinearFits, request: Request, flat: bool) -> Outputs:
    """The answer to a regression request. ``flat``: the target is one-dimensional."""
    squares = squared_errors(sets, fits, request) if wants_squares(sets, request) else None
    if squares is not None:
        return Outputs(squared_errors=squares)
    predicted = fits.predict(sets.design, rows_per_split(request))
    return Outputs(predicted[..., 0] if flat else predicted)
