"""Outfold's ``Selection`` for a fitted drop-in search."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from outfold.api.deferred import Deferred
from outfold.api.searches import as_grid, leading_scorer, swapped_in
from outfold.api.select import Selection, select, selection_of
from outfold.core import tables
from outfold.core.errors import OutfoldError
from outfold.sklearn.trial import Sheet


def from_sheet(sheet: Sheet, search: Any) -> Deferred:
    """The selection of a search that the runner scored."""
    correction, winner = sheet.correction, getattr(search, "best_index_", None)
    assert correction is not None
    scores = tuple(sheet.tables.values())
    is_dear = bool(search.return_train_score) and correction.listener() is not None
    return Deferred(lambda: _with_winner(selection_of(correction, scores), winner), is_dear)


def by_rerun(search: Any, cv: Any, X: Any, y: Any, params: dict[str, Any]) -> Deferred:
    """The selection of a search that scikit-learn scored, which kept no predictions."""
    grid = as_grid(search.cv_results_["params"])
    metric = leading_scorer(search, swapped_in(search.estimator, grid))
    given = {name: value for name, value in params.items() if value is not None}
    rerun = partial(select, search.estimator, grid, cv=cv, metric=metric, on_error="skip")
    winner, before = getattr(search, "best_index_", None), _digests(X, y, *given.values())

    def make() -> Selection:
        if others := sorted(given.keys() - {"groups", "sample_weight"}):
            raise OutfoldError(f"It cannot pass on the fit parameter {others[0]!r}.")
        if before is None or before != _digests(X, y, *given.values()):
            raise OutfoldError("The data may have been changed in place since fit. Fit again.")
        rows = {name: tables.to_array(value) for name, value in given.items()}
        return _with_winner(rerun(X, y if y is None else tables.to_array(y), **rows), winner)

    return Deferred(make, is_dear=True)


def _digests(*values: Any) -> list[str] | None:
    try:
        return [tables.fingerprint(value) for value in values]
    except Exception:  # scikit-learn takes objects of any kind, and some cannot be read as bytes.
        return None


def _with_winner(selection: Selection, winner: int | None) -> Selection:
    """Pooling the folds can rank two close candidates the other way round than their mean does."""
    if winner is None or not np.isfinite(selection.estimates[winner]):
        return selection
    return replace(selection, best_index=int(winner))
