"""Training sets of a wide matrix, whose columns are read only when a solution may need them."""

from functools import cached_property

import numpy as np

from outfold.core.arrays import Array
from outfold.engines.gram import Design
from outfold.engines.gram.moments import standard_scales
from outfold.engines.lasso.problem import Problem, RowsProblem, Settings

_CHUNK_VALUES = 65_536
_TRANSPOSED_VALUES = 4_000_000
_SINGLE_EPSILON = float(np.finfo(np.float32).eps)


class Columns:
    """All rows, exactly for solving, and shifted in single precision for quick screening."""

    def __init__(self, design: Design) -> None:
        self.design = design
        X = design.features(np.arange(design.n)) if design.steps else design.matrix
        self.exact = np.ascontiguousarray(X.T) if X.size <= _TRANSPOSED_VALUES else X.T
        self.rough = np.empty(X.shape, np.float32)
        np.subtract(X, design.shift[:-1], out=self.rough, dtype=float, casting="same_kind")
        lengths = np.sqrt(np.einsum("ij,ij->j", self.rough, self.rough))
        # A generous bound on the rounding in each column's product with a unit vector.
        self.rounding = lengths * np.float32(_SINGLE_EPSILON * (4 + np.sqrt(design.n)))

    @cached_property
    def longest(self) -> Array:
        """The squared length of each row, with each column in units of its own length."""
        units = np.where(self.rounding > 0, self.rounding, 1) ** -2.0
        return np.einsum("ij,ij,j->i", self.rough, self.rough, units)


class Training:
    """One training set as a ``Source``, and the way back from its solutions to predictions."""

    def __init__(self, columns: Columns, rows: Array, scaled: bool) -> None:
        design, self.columns = columns.design, columns
        weights = np.bincount(rows, design.weights[rows] if design.weights is not None else None)
        self.rows, self.total, self.width = np.flatnonzero(weights), weights.sum(), design.p
        shares, y = weights[self.rows] / self.total, design.targets[self.rows, 0]
        self.centring, self.roots = shares * design.centred, np.sqrt(shares)
        self.level = y @ self.centring
        self.y = (y - self.level) * self.roots
        self.scales = self._scales() if scaled else None

    def restricted(self, columns: Array) -> RowsProblem:
        values = self._centred(columns)[0]
        if self.scales is not None:
            values /= self.scales[columns, None]
        return RowsProblem(values.T, self.y)

    def screen(self, settings: Settings, columns: Array, own: Problem, solved: Array) -> Array:
        assert isinstance(own, RowsProblem)
        # Weighted residuals sum to zero, so the columns need no centring of their own.
        residuals = own.residuals(solved) * self.roots
        lengths = np.linalg.norm(residuals, axis=1, keepdims=True)
        units = np.zeros((len(solved), self.columns.design.n), np.float32)
        units[:, self.rows] = residuals / np.where(lengths > 0, lengths, 1)
        pulls = settings.pulls(units @ self.columns.rough)
        pulls += self.columns.rounding
        return pulls * lengths if self.scales is None else pulls * lengths / self.scales

    def predict(self, columns: Array, coefficients: Array, rows: Array) -> Array:
        used = coefficients.any(axis=0)
        columns, slopes = columns[used], coefficients[:, used]
        if self.scales is not None:
            slopes = slopes / self.scales[columns]
        features = self.columns.exact[columns].take(rows, axis=1)
        return slopes @ (features - self._centred(columns)[1][:, None]) + self.level

    def _centred(self, columns: Array | slice) -> tuple[Array, Array]:
        """Some columns as weighted rows, and their means."""
        values = self.columns.exact[columns].take(self.rows, axis=1).astype(float, copy=False)
        means = values @ self.centring
        values -= means[:, None]
        values *= self.roots
        return values, means

    def _scales(self) -> Array:
        scales, size = np.empty(self.width), max(1, _CHUNK_VALUES // len(self.rows))
        for some in (slice(start, start + size) for start in range(0, self.width, size)):
            values, means = self._centred(some)
            scales[some] = standard_scales(np.vecdot(values, values), means, self.total)
        return scales
