"""Cut jobs into tasks, run them, refit what a shortcut cannot vouch for, deliver the rest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.dispatch import Dispatch
from outfold.core.engine import Block, Engine, Request
from outfold.core.errors import FitError
from outfold.core.learner import Learner
from outfold.run.jobs import Job, Procedure, Roster, Task, together
from outfold.run.perform import Outcome, global_generator_kept
from outfold.run.pool import execute
from outfold.run.settings import Settings
from outfold.run.work import Failure


@dataclass(frozen=True, eq=False)
class Runner:
    data: Dataset
    engines: Sequence[Engine]
    settings: Settings

    def roster(self, learners: Sequence[Learner]) -> Roster:
        estimators = [learner.estimator for learner in learners]
        return Roster(learners, Dispatch(self.engines, estimators, self.data))

    def drive(self, procedures: Sequence[Procedure[Any]]) -> list[Any]:
        stages = together(procedures)
        while True:
            try:
                jobs = next(stages)
            except StopIteration as finished:
                return list(finished.value)
            self.run(jobs)

    def run(self, jobs: Sequence[Job]) -> None:
        tasks: Iterable[Task] | None = chain.from_iterable(map(_tasks, jobs)) if jobs else None
        with global_generator_kept():
            while tasks:
                again: list[Task] = []
                for task, outcome in execute(tasks, self.settings):
                    again += self._receive(task, outcome)
                tasks = again
        for job in jobs:
            job.roster.work.declined.update(job.roster.dispatch.declined)

    def _receive(self, task: Task, outcome: Outcome) -> list[Task]:
        """Deliver what is sound, and return the refits that must replace the rest."""
        work, block = task.job.roster.work, outcome.block
        work.warnings.update(outcome.warnings)
        if block is None and task.binding.engine is self.engines[-1]:
            self._fail(task, outcome.error)
            return []
        if block is None:
            work.declined.setdefault(task.binding.engine.name, f"it met {outcome.error!r}")
            return _refits(task, np.ones((len(task.request.members), len(task.request.splits))))
        doubts = 0 if block.doubtful is None else int(np.count_nonzero(block.doubtful))
        work.fits += block.fits
        if doubts < task.size:
            name = "+".join(filter(None, (task.binding.engine.name, block.via)))
            work.served[name] += task.size - doubts
            work.remarks.update({finding.code: finding for finding in block.findings})
        _deliver(task, block, block.doubtful if doubts else None)
        return _refits(task, block.doubtful) if doubts else []

    def _fail(self, task: Task, error: BaseException | None) -> None:
        learner = task.job.roster.learners[task.binding.positions[0]]
        message = f"{type(error).__name__}: {str(error).strip()}"
        split = task.first + task.request.splits.start
        self.report(Failure(learner.label + task.job.where, split, message), task.job.roster, error)

    def report(self, failure: Failure, roster: Roster, error: BaseException | None = None) -> None:
        if self.settings.on_error == "raise":
            advice = "Fix the model or the data; a search can go on with on_error='skip'."
            raise FitError(f"{failure}\n{advice}") from error
        roster.work.failures.append(failure)


def _tasks(job: Job) -> Iterator[Task]:
    everything = [(range(len(job.schedule)), np.arange(len(job.roster.learners)))]
    for splits, members in everything if job.wanted is None else job.wanted:
        for round, own, first in job.schedule.pieces(splits):
            whole = Request(round, own, members, job.need)
            for binding, request in job.roster.dispatch.divide(whole):
                step = binding.family.step(request)
                for start in range(own.start, own.stop, step):
                    piece = replace(request, splits=range(start, min(start + step, own.stop)))
                    yield Task(job, binding, piece, first)


def _refits(task: Task, doubtful: Any) -> list[Task]:
    roster, request = task.job.roster, task.request
    refits = []
    for member, offset in zip(*np.nonzero(doubtful), strict=True):
        binding = roster.dispatch.fallback(int(task.binding.positions[request.members[member]]))
        split = request.splits[offset]
        single = Request(request.round, range(split, split + 1), np.zeros(1, int), request.need)
        refits.append(Task(task.job, binding, single, task.first))
    roster.work.handed_back += len(refits)
    return refits


def _deliver(task: Task, block: Block, doubtful: Array | None) -> None:
    request, sink = task.request, task.job.sink
    positions = task.binding.positions[request.members]
    start, tested = task.first + request.splits.start, request.tested
    if doubtful is None:
        sink.add(positions, range(start, start + len(request.splits)), tested, block.outputs)
        return
    per_split = request.round.cells_per_split
    # Between two changes of the pattern of doubt, the sound results form a rectangle.
    changes = np.flatnonzero((doubtful[:, 1:] != doubtful[:, :-1]).any(axis=0)) + 1
    for low, high in zip([0, *changes], [*changes, doubtful.shape[1]], strict=True):
        if len(sound := np.flatnonzero(~doubtful[:, low])):
            cells = slice(low * per_split, high * per_split)
            rows = slice(tested.offsets[cells.start], tested.offsets[cells.stop])
            outputs = block.outputs.pick(sound, rows, cells)
            splits = range(start + low, start + high)
            sink.add(positions[sound], splits, tested.between(cells.start, cells.stop), outputs)
