"""Outfold's ``Selection`` for a fitted drop-in search."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from outfold.api.deferred import Deferred
from outfold.api.searches import as_grid, leading_scorer, swapped_in
from outfold.api.select import Selection, select, selection_of
from outfold.core import tables
from outfold.core.errors import OutfoldError
from outfold.core.intake import COPIED_VALUES
from outfold.sklearn.trial import Sheet

_NEEDED = ("estimator", "scoring", "refit", "n_jobs", "cv_results_", "best_index_")


def from_sheet(sheet: Sheet, search: Any) -> Deferred:
    """The selection of a search that the runner scored."""
    correction, winner = sheet.correction, getattr(search, "best_index_", None)
    assert correction is not None
    scores = tuple(sheet.tables.values())
    is_dear = bool(search.return_train_score) and correction.listener() is not None
    return Deferred(lambda: _with_winner(selection_of(correction, scores), winner), is_dear)


def by_rerun(search: Any, cv: Any, X: Any, y: Any, params: dict[str, Any]) -> Deferred:
    """The selection of a search that scikit-learn scored, which kept no predictions."""
    then = SimpleNamespace(**{name: getattr(search, name, None) for name in _NEEDED})
    given = {"X": X, "y": y, **params}
    held = {name: _Held(value) for name, value in given.items() if value is not None}

    def make() -> Selection:
        if others := sorted(held.keys() - {"X", "y", "groups", "sample_weight"}):
            raise OutfoldError(f"It cannot pass on the fit parameter {others[0]!r}.")
        rows = {name: tables.to_array(one.get()) for name, one in held.items() if name != "X"}
        grid, target = as_grid(then.cv_results_["params"]), rows.pop("y", None)
        options: dict[str, Any] = {
            "cv": check_cv(cv, target, classifier=is_classifier(then.estimator)),
            "metric": leading_scorer(then, swapped_in(then.estimator, grid)),
            "n_jobs": then.n_jobs,
            "on_error": "skip",
            **rows,
        }
        selection = select(then.estimator, grid, held["X"].get(), target, **options)
        return _with_winner(selection, then.best_index_)

    return Deferred(make, is_dear=True)


class _Held:
    """A value as it was at ``fit``: a copy of a small array, else the value and its digest."""

    def __init__(self, value: Any) -> None:
        is_array = isinstance(value, np.ndarray) or tables.is_pandas(value)
        self.is_copy = is_array and value.size <= COPIED_VALUES
        self.value = value.copy() if self.is_copy else value
        self.digest = None if self.is_copy else _digest(value)

    def get(self) -> Any:
        if not self.is_copy and (self.digest is None or self.digest != _digest(self.value)):
            raise OutfoldError("The data may have been changed in place since fit. Fit again.")
        return self.value


def _digest(value: Any) -> str | None:
    try:
        return tables.fingerprint(value)
    except Exception:  # scikit-learn takes objects of any kind, and some cannot be read as bytes.
        return None


def _with_winner(selection: Selection, winner: int | None) -> Selection:
    """Pooling the folds can rank two close candidates the other way round than their mean does."""
    if winner is None or not np.isfinite(selection.estimates[winner]):
        return selection
    return replace(selection, best_index=int(winner))
