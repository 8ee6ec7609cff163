"""Score candidates on a schedule, in full or as a race, and pick one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outfold.api.candidates import complexity, make_candidates, varied
from outfold.api.inner_folds import with_inner_folds
from outfold.api.study import Study, check_learner
from outfold.core.arrays import Array, RowSets
from outfold.core.engine import Family, Request
from outfold.core.errors import FitError, OutfoldError, listing, unknown
from outfold.core.fitting import fit_rows, prechecked
from outfold.core.metric import Metric
from outfold.core.outputs import Need, Outputs
from outfold.core.provenance import Provenance, Tuning
from outfold.core.rounds import Listed
from outfold.core.schedule import Design, Schedule
from outfold.core.scores import ScoreTable
from outfold.run.jobs import Job, Procedure, Roster, Sink
from outfold.run.perform import global_generator_kept
from outfold.run.sinks import ScoreSink
from outfold.run.work import Failure
from outfold.stats import racing
from outfold.stats.rules import pick


@dataclass(frozen=True, eq=False)
class Search:
    """Candidates, the metric that ranks them, and the rule that picks one.

    ``complexity`` is set for the one-standard-error rule.
    """

    study: Study
    roster: Roster
    metrics: tuple[Metric, ...]
    complexity: Array | None = None
    race: bool = False

    @property
    def metric(self) -> Metric:
        return self.metrics[0]

    @property
    def need(self) -> Need:
        return Need.union(metric.need for metric in self.metrics)

    @property
    def rule(self) -> str:
        return "min" if self.complexity is None else "1se"

    def margin(self, table: ScoreTable) -> float:
        """How far behind the best the chosen candidate may be."""
        if self.complexity is None:
            return 0.0
        margin = table.standard_errors[pick(self.metric.sign * table.estimates)]
        if np.isnan(margin):
            raise OutfoldError("rule='1se' needs the spread of several splits. Use K-fold.")
        return float(margin)

    def choose(self, table: ScoreTable) -> int:
        if not np.isfinite(table.estimates).any():
            failures = self.roster.work.failures
            cause = listing(failures, 2) if failures else "The metric is undefined on these rows."
            raise FitError(f"No candidate has a finite {self.metric.name} in every split. {cause}")
        return int(pick(self.metric.sign * table.estimates, self.margin(table), self.complexity))

    def placements(self, schedule: Schedule) -> set[str]:
        return {family.placement for family in self._families(schedule)}

    def is_cheap(self, schedule: Schedule) -> bool:
        """Whether shortcuts make a second pass cost next to nothing."""
        return all(f.placement == "local" and not f.is_dear for f in self._families(schedule))

    def _families(self, schedule: Schedule) -> list[Family]:
        """Those that would run the first round."""
        round, everyone = schedule.rounds[0], np.arange(len(self.roster.learners))
        pieces = self.roster.dispatch.divide(Request(round, range(len(round)), everyone, self.need))
        return [binding.family for binding, _ in pieces]

    def _races(self, schedule: Schedule) -> bool:
        # Where a shortcut scores all candidates at once, dropping some saves nothing.
        return self.race and "workers" in self.placements(schedule)

    def provenance(self, inner: Design | None = None) -> Provenance:
        study, learners, tuning = self.study, self.roster.learners, None
        if len(learners) > 1:
            names, raced = tuple(varied(learners)), self._races(study.schedule)
            tuning = Tuning(names, len(learners), self.metric.name, self.rule, raced, inner)
        return Provenance.of(study.data, study.schedule.design, study.seed, tuning)

    def score(
        self,
        schedule: Schedule,
        views: Sequence[Array] | None = None,
        also: Sink | None = None,
        where: str = "",
        known: tuple[Sequence[int], Outputs] | None = None,
    ) -> Procedure[ScoreSink]:
        """Score the candidates. Each of ``views`` is the cells of one search among several.

        ``known`` holds one candidate for each split, and the outputs that it has already given.
        """
        races = self._races(schedule)
        exact = races or views is not None
        sink = ScoreSink(len(self.roster.learners), schedule, self.study.data, self.metrics, exact)
        job = Job(
            self.roster,
            schedule,
            self.need,
            sink if also is None else _Both(sink, also),
            None,
            where,
        )
        if races:
            yield from self._race(job, sink, views or [self._race_order(schedule)])
        elif known is not None and self.placements(schedule) == {"workers"}:
            yield [replace(job, wanted=_replay(job, *known))]
        else:
            yield [job]
        self._refuse_broken(sink, where)
        return sink

    def training_scores(self) -> Array:
        """Each candidate's score on its own training rows, over up to ten of the splits."""
        study, schedule = self.study, self.study.schedule
        study.data.require_unchanged()
        splits = np.unique(np.linspace(0, len(schedule) - 1, 10).astype(int))
        rows = [schedule.train(split) for split in splits]
        own = Schedule((Listed(rows, RowSets.of(rows)),), schedule.design)
        (sink,) = study.runner.drive([replace(self, race=False).score(own)])
        return sink.table().estimates

    def fit_on_all_rows(self, candidate: int) -> Any:
        data, learner = self.study.data, self.roster.learners[candidate]
        data.require_unchanged()
        with global_generator_kept(), prechecked():
            np.random.seed(self.study.seed)
            return fit_rows(learner.estimator, data, np.arange(data.n))

    def _race_order(self, schedule: Schedule) -> Array:
        return np.random.default_rng(self.study.seed).permutation(len(schedule))

    def _race(self, job: Job, sink: ScoreSink, views: Sequence[Array]) -> Procedure[None]:
        per_split = job.schedule.cells_per_split
        alive = np.ones((len(views), len(self.roster.learners)), dtype=bool)
        asked = np.zeros((len(job.schedule), alive.shape[1]), dtype=bool)
        seen, total = 0, len(views[0])
        while seen < total:
            stop = max(racing.BURN_IN, total // 10, seen + 1, seen * 6 // 5)
            wanted = np.zeros_like(asked)
            for view, survivors in zip(views, alive, strict=True):
                wanted[view[seen:stop] // per_split] |= survivors
            wanted &= ~asked
            asked |= wanted
            splits = np.flatnonzero(wanted.any(axis=1))
            asks = [(range(split, split + 1), np.flatnonzero(wanted[split])) for split in splits]
            later = int(alive.any(axis=0).sum() * (~asked.any(axis=1)).sum())
            yield [replace(job, wanted=asks, later=later)]
            seen, table = stop, sink.table()
            for view, survivors in zip(views, alive, strict=True):
                self._drop_hopeless(table.subset(view[:seen]), survivors, total)

    def _drop_hopeless(self, table: ScoreTable, alive: Array, total: int) -> None:
        table = table.subset(table.weights > 0)
        alive &= np.isfinite(table.sums).all(axis=(1, 2))
        losses = self.metric.sign * table.cell_scores[alive]
        losses = losses[:, np.isfinite(losses).all(axis=0)]
        if alive.any() and losses.shape[1] >= racing.BURN_IN:
            margin = self.margin(table) * np.sqrt(min(losses.shape[1] / total, 1))
            alive[alive] = ~racing.hopeless(losses, margin)

    def _refuse_broken(self, sink: ScoreSink, where: str) -> None:
        """A score that is NaN or infinite is a failure like any other."""
        broken: Any = ~np.isfinite(sink.sums[0]).all(axis=2)
        for member in np.flatnonzero(broken.any(axis=1)).tolist():
            split = int(broken[member].argmax()) // sink.per_split
            message = f"its {self.metric.name} is not finite."
            failure = Failure(self.roster.learners[member].label + where, split, message)
            self.study.runner.report(failure, self.roster)


def _replay(job: Job, chosen: Sequence[int], outputs: Outputs) -> list[tuple[range, Array]]:
    """Give the sink what is known, and list what is still wanted."""
    tested, everyone, wanted = job.schedule.tested, np.arange(len(job.roster.learners)), []
    for split, candidate in enumerate(chosen):
        rows, splits = slice(*tested.offsets[split : split + 2]), range(split, split + 1)
        own = outputs.pick(slice(None), rows, slice(split, split + 1))
        job.sink.add(everyone[[candidate]], splits, tested.between(split, split + 1), own)
        wanted.append((splits, np.delete(everyone, candidate)))
    return wanted


@dataclass(frozen=True)
class _Both:
    first: Sink
    second: Sink

    def add(self, members: Array, splits: range, tested: RowSets, outputs: Outputs) -> None:
        self.first.add(members, splits, tested, outputs)
        self.second.add(members, splits, tested, outputs)


def open_search(
    study: Study,
    model: Any,
    grid: Any,
    metrics: tuple[Metric, ...],
    *,
    rule: str = "min",
    simpler: Any = None,
    draws: int | None = None,
    race: bool = False,
    name: str | None = None,
) -> Search:
    if rule not in ("min", "1se"):
        raise unknown("rule", rule, ("min", "1se"))
    learners = make_candidates(model, grid, draws, study.seed, name)
    for learner in learners:
        check_learner(learner, study.data, (*metrics, *study.metrics))
    ranks = complexity(learners, simpler) if rule == "1se" else None
    structure = study.data.structure
    learners = [with_inner_folds(one, structure, study.schedule, study.seed) for one in learners]
    return Search(study, study.runner.roster(learners), metrics, ranks, race)
