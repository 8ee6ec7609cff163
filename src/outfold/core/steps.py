"""The steps of scikit-learn's and imbalanced-learn's pipelines, as one flat list."""

from collections.abc import Sequence
from typing import Any

from outfold.core.engine import is_exactly


def is_pipeline(estimator: Any) -> bool:
    """Whether it is a pipeline that does no more than run its steps in order."""
    is_known = is_exactly(estimator, "sklearn.pipeline", "Pipeline") or _resamples(estimator)
    # X_val is the default from scikit-learn 1.10, and Outfold transforms a stopping set itself.
    return is_known and set(estimator.transform_input or ()) <= {"X_val"} and bool(estimator.steps)


def _resamples(estimator: Any) -> bool:
    return is_exactly(estimator, "imblearn.pipeline", "Pipeline")


def is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample") and not hasattr(step, "transform")


def steps_of(estimator: Any) -> list[Any]:
    """The objects that are fitted in turn, with nested pipelines opened and no "passthrough".

    Anything else is its own single step, and so is a pipeline whose ``fit`` would be refused.
    """
    if not is_pipeline(estimator):
        return [estimator]
    *given, last = (step for _, step in estimator.steps)
    earlier = [step for step in given if step is not None and step != "passthrough"]
    if not (hasattr(last, "fit") and all(_may_precede(step, estimator) for step in earlier)):
        return [estimator]
    opened = [[step] if _resamples(step) else steps_of(step) for step in earlier]
    return [step for steps in (*opened, steps_of(last)) for step in steps]


def _may_precede(step: Any, pipeline: Any) -> bool:
    transforms = hasattr(step, "fit") and hasattr(step, "transform")
    return transforms or (_resamples(pipeline) and is_sampler(step))


def with_last_step(estimator: Any, last: Any) -> Any:
    """The estimator, changed in place so that the last of its ``steps_of`` is ``last``."""
    if steps_of(estimator)[0] is estimator:
        return last
    name, step = estimator.steps[-1]
    estimator.steps = [*estimator.steps[:-1], (name, with_last_step(step, last))]
    return estimator


def transformed(X: Any, fitted_steps: Sequence[Any]) -> Any:
    """Rows that are not for training, after some steps. Samplers leave them alone."""
    for step in fitted_steps:
        X = X if is_sampler(step) else step.transform(X)
    return X
