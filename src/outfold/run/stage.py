"""One stage: cut jobs into tasks, run them, and refit what a shortcut cannot vouch for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from outfold.core.arrays import Array
from outfold.core.engine import Block, Request
from outfold.core.errors import FitError
from outfold.run.conditions import Conditions
from outfold.run.delivery import Courier, deliver_sound
from outfold.run.jobs import Job, Roster, Span, Task
from outfold.run.perform import Outcome, perform
from outfold.run.session import Session
from outfold.run.settings import Settings
from outfold.run.work import Failure

_SOLE_MEMBER = np.zeros(1, dtype=np.intp)


def report(
    failure: Failure, roster: Roster, settings: Settings, error: BaseException | None
) -> None:
    if settings.on_error == "raise":
        advice = "Fix the model or the data; a search can go on with on_error='skip'."
        raise FitError(f"{failure}\n{advice}") from error
    roster.work.failures.append(failure)


class Stage:
    def __init__(self, session: Session) -> None:
        self.session, self.courier = session, Courier()
        self.writes_at_once = session.keeper is not None and session.keeper.is_required
        self.pooled: dict[str, list[Span]] = {"threads": [], "workers": []}

    def run(self, jobs: Sequence[Job]) -> None:
        self.session.progress.expect(sum(job.size + job.later for job in jobs))
        self._run_local(span for job in jobs for span in _spans(job))
        # Each pass can add the refits of doubtful results to the next.
        for placement in ("threads", "workers", "workers"):
            spans, self.pooled[placement] = self.pooled[placement], []
            if spans:
                self.session.run(placement, spans, self)
        self.courier.flush()
        for job in jobs:
            job.roster.work.declined.update(job.roster.dispatch.declined)

    def _run_local(self, spans: Iterable[Span]) -> None:
        """Run the spans that belong in this thread, and set the others aside."""
        conditions = Conditions(self.session.settings.seed)
        with conditions.in_process(), conditions.in_thread():
            for span in spans:
                family = span.whole.binding.family
                if family.placement != "local":
                    self.pooled[family.placement].append(span)
                    continue
                for task, known in (part for whole in span for part in self.recall(whole)):
                    outcome = known or perform(family, task.request, conditions.seed)
                    outcome.raise_if_stopped()
                    self.finished(task, outcome)
                    self.receive(task, outcome)

    def recall(self, task: Task) -> Iterable[tuple[Task, Outcome | None]]:
        keeper = self.session.keeper
        return keeper.recall(task) if keeper is not None and keeper.recalls else [(task, None)]

    def finished(self, task: Task, outcome: Outcome) -> None:
        self.session.progress.done += task.size * (1 + len(task.twins))
        if self.session.keeper is not None:
            self.session.keeper.keep(task, outcome)

    def receive(self, task: Task, outcome: Outcome) -> None:
        """Deliver what is sound, and set aside the refits that must replace the rest."""
        work, engine = task.job.roster.work, task.binding.engine
        if task.job.timer is not None:
            task.job.timer(task.positions, task.splits, outcome.seconds)
        if outcome.warnings:
            work.warnings.update(outcome.warnings)
        if outcome.block is not None:
            self._accept(task, outcome, outcome.block)
        elif engine is task.job.roster.dispatch.engines[-1]:
            self._fail(task, outcome.error)
        else:
            work.declined.setdefault(engine.name, f"it met {outcome.error!r}")
            self._refit(task, np.ones((len(task.request.members), len(task.splits)), dtype=bool))
        for job, binding in task.twins:
            block = outcome.block and replace(outcome.block, fits=0)
            twin = replace(task, job=job, binding=binding, twins=())
            self.receive(twin, replace(outcome, block=block))

    def _accept(self, task: Task, outcome: Outcome, block: Block) -> None:
        work, doubtful = task.job.roster.work, block.doubtful
        sound = task.size if doubtful is None else task.size - int(np.count_nonzero(doubtful))
        work.count(outcome.kept_from or task.engine_name(block), block, sound)
        work.reused += sound if outcome.kept_from else 0
        if doubtful is None or sound == task.size:
            self.courier.take(task, block.outputs, outcome.nbytes)
        else:
            deliver_sound(task, block, doubtful)
            self._refit(task, doubtful)

    def _fail(self, task: Task, error: BaseException | None) -> None:
        roster = task.job.roster
        label = roster.learners[task.binding.positions[0]].label + task.job.where
        message = f"{type(error).__name__}: {str(error).strip()}"
        report(Failure(label, task.splits.start, message), roster, self.session.settings, error)

    def _refit(self, task: Task, doubtful: Array) -> None:
        roster, request = task.job.roster, task.request
        for member in np.flatnonzero(doubtful.any(axis=1)):
            binding = roster.dispatch.fallback(int(task.positions[member]))
            edges = np.flatnonzero(np.diff(doubtful[member], prepend=False, append=False))
            for low, high in edges.reshape(-1, 2).tolist():
                run = Request(request.round, request.splits[low:high], _SOLE_MEMBER, request.need)
                self.pooled["workers"].append(
                    Span(Task(task.job, binding, run, task.first, True), 1)
                )
        count = int(np.count_nonzero(doubtful))
        roster.work.handed_back += count
        self.session.progress.total += count


def _spans(job: Job) -> Iterator[Span]:
    for splits, members in job.rectangles:
        for round, own, first in job.schedule.pieces(splits):
            whole = Request(round, own, members, job.need)
            for binding, request in job.roster.dispatch.divide(whole):
                yield Span(Task(job, binding, request, first), binding.family.step(request))
