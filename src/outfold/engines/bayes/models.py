"""The likelihoods of scikit-learn's Gaussian, multinomial, complement and Bernoulli models."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import binarize

from outfold.core import tables
from outfold.core.arrays import Array, RowSets
from outfold.core.engine import Request
from outfold.engines.bayes.family import Bayes, Fitted
from outfold.engines.bayes.sums import MOST_VALUES, ClassSums, Sums, chunk_rows

# A difference this far below the sums that made it has lost six digits.
_CANCELLATION = 1e-6


class Gaussian(Bayes):
    @cached_property
    def _shifts(self) -> Array:
        """A median of a few rows of each class. It zeroes a constant exactly."""
        members = RowSets.by_label(self.data.truth, self.classes)
        sample = members.offsets[:-1, None] + np.arange(5) * members.sizes[:, None] // 5
        return np.median(self.X[members.rows.take(sample, mode="clip")].astype(float), axis=1)

    def _powers(self, rows: Array) -> Array:
        centred = tables.take(self.X, rows) - self._shifts.take(self.data.truth[rows], axis=0)
        return np.hstack([centred, centred**2])

    @cached_property
    def _sums(self) -> list[ClassSums]:
        """With the weights; and last without, as scikit-learn takes the variance that smooths."""
        plain = [] if self.data.weights is None else [replace(self.data, weights=None)]
        return [ClassSums(data, self._powers, 2 * self.X.shape[1]) for data in (self.data, *plain)]

    def rows_at_once(self, members: int) -> int:
        return chunk_rows(self.X.shape[1] + members * self.classes)

    def _moments(self, sums: Sums) -> tuple[Array, Array]:
        means, squares = np.hsplit(sums.values / sums.weights[:, None], 2)
        return means + self._shifts, squares - means**2

    def fitted(self, request: Request) -> Iterator[Fitted]:
        smoothing = np.array([self.estimators[member].var_smoothing for member in request.members])
        for own in zip(
            *(sums.of(request.round, request.splits) for sums in self._sums), strict=True
        ):
            sums, plain = own[0], own[-1]
            means, variances = self._moments(sums)
            centres, within = (means, variances) if plain is sums else self._moments(plain)
            shares = plain.weights / plain.weights.sum()
            largest = (shares @ (within + (centres - shares @ centres) ** 2)).max()
            variances = variances[:, None] + largest * smoothing[:, None]
            floor = _CANCELLATION * np.hsplit(sums.magnitude, 2)[1] / sums.weights[:, None]
            is_lossy = ~(variances > floor[:, None]).all(axis=(0, 2))
            constants = -np.log(2 * np.pi * variances).sum(axis=2, keepdims=True) / 2
            likelihoods = partial(self._likelihoods, means, -0.5 / variances, constants)
            yield np.log(sums.weights / sums.weights.sum()), likelihoods, is_lossy

    def _likelihoods(self, means: Array, factors: Array, constants: Array, rows: Array) -> Array:
        columns = np.ascontiguousarray(tables.take(self.X, rows).T)
        # Squares are not expanded: a variance may be a billionth of a squared mean.
        own = [
            factor @ np.square(columns - mean[:, None])
            for mean, factor in zip(means, factors, strict=True)
        ]
        return (np.array(own) + constants).swapaxes(0, 1)


class Counts(Bayes):
    """Models whose log likelihood is linear in the features."""

    @abstractmethod
    def coefficients(self, sums: Sums, alpha: float) -> tuple[Array, Array]:
        """The (classes, features) slopes and (classes,) intercepts of the log likelihood."""

    def read(self, rows: Array) -> Any:
        return tables.take(self.X, rows)

    @cached_property
    def _sums(self) -> ClassSums:
        return ClassSums(self.data, self.read, self.X.shape[1])

    def rows_at_once(self, members: int) -> int:
        """Many, since each batch makes the coefficients again rather than hold every member's."""
        return max(self.X.shape[1], MOST_VALUES // (members * self.classes + self.X.shape[1]))

    @cached_property
    def is_valid(self) -> bool:
        values = self.X.data if sparse.issparse(self.X) else self.X
        return bool(values.min(initial=0) >= 0)

    def declines(self, request: Request) -> str | None:
        return super().declines(request) if self.is_valid else "X has negative or missing values"

    def log_priors(self, weights: Array) -> Array:
        return np.log(weights / weights.sum()) * self.estimators[0].fit_prior

    def fitted(self, request: Request) -> Iterator[Fitted]:
        alphas = np.array([self.estimators[member].alpha for member in request.members], float)
        for sums in self._sums.of(request.round, request.splits):
            is_lossy = np.full(len(alphas), not (sums.weights > 0).all())
            if sums.magnitude is not sums.values:
                is_lossy |= alphas < (_CANCELLATION * sums.magnitude - sums.values).max()
            yield self.log_priors(sums.weights), partial(self._likelihoods, sums, alphas), is_lossy

    def _likelihoods(self, sums: Sums, alphas: Array, rows: Array) -> Array:
        X, found = self.read(rows), np.empty((len(alphas), self.classes, len(rows)))
        for own, alpha in zip(found, alphas, strict=True):
            slopes, intercepts = self.coefficients(sums, alpha)
            np.add((X @ slopes.T).T, intercepts[:, None], out=own)
        return found


def _log_shares(counts: Array) -> Array:
    counts /= counts.sum(axis=1, keepdims=True)
    return np.log(counts, out=counts)


class Multinomial(Counts):
    def coefficients(self, sums: Sums, alpha: float) -> tuple[Array, Array]:
        return _log_shares(sums.values + alpha), np.zeros(self.classes)


class Complement(Counts):
    def log_priors(self, weights: Array) -> Array:
        return np.zeros(self.classes)

    def coefficients(self, sums: Sums, alpha: float) -> tuple[Array, Array]:
        logs = _log_shares(sums.values.sum(axis=0) + alpha - sums.values)
        divisor = logs.sum(axis=1, keepdims=True) if self.estimators[0].norm else -1
        return logs / divisor, np.zeros(self.classes)


class Bernoulli(Counts):
    is_valid = True

    def read(self, rows: Array) -> Any:
        values, threshold = super().read(rows), self.estimators[0].binarize
        return values if threshold is None else binarize(values, threshold=threshold, copy=False)

    def coefficients(self, sums: Sums, alpha: float) -> tuple[Array, Array]:
        chances = (sums.values + alpha) / (sums.weights[:, None] + 2 * alpha)
        absent = np.log(1 - chances)
        return np.log(chances) - absent, absent.sum(axis=1)


FAMILIES: dict[str, type[Bayes]] = {
    "GaussianNB": Gaussian,
    "MultinomialNB": Multinomial,
    "ComplementNB": Complement,
    "BernoulliNB": Bernoulli,
}
