"""What every engine must satisfy: it equals a plain refit loop, and never sees held-out targets.

A test takes ``case = make_case(name)`` for each name in ``CASES``, and each plan in ``PLANS``.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from oracle import classification_data, fit_plainly, regression_data, squared, wrong
from sklearn.base import clone, is_classifier
from sklearn.model_selection import ParameterGrid
from sklearn.utils import _safe_indexing

import outfold as of
from outfold.api.study import open_study

CASES = (
    "plain", "offset", "outlier", "collinear", "constant", "one-row category", "scales", "wide",
    "float32", "fortran", "frame", "weights",
)  # fmt: skip
PLANS = (
    "kfold", "repeated", "holdout", "grouped", "loo", "leave-group-out", "leave-2-out",
    "expanding", "sliding", "bootstrap", "listed",
)  # fmt: skip


@dataclass(frozen=True)
class Case:
    """``rtol`` is how far the rounding of a refit itself lets a direct method agree with it."""

    X: Any
    y: Any
    weights: Any = None
    rtol: float = 1e-8


def make_case(name, classes=0, n=40, p=4, seed=0):
    """An awkward data set; a classification problem if ``classes`` is 2 or more."""
    p = n + 15 if name == "wide" else p
    X, y = classification_data(n, p, classes, seed) if classes else regression_data(n, p, seed)
    rng, rows = np.random.default_rng(seed + 1), np.arange(n)
    changes = {
        "plain": {},
        "wide": {},
        "offset": {"X": X + 1e8, "rtol": 1e-6},
        "outlier": {"X": np.where((rows == 7)[:, None] & (np.arange(p) == 0), 1e5, X)},
        "collinear": {"X": np.column_stack([X, X[:, 0] - 2 * X[:, 1]])},
        "constant": {"X": np.column_stack([X, np.full(n, 0.1)])},
        "one-row category": {"X": np.column_stack([X, rows == 11])},
        "scales": {"X": X * np.logspace(-2, 2, p)},
        "float32": {"X": X.astype(np.float32), "rtol": 1e-4},
        "fortran": {"X": np.asfortranarray(X)},
        "frame": {"X": pd.DataFrame(X).add_prefix("x").assign(count=rows % 3)},
        "weights": {"weights": rng.uniform(0.2, 3, n) * (rows % 13 != 5)},
    }
    return replace(Case(X, y), **changes[name])


def plan_options(plan, n):
    """The keywords of a verb that ask for one of ``PLANS``."""
    rows = np.arange(n)
    groups, time = rows * rows % 23 % 9, np.random.default_rng(0).permutation(n)
    return {
        "kfold": {"cv": of.KFold(5)},
        "repeated": {"cv": of.KFold(3, repeats=2)},
        "holdout": {"cv": of.Holdout(0.25, repeats=2)},
        "grouped": {"cv": of.KFold(4), "groups": groups},
        "loo": {"cv": of.LeaveOneOut()},
        "leave-group-out": {"cv": of.LeaveOneOut(), "groups": groups},
        "leave-2-out": {"cv": of.LeavePOut(2, sample=12)},
        "expanding": {"cv": of.RollingOrigin(n - 12), "time": time},
        "sliding": {"cv": of.RollingOrigin(n // 2, horizon=3, window=n // 2, gap=1), "time": time},
        "bootstrap": {"cv": of.Bootstrap(8)},
        "listed": {"cv": [(rows[rows % 4 > 1], rows[::4]), (rows[5:], rows[:3])]},
    }[plan]


def _keywords(case, plan):
    options = plan_options(plan, len(case.y)) if isinstance(plan, str) else plan
    return {**options, "sample_weight": case.weights}


def splits_of(model, case, plan):
    """The (train, test) pairs that a verb uses. ``plan`` is a name, or a verb's keywords."""
    return list(open_study([model], case.X, case.y, options={}, **_keywords(case, plan)).schedule)


def refit_predictions(model, case, splits, method="predict"):
    fitted = (fit_plainly(model, case.X, case.y, train, case.weights) for train, _ in splits)
    tests = (_safe_indexing(case.X, test) for _, test in splits)
    return np.concatenate([getattr(one, method)(X) for one, X in zip(fitted, tests, strict=True)])


