"""A candidate model, made ready once so that each fit starts from a cheap copy."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.utils._param_validation import validate_parameter_constraints

from outfold.core.errors import OutfoldError, unknown
from outfold.core.fitting import fresh
from outfold.core.steps import is_pipeline

_PLAIN_STEPS = ("pipeline", "preprocessing", "compose", "impute")


@dataclass(frozen=True, eq=False)
class Learner:
    """An unfitted, seeded estimator that nobody else holds. ``params`` set it apart in a search."""

    estimator: Any
    name: str
    params: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.name} with {describe(self.params)}" if self.params else self.name


def describe(params: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in params.items()
    )


def require_estimator(model: Any) -> None:
    if isinstance(model, type):
        raise OutfoldError(f"The model is the class {model.__name__}. Pass {model.__name__}().")
    if not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise OutfoldError(
            f"The model is a {type(model).__name__} without fit and get_params. Pass a "
            "scikit-learn-compatible estimator, or wrap a function in outfold.FunctionModel."
        )


def classifies(model: Any) -> bool | None:
    """Whether the model is a classifier; None if it does not say."""
    try:
        return True if is_classifier(model) else False if is_regressor(model) else None
    except AttributeError:
        return None


def name_of(model: Any) -> str:
    steps = getattr(model, "steps", None)
    return name_of(steps[-1][1]) if steps else type(model).__name__


def make_learners(
    model: Any, seed: int | None, name: str | None, settings: Iterable[Mapping[str, Any]]
) -> list[Learner]:
    """A checked copy of the model for each setting, with every unset ``random_state`` seeded."""
    require_estimator(model)
    template, name = clone(model), name or name_of(model)
    learners = [Learner(fresh(template), name, params) for params in settings]
    passed: dict[tuple[type, str, int], Any] = {}
    for learner in learners:
        _set_params(learner.estimator, learner.params)
        for part in parts_of(learner.estimator):
            if getattr(part, "random_state", 0) is None:
                part.random_state = seed
            _check_params(part, learner, passed)
    return learners


def parts_of(value: Any) -> Iterator[Any]:
    """An unfitted estimator and all the estimators inside it."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from parts_of(item)
    elif hasattr(type(value), "get_params") and type(value).__name__ != "FrozenEstimator":
        yield value
        for inner in getattr(value, "__dict__", {}).values():
            if not isinstance(inner, str | int | float | None):
                yield from parts_of(inner)


def is_plain_step(step: Any) -> bool:
    """Whether it is one of scikit-learn's cheap steps, which run no code of the user's."""
    library, _, module = type(step).__module__.partition(".")
    is_open = type(step).__name__ in ("FunctionTransformer", "IterativeImputer")
    return library == "sklearn" and module.startswith(_PLAIN_STEPS) and not is_open


def applies_a_function(estimator: Any) -> bool:
    """Whether a step's output for one row may depend on the rows that come with it."""
    functions = (getattr(part, "func", None) for part in parts_of(estimator))
    return any(not isinstance(function, np.ufunc | None) for function in functions)


def _set_params(estimator: Any, params: Mapping[str, Any]) -> None:
    try:
        # A step that is replaced must be in place before its own parameters are set.
        for name in sorted(params, key=lambda name: name.count("__")):
            _set_param(estimator, name, clone(params[name], safe=False))
    except (ValueError, AttributeError) as error:
        known = estimator.get_params()
        for name in params:
            if name not in known:
                nested = [option for option in known if option.endswith(f"__{name}")]
                if nested:
                    message = f"Unknown parameter {name!r}. Name its step too: {nested[0]!r}."
                    raise OutfoldError(message) from None
                raise unknown("parameter", name, known) from None
        raise OutfoldError(str(error)) from error


def _set_param(estimator: Any, name: str, value: Any) -> None:
    """As ``set_params``, which would first read the signature of every step."""
    step, _, rest = name.partition("__")
    if rest and is_pipeline(estimator) and step in (steps := dict(estimator.steps)):
        _set_param(steps[step], rest, value)
    elif type(estimator).set_params is BaseEstimator.set_params and name in _rules(estimator):
        setattr(estimator, name, value)
    else:
        estimator.set_params(**{name: value})


def _rules(part: Any) -> dict[str, Any]:
    """scikit-learn's constraints on the parameters that this estimator has."""
    rules = getattr(part, "_parameter_constraints", None) or {}
    return {name: rule for name, rule in rules.items() if name in vars(part)}


def _check_params(part: Any, learner: Learner, passed: dict[tuple[type, str, int], Any]) -> None:
    """Check the values that no earlier candidate has shown to be sound."""
    rules, kind = _rules(part), type(part)
    new = {
        name: vars(part)[name] for name in rules if (kind, name, id(vars(part)[name])) not in passed
    }
    try:
        validate_parameter_constraints(rules, new, kind.__name__)
    except ValueError as error:
        raise OutfoldError(f"{learner.label} cannot be fitted. {error}") from None
    passed.update({(kind, name, id(value)): value for name, value in new.items()})
