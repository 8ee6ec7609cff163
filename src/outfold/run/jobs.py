"""What the runner is asked to do, and the single task that it is cut into."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from outfold.core.arrays import Array, RowSets
from outfold.core.dispatch import Binding, Dispatch
from outfold.core.engine import Block, Request
from outfold.core.learner import Learner
from outfold.core.outputs import Need, Outputs
from outfold.core.schedule import Schedule
from outfold.run.work import Work

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Roster:
    """Candidates bound once to the whole data, so that all their jobs share engines' state."""

    learners: Sequence[Learner]
    dispatch: Dispatch
    work: Work = field(default_factory=Work)


class Sink(Protocol):
    def add(self, members: Array, splits: range, tested: RowSets, outputs: Outputs) -> None:
        """Take results. Each (member, split) comes once at most: a failed one never does."""


@dataclass(frozen=True, eq=False)
class Job:
    """Every candidate on every split, or only the ``wanted`` (splits, candidates) rectangles.

    ``later`` tells the progress bar how many such pairs the procedure expects in later stages.
    ``timer`` is told the candidates, splits and seconds of each task.
    """

    roster: Roster
    schedule: Schedule
    need: Need
    sink: Sink
    wanted: Sequence[tuple[range, Array]] | None = None
    where: str = ""
    later: int = 0
    timer: Callable[[Array, range, float], None] | None = None

    @property
    def rectangles(self) -> Sequence[tuple[range, Array]]:
        if self.wanted is not None:
            return self.wanted
        return [(range(len(self.schedule)), np.arange(len(self.roster.learners)))]

    @property
    def size(self) -> int:
        return sum(len(splits) * len(members) for splits, members in self.rectangles)


# A procedure yields the jobs that it waits for, stage by stage, and returns its result.
Procedure: TypeAlias = Generator[Sequence[Job], None, T]


def together(procedures: Sequence[Procedure[T]]) -> Procedure[list[T]]:
    """Advance procedures in step, so that each stage of all of them shares one pool."""
    results: dict[int, T] = {}
    while len(results) < len(procedures):
        jobs: list[Job] = []
        for index, procedure in enumerate(procedures):
            try:
                jobs += () if index in results else next(procedure)
            except StopIteration as finished:
                results[index] = finished.value
        if jobs:
            yield jobs
    return [results[index] for index in range(len(procedures))]


@dataclass(eq=False, slots=True)
class Task:
    """One call of a family's ``predict``. ``first`` is the number of the round's first split.

    ``is_refit`` marks one that replaces a shortcut's doubtful result. ``twins`` are the jobs and
    bindings of equal candidates, which get the same outcome.
    """

    job: Job
    binding: Binding
    request: Request
    first: int
    is_refit: bool = False
    twins: Sequence[tuple[Job, Binding]] = ()

    @property
    def size(self) -> int:
        return len(self.request.members) * len(self.request.splits)

    @property
    def splits(self) -> range:
        """Its splits, as the schedule numbers them."""
        return range(self.first + self.request.splits.start, self.first + self.request.splits.stop)

    @property
    def positions(self) -> Array:
        return self.binding.positions[self.request.members]

    def engine_name(self, block: Block) -> str:
        name = self.binding.engine.name
        doubts = 0 if block.doubtful is None else np.count_nonzero(block.doubtful)
        fits_pilots = self.binding.family.placement != "workers" and not block.via
        if doubts and fits_pilots and block.fits >= self.size - doubts:
            # The shortcut vouches for nothing but its pilot fits.
            return self.job.roster.dispatch.engines[-1].name
        return f"{name}+{block.via}" if block.via else name

    def part(self, splits: range, members: Array) -> "Task":
        request = Request(self.request.round, splits, members, self.request.need)
        return Task(self.job, self.binding, request, self.first, self.is_refit, self.twins)


@dataclass(eq=False, slots=True)
class Span:
    """A family's share of one round, cut into tasks of ``step`` splits only as they are needed."""

    whole: Task
    step: int

    def __len__(self) -> int:
        return -(-len(self.whole.request.splits) // self.step)

    def __iter__(self) -> Iterator[Task]:
        splits, members = self.whole.request.splits, self.whole.request.members
        for start in range(0, len(splits), self.step):
            yield self.whole.part(splits[start : start + self.step], members)
