"""Some training sets as weights on shared rows, with each one's scaler as a change of variables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg, sparse

from outfold.core.arrays import Array
from outfold.engines.gram.moments import standard_scales
from outfold.engines.threads import one_thread

# A variance this far below the mean square that it came from has lost half its digits.
_CANCELLATION = 1e-8


@dataclass(frozen=True, eq=False)
class Batch:
    """S training sets among n rows of d features.

    logits: 1 for two classes, else the number of classes.
    shares: (S, n) weights in the loss, which sum to 1; ``totals`` is what they summed to before.
    means, scales: (S, d) of each set's scaler, if there is one.
    basis: (p, d) orthonormal columns, if the features are coordinates in the space of the rows.
    """

    features: Any
    labels: Array
    logits: int
    intercept: bool
    shares: Array
    totals: Array
    means: Any = None
    scales: Any = None
    basis: Array | None = None

    @property
    def size(self) -> int:
        """The number of parameters of one model."""
        return self.logits * (self.features.shape[1] + 1)

    def pick(self, splits: Array | slice) -> "Batch":
        names = ["shares", "totals"] + ["means", "scales"] * (self.scales is not None)
        return replace(self, **{name: getattr(self, name)[splits] for name in names})

    def alone(self, split: int) -> "Batch":
        """One training set, without the rows that it leaves out."""
        rows, own = np.flatnonzero(self.shares[split]), self.pick(slice(split, split + 1))
        return replace(
            own, features=self.features[rows], labels=self.labels[rows], shares=own.shares[:, rows]
        )

    def chunks(self, length: int) -> Iterator[tuple[slice, Any]]:
        if sparse.issparse(self.features):
            yield slice(None), self.features
            return
        for start in range(0, len(self.labels), length):
            yield slice(start, start + length), self.features[start : start + length]

    def unscaled(self, theta: Array, splits: Array) -> tuple[Array, Array]:
        """The (P, logits, d) slopes and (P, logits) intercepts that apply to ``features``."""
        shaped = theta.reshape(len(theta), self.logits, -1)
        slopes, intercepts = shaped[..., :-1], shaped[..., -1]
        if self.scales is None:
            return slopes, intercepts
        slopes = slopes / self.scales[splits, None]
        return slopes, intercepts - np.vecdot(slopes, self.means[splits, None])

    def scaled_gradient(self, by_slopes: Array, by_intercepts: Array, splits: Array) -> Array:
        """Carry derivatives back through ``unscaled``."""
        by_intercepts = by_intercepts[..., None] * self.intercept
        if self.scales is not None:
            by_slopes = by_slopes - by_intercepts * self.means[splits, None]
            by_slopes /= self.scales[splits, None]
        return np.concatenate([by_slopes, by_intercepts], axis=2).reshape(len(splits), -1)

    def as_typically_seen(self, features: Array) -> Array:
        """Rows after the average scaler, and a column for the intercept."""
        seen = np.empty((len(features), features.shape[1] + 1))
        seen[:, -1] = self.intercept
        if self.scales is None:
            seen[:, :-1] = features
        else:
            seen[:, :-1] = (features - self.means.mean(axis=0)) / self.scales.mean(axis=0)
        return seen

    def standardised(self, weights: Array, shift: Array) -> tuple["Batch", Array]:
        """Add scalers fitted under (S, n) ``weights``, and say which of them are imprecise.

        The features have had ``shift`` taken off.
        """
        totals = weights.sum(axis=1, keepdims=True)
        means = weights @ self.features / totals
        squares = sum(weights[:, rows] @ np.square(some) for rows, some in self.chunks(1024))
        variances = squares / totals - means**2
        imprecise = (~(variances >= _CANCELLATION * means**2)).any(axis=1)
        scales = standard_scales(variances, means + shift, totals)
        return replace(self, means=means, scales=scales), imprecise

    def in_row_space(self, split: int | None = None) -> "Batch":
        """The same problems with no more features than rows. Given a scaler, of one split only.

        Gradients are sums of rows, so L-BFGS never leaves their span, and a rotation does not
        change its steps.
        """
        columns, batch = self.features.T, self
        if split is not None:
            columns = ((self.features - self.means[split]) / self.scales[split]).T
            batch = self.pick(slice(split, split + 1))
        # One for each split takes turns with NumPy's products, so their threads would compete.
        with one_thread(split is not None or columns.size < 1_000_000):
            basis, factor = linalg.qr(
                columns, mode="economic", overwrite_a=split is not None, check_finite=False
            )
        features = np.ascontiguousarray(factor.T)
        return replace(batch, features=features, basis=basis, means=None, scales=None)
