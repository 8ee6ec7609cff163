"""scikit-learn's forests and gradient boosters, at every size from one fit."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.engine import Declined, Engine, Family, is_exactly
from outfold.core.fitting import as_predicted, as_scores
from outfold.core.outputs import Need, Outputs
from outfold.core.steps import steps_of
from outfold.core.stopping import needs_stopping_set
from outfold.engines.prefixes import Prefixes, key_but_size
from outfold.engines.signature import signature

_FORESTS = (
    "RandomForestClassifier",
    "RandomForestRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
)
_BOOSTERS = (
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
)


class Forests(Prefixes):
    """A forest draws one seed per tree in turn, so a smaller one has the same first trees."""

    def read(self, ensemble: Any, X: Any, sizes: list[int], need: Need) -> Outputs:
        checked, data = ensemble._validate_X_predict(X), self.data
        method = "predict" if data.classes is None else "predict_proba"
        answers = (getattr(tree, method)(checked, False) for tree in ensemble.estimators_)
        means = [
            total / size for total, size in zip(_at(accumulate(answers), sizes), sizes, strict=True)
        ]
        if data.classes is None:
            return Outputs(np.array([as_predicted(mean, data) for mean in means]))
        scores = np.array([as_scores(mean, ensemble.classes_, data, True) for mean in means])
        return Outputs(scores.argmax(axis=2), scores)


class Stages(Prefixes):
    """These boosters keep every tree when they stop early, so a smaller one is a prefix still."""

    def read(self, ensemble: Any, X: Any, sizes: list[int], need: Need) -> Outputs:
        predicted = scores = None
        if need.predicted:
            stages = _at(ensemble.staged_predict(X), sizes)
            predicted = np.array([as_predicted(np.atleast_1d(raw), self.data) for raw in stages])
        if need.scores:
            stages = _at(ensemble.staged_predict_proba(X), sizes)
            scores = np.array(
                [as_scores(raw, ensemble.classes_, self.data, True) for raw in stages]
            )
        return Outputs(predicted, scores)


def _at(stages: Iterable[Array], sizes: list[int]) -> list[Array]:
    """The stages of ascending sizes. The last stage stands for those that were never reached."""
    found = []
    for size, stage in enumerate(stages, 1):
        if size in sizes:
            found.append(stage)
    return found + [stage] * (len(sizes) - len(found))


class EnsemblesEngine(Engine):
    name = "ensembles"

    def key(self, estimator: Any, data: Dataset) -> Hashable | Declined | None:
        *earlier, last = steps_of(estimator)
        if not is_exactly(last, "sklearn.ensemble", *_FORESTS, *_BOOSTERS):
            return None
        # The pipeline engine shares earlier steps too, but cannot keep a stopping set from them.
        if earlier and not needs_stopping_set(last, data, data.n):
            return None
        key = key_but_size(last, data)
        return key if isinstance(key, Declined) else (key, *map(signature, earlier))

    def family(self, estimators: Sequence[Any], data: Dataset) -> Family:
        is_forest = type(steps_of(estimators[0])[-1]).__name__ in _FORESTS
        return (Forests if is_forest else Stages)(estimators, data)
