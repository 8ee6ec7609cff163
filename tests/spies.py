"""Tiny estimators that record what they see, or fail on demand. Column 0 of X is the row id."""

from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin


class Spy(RegressorMixin, BaseEstimator):
    """Logs (training ids, predicted ids) for each call of ``predict``."""

    log: ClassVar[list] = []
    fits: ClassVar[list] = []

    def __init__(self, shift=0.0):
        self.shift = shift

    @classmethod
    def reset(cls):
        cls.log.clear()
        cls.fits.clear()

    def fit(self, X, y, sample_weight=None):
        self.ids_ = np.asarray(X)[:, 0].astype(int)
        self.mean_ = np.average(y, weights=sample_weight)
        Spy.fits.append(self.ids_)
        return self

    def predict(self, X):
        Spy.log.append((self.ids_, np.asarray(X)[:, 0].astype(int)))
        return np.full(len(X), self.mean_ + self.shift)


class Constant(RegressorMixin, BaseEstimator):
    """Predicts ``value``, and fails to fit without the row ``needs``."""

    def __init__(self, value=0.0, needs=None):
        self.value = value
        self.needs = needs

    def fit(self, X, y):
        if self.needs is not None and self.needs not in np.asarray(X)[:, 0]:
            raise RuntimeError("the row that I need is gone")
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.full(len(X), self.value)


def numbered(n, seed=0):
    """Features whose first column is the row id, and a noise target."""
    rng = np.random.default_rng(seed)
    return np.column_stack([np.arange(n), rng.normal(size=n)]), rng.normal(size=n)
