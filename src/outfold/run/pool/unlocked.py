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
    # libsvm's probabilities draw from one generator. A function or a callback may do anything.
    if getattr(model, "probability", False) is True or getattr(model, "callbacks", None):
        return False
    if any(callable(value) for value in vars(model).values()):
        return False
    own = (model, getattr(model, "estimator", None))
    return all(part in own or is_plain_step(part) for part in parts_of(estimator))
