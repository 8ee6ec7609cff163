"""A model made ready for one study: plain, or tuned inside each training set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from outfold.api.nested import choose_per_split, inner_design
from outfold.api.search import Search, open_search
from outfold.api.study import Study, check_defined, study_of
from outfold.api.tuned import as_tuned
from outfold.core.arrays import Array
from outfold.core.errors import FitError, listing
from outfold.core.fitting import has_scores
from outfold.core.learner import name_of
from outfold.core.losses import Layout, LossTable
from outfold.core.outputs import Need, Outputs
from outfold.core.provenance import Provenance
from outfold.core.schedule import Schedule
from outfold.metrics import resolve_metrics
from outfold.plans.choose import inner_plan
from outfold.run.jobs import Job, Procedure, Sink
from outfold.run.sinks import OutputSink, cells_of
from outfold.run.work import Work


@dataclass(frozen=True, eq=False)
class Assessed:
    """A recipe's outputs on every tested row, and its candidate in each split if it is tuned."""

    outputs: Outputs
    chosen: Sequence[int] | None


@dataclass(frozen=True, eq=False)
class Recipe:
    """A plain model is a search with one candidate. ``picks`` is each split's candidate."""

    name: str
    search: Search
    is_tuned: bool
    inner_cv: Any = None
    picks: Sequence[int] = ()

    @property
    def study(self) -> Study:
        return self.search.study

    @property
    def work(self) -> Work:
        return self.search.roster.work

    @property
    def typical(self) -> int:
        """The candidate that most splits chose."""
        return int(np.bincount(self.picks or [0]).argmax())

    def provenance(self) -> Provenance:
        if len(self.search.roster.learners) == 1:
            return self.search.provenance()
        return self.search.provenance(inner_design(self.search, self.inner_cv, self.study.schedule))

    def all_have(self, test: Any) -> bool:
        return all(test(learner.estimator) for learner in self.search.roster.learners)

    @property
    def everything(self) -> Need:
        """What the metrics need, and what else is worth keeping for rescoring and plots."""
        data, needed = self.study.data, Need.union(metric.need for metric in self.study.metrics)
        scores = data.classes is not None and data.truth.ndim == 1 and self.all_have(has_scores)
        predicted = self.all_have(lambda model: hasattr(model, "predict"))
        return Need(predicted, scores, needed.probes)

    def feed(self, schedule: Schedule, need: Need, sink: Sink) -> Procedure[list[int] | None]:
        """Give ``sink`` the outputs of every split, and return what tuning chose in each."""
        chosen, wanted = None, None
        if len(self.search.roster.learners) > 1:
            chosen = yield from choose_per_split(self.search, self.inner_cv, schedule)
            wanted = list(_runs(chosen))
        elif self.is_tuned:
            chosen = [0] * len(schedule)
        yield [Job(self.search.roster, schedule, need, sink, wanted)]
        return chosen

    def assess(self, schedule: Schedule, need: Need) -> Procedure[Assessed]:
        sink = OutputSink(schedule, self.study.data, need)
        chosen = yield from self.feed(schedule, need, sink)
        self.require_complete(sink)
        return Assessed(sink.outputs, chosen)

    def require_complete(self, sink: OutputSink) -> None:
        if not sink.filled.all():
            failures = listing(self.work.failures[::-1], 2)
            raise FitError(f"{self.name} has no estimate, because a split is missing. {failures}")

    def final_search(self) -> Search:
        """The search that picks the model to deploy: the inner one, on all rows."""
        study, metrics = self.study, self.search.metrics
        if self.inner_cv is not None:
            study = study_of(study.runner, inner_plan(self.inner_cv, study.data.structure), metrics)
        return replace(self.search, study=study, roster=replace(self.search.roster, work=Work()))

    def table_on(self, schedule: Schedule) -> LossTable:
        """Fit on another schedule of the same data, for a statistic that needs more fits."""
        study = self.study
        study.data.require_unchanged()
        (assessed,) = study.runner.drive([self.assess(schedule, self.everything)])
        return LossTable(Layout.of(schedule, study.data), assessed.outputs, study.metrics[0])


def _runs(chosen: Sequence[int]) -> Iterator[tuple[range, Array]]:
    start = 0
    for candidate, run in groupby(chosen):
        stop = start + len(list(run))
        yield range(start, stop), np.array([candidate])
        start = stop


def make_recipe(model: Any, study: Study, name: str | None = None) -> Recipe:
    """Check a model against the study. Nothing is fitted."""
    tuned = as_tuned(model)
    if tuned is None:
        search = open_search(study, model, {}, study.metrics[:1], name=name)
        return Recipe(name or name_of(model), search, False)
    metrics = study.metrics[:1]
    if tuned.metric is not None:
        metrics = resolve_metrics(tuned.metric, study.data, [tuned.first_model])[:1]
        if tuned.cv is None:
            check_defined(metrics[0], cells_of(study.data, study.schedule.tested))
    search = open_search(study, tuned.model, tuned.grid, metrics, name=name, **tuned.search_options)
    return Recipe(name or f"tuned {name_of(tuned.first_model)}", search, True, tuned.cv)
