"""Which models to run: those named with ``--model``, or those that suit the problem."""

import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import Any

from outfold.cli.models import NAMED, Named, readied, unfit_models
from outfold.cli.problem import Problem
from outfold.core.errors import OutfoldError, listing, unknown
from outfold.core.learner import classifies
from outfold.metrics.catalogue import CLASSIFICATION, REGRESSION


def look_up(specs: Sequence[str]) -> dict[str, Any]:
    """The models that the user named: built-in ones, and estimators from modules."""
    found: dict[str, Any] = {}
    for spec in (part.strip() for parts in specs for part in parts.split(",")):
        if ":" in spec:
            found[spec] = _imported(spec)
        elif spec.lower() in NAMED:
            found[spec.lower()] = NAMED[spec.lower()]
        else:
            raise unknown("model", spec, [*NAMED, "package.module:object"])
    return found


def _imported(spec: str) -> Any:
    """An estimator, or a class or function that makes one without arguments."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = pkgutil.resolve_name(spec)
        model = found() if isinstance(found, type) or not hasattr(found, "fit") else found
    except Exception as error:
        raise OutfoldError(
            f"Cannot load the model {spec!r}: {type(error).__name__}: {error}. Name an estimator, "
            "or a class or function that makes one without arguments, as package.module:object."
        ) from None
    if not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise OutfoldError(f"{spec!r} gives a {type(model).__name__}. Name an estimator.")
    return model


def _task_of(model: Any) -> str | None:
    if isinstance(model, Named):
        return model.task
    return {True: "classification", False: "regression", None: None}[classifies(model)]


def implied_task(models: dict[str, Any], metrics: Sequence[str]) -> str | None:
    """The task that the named models and metrics call for, if any does."""
    tasks = dict.fromkeys(REGRESSION, "regression") | dict.fromkeys(
        CLASSIFICATION, "classification"
    )
    implied = [*map(_task_of, models.values()), *map(tasks.get, metrics)]
    return next(filter(None, implied), None)


def default_models(problem: Problem) -> tuple[dict[str, Any], list[str]]:
    """The models that suit the problem, and a note on each that had to be left out."""
    unfit = unfit_models(problem)
    models = {
        name: model
        for name, model in NAMED.items()
        if model.task in (None, problem.task) and name not in unfit
    }
    return models, [f"Left out the model {name}: {why}." for name, why in unfit.items()]


def build(models: dict[str, Any], problem: Problem) -> dict[str, Any]:
    """Each model behind the steps that the data needs."""
    problem.features.require_some()
    for name, model in models.items():
        if _task_of(model) not in (None, problem.task):
            fitting = [name for name, named in NAMED.items() if named.task in (None, problem.task)]
            raise OutfoldError(
                f"{name} is a model for {_task_of(model)}, but the task is {problem.task}. "
                f"Choose from: {', '.join(fitting)}."
            )
    return {
        name: model.build(problem) if isinstance(model, Named) else readied(model, problem)
        for name, model in models.items()
    }


def one_model(models: dict[str, Any], problem: Problem) -> tuple[str, Any]:
    """The model of a command that takes one: by default the penalised linear one."""
    if len(models) > 1:
        raise OutfoldError(f"This command takes one model, not {listing(list(models))}.")
    default = look_up(["logistic" if problem.classifies else "ridge"])
    return next(iter(build(models or default, problem).items()))