def _mean_loss(model, case, splits, predicted):
    rows = np.concatenate([test for _, test in splits])
    losses = (wrong if is_classifier(model) else squared)(case.y[rows], predicted)
    return np.average(losses, weights=None if case.weights is None else case.weights[rows])


def _candidates(model, grid):
    return [clone(model).set_params(**params) for params in ParameterGrid(grid)]


def _assert_close(ours, theirs, rtol):
    np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=rtol * np.abs(theirs).mean())


def _predicted(result):
    predicted, classes = result.table.outputs.predicted[0], result.table.layout.classes
    return predicted if classes is None else classes[predicted]


def _assert_ran(result, engine):
    assert engine is None or result.engine == engine, result.explain()
    assert "it met" not in result.explain(), result.explain()


def assert_matches_refit(model, grid, case, plan, engine, rtol=None):
    """Each candidate's estimate, and the last one's predictions, equal a plain loop's.

    ``engine`` must have served both calls; None accepts any. Returns the ``Selection``.
    """
    rtol, keywords = max(rtol or 0, case.rtol), _keywords(case, plan)
    splits, candidates = splits_of(model, case, plan), _candidates(model, grid)
    expected = [refit_predictions(one, case, splits) for one in candidates]
    selection = of.select(model, grid, case.X, case.y, **keywords)
    _assert_ran(selection, engine)
    losses = [_mean_loss(model, case, splits, predicted) for predicted in expected]
    np.testing.assert_allclose(selection.estimates, losses, rtol=rtol)
    evaluation = of.evaluate(candidates[-1], case.X, case.y, **keywords)
    assert "it met" not in evaluation.explain(), evaluation.explain()
    _assert_close(_predicted(evaluation), expected[-1], rtol)
    return selection


def assert_nested_matches_refit(model, grid, case, engine, rtol=None):
    """Nested 5 x 4 cross-validation makes a plain loop's choices and predictions."""
    splits, candidates = splits_of(model, case, "kfold"), _candidates(model, grid)
    result = of.evaluate(of.Tuned(model, grid), case.X, case.y, **_keywords(case, "kfold"))
    _assert_ran(result, engine)
    expected = []
    for (train, test), chosen in zip(splits, result.chosen, strict=True):
        inner = [(np.setdiff1d(train, fold), fold) for _, fold in splits if fold is not test]
        losses = [
            _mean_loss(model, case, inner, refit_predictions(one, case, inner))
            for one in candidates
        ]
        index = list(ParameterGrid(grid)).index(chosen)
        assert losses[index] <= min(losses) * (1 + max(rtol or 0, case.rtol))
        expected.append(refit_predictions(candidates[index], case, [(train, test)]))
    _assert_close(_predicted(result), np.concatenate(expected), max(rtol or 0, case.rtol))


def assert_not_poisoned(model, case, plan, engine, rtol=1e-8):
    """Changing the first split's held-out targets changes neither its predictions nor its choice.

    ``model`` may be a ``Tuned``. Strata follow the targets, so K-fold is used without them.
    """
    keywords = _keywords(case, plan)
    if plan in ("kfold", "grouped"):
        keywords["cv"] = of.KFold(keywords["cv"].k, stratify=False)
    before = of.evaluate(model, case.X, case.y, **keywords)
    test, classes, y = before.table.layout.tested[0], before.table.layout.classes, case.y.copy()
    if classes is None:
        y[test] += 1000
    else:
        y[test] = classes[(np.searchsorted(classes, y[test]) + 1) % len(classes)]
    after = of.evaluate(model, case.X, y, **keywords)
    _assert_ran(after, engine)
    assert np.array_equal(after.table.layout.tested[0], test), "the plan follows the targets"
    assert after.chosen is None or after.chosen[0] == before.chosen[0]
    for name in ("predicted", "scores"):
        if (kept := getattr(before.table.outputs, name)) is not None:
            poisoned = getattr(after.table.outputs, name)
            _assert_close(poisoned[0, : len(test)], kept[0, : len(test)], rtol)
