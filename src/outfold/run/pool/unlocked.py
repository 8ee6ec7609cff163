"""Which fits gain from threads, which cost nothing to start.

They must spend their time in compiled code that frees the interpreter's lock, and use no state of
the whole process, such as a global generator.
"""

from typing import Any

from outfold.core.data import Dataset
from outfold.core.engine import is_exactly
from outfold.core.fitting import final_step
from outfold.core.learner import is_plain_step, parts_of
from outfold.core.tables import count_values

_FORESTS = ("RandomForest", "ExtraTrees", "GradientBoosting")
_KINDS = ("Classifier", "Regressor")
_MODELS = {
    "sklearn.svm": ["SVC", "NuSVC", "SVR", "NuSVR"],
    "sklearn.tree": [f"DecisionTree{kind}" for kind in _KINDS],
    "sklearn.ensemble": [name + kind for name in _FORESTS for kind in _KINDS],
    "lightgbm": [f"LGBM{kind}" for kind in _KINDS],
    "xgboost": [f"XGB{kind}" for kind in _KINDS],
}
# With less data, a fit is mostly Python.
_FEWEST_ROWS, _FEWEST_VALUES = 500, 10_000


def suits_threads(estimator: Any, data: Dataset) -> bool:
    model = final_step(estimator)
    if data.n < _FEWEST_ROWS or count_values(data.X) < _FEWEST_VALUES:
        return False
    if not any(is_exactly(model, module, *names) for module, names in _MODELS.items()):
        return False
    own, parts = (model, getattr(model, "estimator", None)), list(parts_of(estimator))
    is_known = all(part in own or is_plain_step(part) for part in parts)
    return is_known and not any(map(_may_share_state, parts))


def _may_share_state(part: Any) -> bool:
    """libsvm's probabilities and a target encoder's folds draw from a global generator. A function
    or a callback may do anything."""
    settings = vars(part)
    draws = settings.get("probability") is True or "cv" in settings
    calls = any(callable(value) and not isinstance(value, type) for value in settings.values())
    return draws or calls or bool(settings.get("callbacks"))
