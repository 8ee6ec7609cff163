"""The tasks of one stage: made only as lanes need them, and handed on in their own order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

import numpy as np

from outfold.run.jobs import Span, Task
from outfold.run.perform import Outcome

# No more tasks are made while this much waits for an earlier one to finish.
_MOST_TASKS = 20_000
_MOST_BYTES = 2**27


class Clerk(Protocol):
    """Who keeps the books of a run."""

    writes_at_once: bool

    def recall(self, task: Task) -> Iterable[tuple[Task, Outcome | None]]:
        """The task in parts, each with its outcome if that is known already."""

    def finished(self, task: Task, outcome: Outcome) -> None:
        """Called as soon as there is an outcome."""

    def receive(self, task: Task, outcome: Outcome) -> None:
        """Called in the order of the tasks."""


@dataclass(eq=False, slots=True)
class Slot:
    """``deaths`` is None until a worker dies holding the task; it then runs alone in a worker."""

    task: Task
    outcome: Outcome | None
    deaths: int | None = None


class Backlog:
    """``pieces(index, total)`` says how many parts a task is to be cut into, if it can be."""

    def __init__(
        self, spans: Sequence[Span], clerk: Clerk, pieces: Callable[[int, int], int]
    ) -> None:
        self.clerk, self._pieces = clerk, pieces
        self.waiting: deque[Slot] = deque()
        self.suspects: deque[Slot] = deque()
        self.homebound: deque[Slot] = deque()
        self._total = self._unmade = sum(map(len, spans))
        self._tasks = chain.from_iterable(spans)
        self._window: deque[Slot] = deque()
        self._bytes = 0

    def __bool__(self) -> bool:
        return bool(self._window or self._unmade)

    @property
    def unsent(self) -> int:
        """How many tasks any worker could still be given."""
        return self._unmade + len(self.waiting) + len(self.suspects)

    def make(self, count: int) -> None:
        """Have ``count`` tasks waiting, if there are that many and there is room."""
        while self._unmade and len(self.waiting) < count:
            if len(self._window) >= _MOST_TASKS or self._bytes >= _MOST_BYTES:
                return
            for task, outcome in self._next_parts():
                self._window.append(slot := Slot(task, None))
                if outcome is None:
                    self.waiting.append(slot)
                else:
                    self.finish(slot, outcome)
                    self.hand_on()

    def _next_parts(self) -> Iterator[tuple[Task, Outcome | None]]:
        index = self._total - self._unmade
        self._unmade -= 1
        for task, outcome in self.clerk.recall(next(self._tasks)):
            if outcome is not None or not task.binding.family.is_divisible:
                yield task, outcome
                continue
            splits, members = task.request.splits, task.request.members
            for some in np.array_split(
                members, min(len(members), self._pieces(index, self._total))
            ):
                yield task.part(splits, some), None

    def finish(self, slot: Slot, outcome: Outcome) -> None:
        slot.outcome = outcome
        self._bytes += outcome.nbytes
        self.clerk.finished(slot.task, outcome)

    def put_back(self, slots: Sequence[Slot]) -> None:
        for slot in reversed(slots):
            (self.waiting if slot.deaths is None else self.suspects).appendleft(slot)

    def hand_on(self) -> None:
        while self._window and (outcome := self._window[0].outcome) is not None:
            self._bytes -= outcome.nbytes
            self.clerk.receive(self._window.popleft().task, outcome)
