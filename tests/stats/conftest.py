import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


class Echo(RegressorMixin, BaseEstimator):
    """Predicts one of its columns, so that a test can dictate every loss."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y, sample_weight=None):
        return self

    def predict(self, X):
        return X[:, self.column]


class EchoClass(ClassifierMixin, BaseEstimator):
    """Takes one of its columns as the probability of class 1."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, self.column], X[:, self.column]])

    def predict(self, X):
        return (X[:, self.column] > 0.5).astype(int)


@pytest.fixture(scope="session")
def echo():
    return Echo


@pytest.fixture(scope="session")
def echo_class():
    return EchoClass


@pytest.fixture(scope="session")
def wrong_in():
    """Labels, and for each slice a column that predicts them but for the rows in it."""

    def make(n, *slices):
        y = np.arange(n) % 2
        X = np.tile(y[:, None], len(slices)).astype(float)
        for column, rows in enumerate(slices):
            X[rows, column] = 1 - y[rows]
        return X, y

    return make
