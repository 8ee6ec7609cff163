"""Independent answers for tests: plain scikit-learn loops, and the reference data."""

import os
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter


def reference_file(name):
    folder = os.environ.get("OUTFOLD_REFERENCE_DATA")
    if not folder:
        pytest.skip("OUTFOLD_REFERENCE_DATA is unset")
    return Path(folder) / name


def fit_plainly(model, X, y, train, weights=None):
    arguments = {}
    if weights is not None and hasattr(model, "steps"):
        takers = [name for name, step in model.steps if has_fit_parameter(step, "sample_weight")]
        arguments = {f"{name}__sample_weight": weights[train] for name in takers}
    elif weights is not None:
        arguments = {"sample_weight": weights[train]}
    return clone(model).fit(_safe_indexing(X, train), np.asarray(y)[train], **arguments)


def squared(truth, predicted):
    return ((truth - predicted) ** 2).reshape(len(truth), -1).mean(axis=1)


def wrong(truth, predicted):
    return (truth != predicted).astype(float)


def refit_estimate(model, X, y, splits, loss=squared, weights=None, method="predict"):
    """The weighted mean loss over all tested rows, by fitting each split."""
    losses, counted = [], []
    for train, test in splits:
        fitted = fit_plainly(model, X, y, train, weights)
        losses.append(loss(np.asarray(y)[test], getattr(fitted, method)(_safe_indexing(X, test))))
        counted.append(np.ones(len(test)) if weights is None else weights[test])
    return np.average(np.concatenate(losses), weights=np.concatenate(counted))


def refit_estimates(model, grid, X, y, splits, **options):
    splits = list(splits)
    candidates = [clone(model).set_params(**params) for params in ParameterGrid(grid)]
    return np.array([refit_estimate(one, X, y, splits, **options) for one in candidates])


def regression_data(n=80, p=5, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X @ rng.normal(size=p) + noise * rng.normal(size=n)


def classification_data(n=120, p=5, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, (X @ rng.normal(size=(p, classes)) + rng.gumbel(size=(n, classes))).argmax(axis=1)
