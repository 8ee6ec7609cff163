"""The penalised log loss of many models at once, in each estimator's own coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from outfold.core.arrays import Array
from outfold.engines.logistic.batch import Batch
from outfold.engines.logistic.lbfgs import EUCLIDEAN, Iterate
from outfold.engines.threads import share_out

# Logits are made for this many values at a time, so the steps between products stay in cache.
_CHUNK_VALUES = 32_768
CHUNK_LOGITS = 128
_LARGEST_EXPONENT = 700.0


@dataclass(frozen=True, eq=False)
class Objective:
    """Problem i fits the batch's split ``splits[i]`` at the inverse penalty ``C[i]``.

    Its parameters are one row: for each logit, the coefficients and then the intercept.
    """

    batch: Batch
    splits: Array
    C: Array
    tol: float
    geometry = EUCLIDEAN

    def __call__(self, theta: Array, which: Array) -> Iterate:
        batch, splits = self.batch, self.splits[which]
        value, by_slopes, by_intercepts = self._loss(*batch.unscaled(theta, splits), splits)
        gradient = batch.scaled_gradient(by_slopes, by_intercepts, splits)
        shrinkage = self.shrinkage(theta, which)
        value += np.vecdot(shrinkage, theta) / 2
        gradient += shrinkage
        return Iterate(theta, value, gradient, self._is_flat(gradient))

    def strength(self, which: Array) -> Array:
        return 1 / (self.C[which] * self.batch.totals[self.splits[which]])

    def shrinkage(self, theta: Array, which: Array) -> Array:
        """The gradient of the penalty."""
        shrinkage = theta * self.strength(which)[:, None]
        width = self.batch.features.shape[1]
        shrinkage[:, width :: width + 1] = 0
        return shrinkage

    def _is_flat(self, gradient: Array) -> Array:
        """Whether no entry of each gradient, over the original columns, exceeds ``tol``."""
        basis, tol = self.batch.basis, self.tol
        if basis is None:
            return np.abs(gradient).max(axis=1) <= tol
        # The basis keeps lengths, and a long gradient must have a large entry.
        entries = self.batch.logits * (len(basis) + 1)
        flat = np.vecdot(gradient, gradient) <= tol**2 * entries
        if flat.any():
            close = gradient[flat].reshape(-1, basis.shape[1] + 1)
            lifted = close[:, :-1] @ basis.T
            largest = np.max([lifted.max(axis=1), -lifted.min(axis=1), abs(close[:, -1])], axis=0)
            flat[flat] = largest.reshape(-1, self.batch.logits).max(axis=1) <= tol
        return flat

    def _loss(self, slopes: Array, intercepts: Array, splits: Array) -> tuple[Array, Array, Array]:
        """The mean loss, and its derivatives by the slopes and by the intercepts."""
        batch, logits = self.batch, intercepts.size
        values = _CHUNK_VALUES * (4 if batch.features.dtype == np.float32 else 1)
        chunks = list(batch.chunks(values // min(logits, CHUNK_LOGITS)))
        sums = partial(self._sums, slopes, intercepts, splits)
        first, *others = share_out(sums, chunks, logits * len(batch.labels), slopes.shape[2])
        for other in others:
            for total, part in zip(first, other, strict=True):
                total += part
        return first

    def _sums(
        self, slopes: Array, intercepts: Array, splits: Array, chunks: Sequence[tuple[slice, Any]]
    ) -> tuple[Array, Array, Array]:
        """What some chunks of rows add to ``_loss``."""
        batch = self.batch
        # With more logits than features, a column of ones is the cheaper way to add intercepts.
        width, is_narrow = slopes.shape[2], intercepts.size > slopes.shape[2]
        weights = np.dstack([slopes, intercepts]) if is_narrow else np.ascontiguousarray(slopes)
        weights = weights.astype(batch.features.dtype, copy=False)
        value, by_weights = np.zeros(len(splits)), np.zeros(weights.shape)
        by_intercepts = by_weights[..., -1] if is_narrow else np.zeros(intercepts.shape)
        size = min(len(splits), max(1, CHUNK_LOGITS // batch.logits))
        for rows, chunk in chunks:
            features, labels = _with_ones(chunk) if is_narrow else chunk, batch.labels[rows]
            for some in (slice(start, start + size) for start in range(0, len(splits), size)):
                logits = product(weights[some], features.T)
                if not is_narrow:
                    logits += intercepts[some, :, None]
                value[some] += to_residuals(logits, labels, batch.shares[splits[some], rows])
                by_weights[some] += product(logits, features)
                if not is_narrow:
                    by_intercepts[some] += logits.sum(axis=2)
        return value, by_weights[..., :width], by_intercepts


def product(stacked: Array, matrix: Any) -> Array:
    """``stacked @ matrix`` in one call of BLAS or of the sparse kernel."""
    flat = stacked.reshape(-1, stacked.shape[2]) @ matrix
    return np.ascontiguousarray(flat).reshape(*stacked.shape[:2], -1)


def _with_ones(features: Any) -> Array:
    dense = features.toarray() if sparse.issparse(features) else features
    return np.column_stack([dense, np.ones(len(dense), dense.dtype)])


def to_residuals(logits: Array, labels: Array, shares: Array) -> Array:
    """Turn (models, logits, rows) into weighted residuals in place, and return each one's loss."""
    return (_binary if logits.shape[1] == 1 else _multinomial)(logits, labels, shares)


def _binary(logits: Array, labels: Array, shares: Array) -> Array:
    signs = 1.0 - 2.0 * labels
    against = logits[:, 0]
    against *= signs
    odds = np.minimum(against, _LARGEST_EXPONENT)
    np.exp(odds, out=odds)
    total = odds + 1
    odds /= total
    # The loss is log(1 + exp(x)), which equals x wherever the exponent was cut.
    losses = np.maximum(np.log(total, out=total), against, out=total)
    odds *= shares
    np.multiply(odds, signs, out=against)
    return np.vecdot(losses, shares)


def _multinomial(logits: Array, labels: Array, shares: Array) -> Array:
    own = (slice(None), labels, np.arange(len(labels)))
    right, powers = logits[own], np.exp(logits)
    totals = powers.sum(axis=1)
    if not (totals.min() > 1e-20 and totals.max() < 1e20):
        # Only logits this extreme need the largest taken off, which costs two more passes.
        largest = logits.max(axis=1)
        right, powers = right - largest, np.exp(logits - largest[:, None])
        totals = powers.sum(axis=1)
    np.multiply(powers, (shares / totals).astype(logits.dtype)[:, None], out=logits)
    logits[own] -= shares
    return np.vecdot(np.log(totals, dtype=float) - right, shares)


def probabilities(logits: Array) -> Array:
    """Class probabilities from logits on the last axis."""
    if logits.shape[-1] > 1:
        return softmax(logits, axis=-1)
    second = expit(logits)
    return np.concatenate([1 - second, second], axis=-1)
