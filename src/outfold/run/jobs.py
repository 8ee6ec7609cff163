"""What the runner is asked to do, and the single task that it is cut into."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias, TypeVar

from outfold.core.arrays import Array, RowSets
from outfold.core.dispatch import Binding, Dispatch
from outfold.core.engine import Request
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
    """Every candidate on every split, or only the ``wanted`` (splits, candidates) rectangles."""

    roster: Roster
    schedule: Schedule
    need: Need
    sink: Sink
    wanted: Sequence[tuple[range, Array]] | None = None
    where: str = ""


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


@dataclass(frozen=True, eq=False)
class Task:
    """One call of a family's ``predict``. ``first`` is the number of the round's first split."""

    job: Job
    binding: Binding
    request: Request
    first: int

    @property
    def size(self) -> int:
        return len(self.request.members) * len(self.request.splits)
