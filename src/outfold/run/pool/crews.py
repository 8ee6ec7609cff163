"""Which lanes a run has: how many workers are worth starting, and when."""

import multiprocessing
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

from joblib.parallel import get_active_backend

from outfold.run.conditions import inside_a_fit
from outfold.run.pool.lanes import Lane, Reports
from outfold.run.pool.processes import Workshop, idle_workers
from outfold.run.settings import Settings
from outfold.run.threads import cores

# No run leaves the calling process before this, so a slow first import misleads nobody.
_SECONDS_ALONE = 0.2
# The work that makes it worth starting one more worker, and waking one that is idle.
_SECONDS_PER_NEW_WORKER = 1.5
_SECONDS_PER_IDLE_WORKER = 0.5
# In a run this long one more start is no cost, so the calling process stops fitting.
_SECONDS_OF_A_LONG_RUN = 30
# Threads that keep this share of the cores at work leave workers nothing to gain.
_BUSY_ENOUGH = 0.75
_FAILED_STARTS = 3


@dataclass(frozen=True)
class Outlook:
    """Seconds of fitting done in the whole run and expected in this stage, and tasks in reach.

    ``busy`` is how many cores the calling process has kept at work during this stage.
    """

    spent: float
    ahead: float
    tasks: int
    busy: float = 1.0


class Crew(ABC):
    """A supply of remote lanes."""

    is_on_this_machine = True

    @abstractmethod
    def wanted(self, outlook: Outlook) -> int: ...

    @abstractmethod
    def width(self, hired: int, tasks: int) -> int:
        """How many of a stage's tasks are expected to run side by side."""

    @abstractmethod
    def hire(self, reports: Reports) -> Lane | None: ...

    @abstractmethod
    def left_to_caller(self, ready: int) -> int:
        """How many tasks the calling process may run at once, beside that many ready lanes."""

    @abstractmethod
    def lost(self, lane: Lane) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


class LocalCrew(Crew):
    """``size`` processes fit. Unless ``is_required``, the caller is one and the others wait
    until the work repays them."""

    def __init__(self, size: int, is_required: bool, is_timed: bool) -> None:
        self.size, self.is_required, self.is_timed = size, is_required, is_timed
        self.failed_starts = 0

    @cached_property
    def workshop(self) -> Workshop:
        return Workshop(self.is_timed)

    @property
    def is_broken(self) -> bool:
        return self.failed_starts >= _FAILED_STARTS

    def wanted(self, outlook: Outlook) -> int:
        if self.is_required:
            return min(self.size, outlook.tasks)
        if outlook.spent < _SECONDS_ALONE:
            return 0
        # A run that has taken a while is likely to have as much to come in later stages.
        seconds = outlook.spent + outlook.ahead
        awake = min(idle_workers(), int(seconds / _SECONDS_PER_IDLE_WORKER))
        is_long = min(6 * outlook.spent, outlook.ahead) > _SECONDS_OF_A_LONG_RUN
        if not is_long and outlook.busy > max(_BUSY_ENOUGH * min(self.size, outlook.tasks), 1.2):
            return 0
        repaid = max(awake, int(seconds / _SECONDS_PER_NEW_WORKER))
        return min(repaid, self.size - (not is_long), outlook.tasks - 1)

    def width(self, hired: int, tasks: int) -> int:
        if self.is_required or hired:
            return self.size
        # A lone task would be under way, and past sharing, by the time it proved long.
        return min(self.size, 4) if tasks == 1 else 1

    def hire(self, reports: Reports) -> Lane | None:
        while not self.is_broken:
            try:
                return self.workshop.hire(reports)
            except (OSError, AssertionError):  # A daemonic process may not have children.
                self.failed_starts += 1
        return None

    def left_to_caller(self, ready: int) -> int:
        return max(0 if self.is_required else self.size - ready, self.is_broken)

    def lost(self, lane: Lane) -> None:
        self.failed_starts += not lane.is_ready

    def close(self) -> None:
        if "workshop" in vars(self):
            self.workshop.close()


def local_jobs(settings: Settings) -> tuple[int, bool]:
    """How many fits may run at once on this machine, and whether the user asked for that many."""
    backend, configured = get_active_backend()
    n_jobs = settings.n_jobs or configured
    is_nested = settings.n_jobs is None and bool(backend.nesting_level)
    if inside_a_fit() or is_nested or type(backend).__name__ == "SequentialBackend":
        return 1, True
    if n_jobs is None:
        return cores(), False
    return int(n_jobs if n_jobs > 0 else max(1, cores() + 1 + n_jobs)), True


def choose_crew(settings: Settings) -> Crew | None:
    """None if every fit is to run in the calling process."""
    if inside_a_fit():
        return None
    backend, _ = get_active_backend()
    client = settings.client if settings.client is not None else getattr(backend, "client", None)
    if client is not None and settings.timeout is None:
        from outfold.run.pool.cluster import ClusterCrew

        return ClusterCrew(client)
    size, is_asked = local_jobs(settings)
    is_timed = settings.timeout is not None
    stays = multiprocessing.current_process().daemon or getattr(backend, "uses_threads", False)
    if not is_timed and (size == 1 or stays):
        return None
    return LocalCrew(size, is_asked or is_timed, is_timed)
