"""Set the runner up to do what scikit-learn's loop would: no seeds, no stop at a failure."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import joblib
import numpy as np

from outfold.api.search import Search
from outfold.api.study import Study
from outfold.core import tables
from outfold.core.data import Dataset, Structure
from outfold.core.engine import Request
from outfold.core.errors import OutfoldError
from outfold.core.fitting import final_step
from outfold.core.intake import read_dataset
from outfold.core.learner import Learner, classifies, make_learners
from outfold.core.rounds import training_totals
from outfold.core.schedule import Schedule
from outfold.core.stopping import needs_stopping_set
from outfold.engines import choose_engines
from outfold.plans import as_plan
from outfold.run.jobs import Job
from outfold.run.runner import Runner
from outfold.run.settings import Settings
from outfold.sklearn.vetting import is_reproducible, library_of


class Unfit(Exception):
    """The runner might not give scikit-learn's answer here."""


def read_learners(estimator: Any, candidates: Sequence[dict[str, Any]]) -> list[Learner]:
    try:
        learners = make_learners(estimator, None, None, candidates)
    except OutfoldError as error:
        raise Unfit from error
    if not all(is_reproducible(learner.estimator) for learner in learners):
        raise Unfit
    # Only a new step can make a regressor of a classifier, or the other way round.
    swapped = (one for one in learners if any(hasattr(new, "fit") for new in one.params.values()))
    if any(classifies(one.estimator) != classifies(estimator) for one in swapped):
        raise Unfit
    return learners


def read_data(estimator: Any, X: Any, y: Any, groups: Any) -> Dataset:
    """scikit-learn matches rows by position, so pandas indexes are left out of it."""
    target, classify = tables.to_array(y), classifies(estimator)
    if target.ndim > 1 and (classify or target.shape[1] == 1):
        raise Unfit
    if target.dtype.kind not in ("fiubUO" if classify else "fiu") or hasattr(y, "nnz"):
        raise Unfit
    if target.dtype.kind == "O" and not all(isinstance(label, str) for label in target[:1]):
        raise Unfit
    try:
        named = None if groups is None else tables.to_array(groups)
        return read_dataset(X, target, classify=classify, groups=named)
    except (OutfoldError, TypeError) as error:
        raise Unfit from error


def open_run(
    learners: list[Learner], data: Dataset, schedule: Schedule, metrics: Any, n_jobs: int | None
) -> Search:
    workers = joblib.effective_n_jobs(n_jobs)
    settings = Settings(n_jobs=workers, progress=False, on_error="skip", limit_threads=workers > 1)
    runner = Runner(data, choose_engines("auto"), settings)
    # The groups serve the interval. Estimators must not see them, for scikit-learn's do not.
    ungrouped = replace(data, structure=Structure(data.n, data.truth, data.structure.is_classes))
    roster = replace(runner, data=ungrouped).roster(learners)
    return Search(Study(runner, as_plan(None), schedule, metrics), roster, metrics)


def run(search: Search, job: Job) -> None:
    """Run the candidates, and pass on the warnings that their fits gave."""
    runner, data = search.study.runner, search.study.data
    if job.need.scores and _lacks_a_class(data, job.schedule):
        raise Unfit
    if any(_would_be_helped(learner.estimator, job) for learner in job.roster.learners):
        raise Unfit
    if runner.settings.n_jobs != 1 and not _has_shortcut(job):
        raise Unfit
    runner.run([job])
    for (category, text), count in job.roster.work.warnings.items():
        for _ in range(count):
            warnings.warn(text, category, stacklevel=1)


def _would_be_helped(estimator: Any, job: Job) -> bool:
    """Whether the runner would find a booster the stopping set or the labels that it lacks."""
    model, data = final_step(estimator), job.roster.dispatch.data
    if library_of(model) == "sklearn":
        return False
    if library_of(model) == "xgboost" and data.classes is not None:
        is_numbered = data.classes.tolist() == list(range(len(data.classes)))
        if not is_numbered or _lacks_a_class(data, job.schedule):
            return True
    return needs_stopping_set(model, data, data.n)


def _lacks_a_class(data: Dataset, schedule: Schedule) -> bool:
    rare = np.flatnonzero(np.bincount(data.truth) <= data.n - schedule.train_sizes.min())
    return any(
        not training_totals(round, 1 * (data.truth == label)).all()
        for label in rare
        for round in schedule.rounds
    )


def _has_shortcut(job: Job) -> bool:
    round, everyone = job.schedule.rounds[0], np.arange(len(job.roster.learners))
    pieces = job.roster.dispatch.divide(Request(round, range(len(round)), everyone, job.need))
    return any(binding.engine.name != "refit" for binding, _ in pieces)
