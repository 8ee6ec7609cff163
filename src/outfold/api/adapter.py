"""``FunctionModel``: any library's model, from a function that fits it."""

import inspect
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError, unknown
from outfold.core.tables import count_rows, to_array

_TASKS = ("regression", "classification", "probability")
_TAKEN = ("function", "task", "sample_weight")


class FunctionModel(BaseEstimator):
    """An estimator made from ``fit(X, y, **params)``, which returns a function ``predict(X)``.

    ``task`` says what ``predict`` returns: numbers ("regression"), labels ("classification"), or
    class probabilities ("probability"). For "probability", ``fit`` gets each class as its position
    among the sorted labels, and ``predict`` gives a column per class, or for two classes just the
    second. Each keyword argument of ``fit`` is a parameter that a grid can vary, but for
    ``sample_weight``, which gets the weights.

    >>> def shrunk_mean(X, y, factor=1.0):
    ...     return lambda new: np.full(len(new), factor * y.mean())
    >>> FunctionModel(shrunk_mean, factor=0.5).fit([[0], [1]], [2, 6]).predict([[5]])
    array([2.])
    """

    function: Callable[..., Any]
    task: str

    def __init__(
        self, function: Callable[..., Any], task: str = "regression", **params: Any
    ) -> None:
        self._given: dict[str, Any] = {}
        self.set_params(function=function, task=task, **params)

    @property
    def _params(self) -> dict[str, Any]:
        return _defaults(self.function) | self._given

    def __sklearn_clone__(self) -> Self:
        """Defaults stay the function's, so another function in its place gets its own."""
        return type(self)(self.function, self.task, **clone(self._given, safe=False))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"function": self.function, "task": self.task, **self._params}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name == "function" and not callable(value):
                raise OutfoldError(f"FunctionModel takes a function fit(X, y), not {value!r}.")
            if name == "task" and value not in _TASKS:
                raise unknown("task", value, _TASKS)
            if name in ("function", "task"):
                setattr(self, name, value)
            elif _takes(self.function, name):
                self._given[name] = value
            else:
                raise unknown("parameter", name, self.get_params())
        return self

    @property
    def random_state(self) -> Any:
        """The function's own ``random_state``, which a verb seeds if it is None."""
        return self._params.get("random_state", 0)

    @random_state.setter
    def random_state(self, value: Any) -> None:
        self.set_params(random_state=value)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y, arguments = to_array(y), self._params
        if sample_weight is not None:
            if "sample_weight" not in inspect.signature(self.function).parameters:
                raise OutfoldError(
                    "The function takes no sample_weight, so the weights cannot enter its fit. "
                    "Add that argument, or leave sample_weight out."
                )
            arguments["sample_weight"] = sample_weight
        if self.task != "regression":
            self.classes_, positions = np.unique(y, return_inverse=True)
            y = positions if self.task == "probability" else y
        predict = self.function(X, y, **arguments)
        if not callable(predict):
            raise OutfoldError(
                f"The function returned a {type(predict).__name__}. It must return a function "
                "from X to predictions, such as the fitted model's predict method."
            )
        self.predict_ = predict
        return self

    def predict(self, X: Any) -> Array:
        if self.task == "probability":
            positions = self.predict_proba(X).argmax(axis=1)
            return self.classes_[positions]
        return self._answers(X)

    @available_if(lambda model: model.task == "probability")
    def predict_proba(self, X: Any) -> Array:
        chances = self._answers(X).astype(float)
        if chances.ndim == 1 or (chances.shape[1] == 1 and len(self.classes_) == 2):
            chances = np.column_stack([1 - chances, chances])
        is_sound = chances.min() >= 0 and np.allclose(chances.sum(axis=1), 1, atol=1e-4)
        if chances.shape[1] != len(self.classes_) or not is_sound:
            raise OutfoldError(
                f"With task='probability', predict must return {len(self.classes_)} columns of "
                "probabilities that add up to 1. For labels, use task='classification'."
            )
        return chances

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R2 or accuracy, as for scikit-learn's own models."""
        from sklearn.metrics import accuracy_score, r2_score

        measure = r2_score if self.task == "regression" else accuracy_score
        return float(measure(y, self.predict(X), sample_weight=sample_weight))

    def _answers(self, X: Any) -> Array:
        check_is_fitted(self, "predict_")
        answers = to_array(self.predict_(X))
        if answers.shape[:1] != (count_rows(X),):
            raise OutfoldError(
                f"predict returned shape {answers.shape} for {count_rows(X):,} rows. "
                "It must return one answer per row."
            )
        return answers

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        params = "".join(f", {name}={value!r}" for name, value in self._params.items())
        name = getattr(self.function, "__name__", "fit")
        return f"FunctionModel({name}, task={self.task!r}{params})"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        if self.task == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags


def _options(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """The arguments after ``X`` and ``y``, but for those whose names are taken."""
    parameters = list(inspect.signature(function).parameters.values())[2:]
    return [parameter for parameter in parameters if parameter.name not in _TAKEN]


def _defaults(function: Callable[..., Any]) -> dict[str, Any]:
    return {p.name: p.default for p in _options(function) if p.default is not p.empty}


def _takes(function: Callable[..., Any], name: str) -> bool:
    return any(p.name == name or p.kind is p.VAR_KEYWORD for p in _options(function))
