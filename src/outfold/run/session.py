"""What the stages of one run share: workers, the progress bar and the finished fits."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property

from outfold.run.conditions import Conditions, inside_a_fit
from outfold.run.jobs import Span
from outfold.run.perform import global_generator_kept
from outfold.run.pool.backlog import Clerk
from outfold.run.pool.crews import choose_crew, local_jobs
from outfold.run.pool.lanes import InlineLane, ThreadLane
from outfold.run.pool.processes import stop_idle_workers
from outfold.run.pool.scheduler import Scheduler
from outfold.run.pool.unlocked import suits_threads
from outfold.run.progress import Progress
from outfold.run.settings import Settings
from outfold.run.store.keeper import Keeper
from outfold.run.threads import threads_for
from outfold.run.twins import Twins

_current: ContextVar["Session | None"] = ContextVar("session", default=None)


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.keeper = None if inside_a_fit() else Keeper(settings)
        self.twins = Twins()
        self.progress = Progress(not inside_a_fit() and settings.progress)
        self._schedulers: dict[str, Scheduler] = {}

    @cached_property
    def _jobs(self) -> int:
        return local_jobs(self.settings)[0]

    def run(self, placement: str, spans: Sequence[Span], clerk: Clerk) -> None:
        spans = self.twins.merged(spans) if placement == "workers" else spans
        if placement not in self._schedulers:
            self._schedulers[placement] = self._scheduler(placement)
        scheduler, tasks = self._schedulers[placement], sum(map(_most_tasks, spans))
        try:
            conditions = self._conditions(scheduler, tasks)
            scheduler.run(spans, clerk, conditions, self._threads(placement, spans))
        except BaseException as error:
            try:
                scheduler.salvage()
            finally:
                self._schedulers.pop(placement).close(_is_interrupt(error))
            raise

    def _scheduler(self, placement: str) -> Scheduler:
        crew = choose_crew(self.settings) if placement == "workers" else None
        if crew is None and self._jobs == 1:
            return Scheduler([InlineLane])
        return Scheduler([ThreadLane] * self._jobs, crew, self.settings.timeout if crew else None)

    def _threads(self, placement: str, spans: Sequence[Span]) -> int:
        """How many of these tasks the calling process may run side by side."""
        families = {span.whole.binding.family for span in spans}
        suit = (suits_threads(one, own.data) for own in families for one in own.estimators)
        return self._jobs if placement == "threads" or (self._jobs > 1 and all(suit)) else 1

    def _conditions(self, scheduler: Scheduler, tasks: int) -> Conditions:
        if scheduler.crew is None and self._jobs == 1 and not self.settings.limit_threads:
            return Conditions(self.settings.seed)
        is_here = scheduler.crew is None or scheduler.crew.is_on_this_machine
        threads = threads_for(tasks) if is_here else 1
        # A model's own n_jobs is obeyed only while no other fit runs beside it.
        is_alone = scheduler.crew is None or tasks == 1
        backend = None if is_alone else "sequential" if threads == 1 else "threading"
        return Conditions(self.settings.seed, threads, backend)

    def close(self, error: BaseException | None) -> None:
        with ExitStack() as closing:
            if self.keeper is not None:
                closing.callback(self.keeper.close, error)
            closing.callback(self.progress.close)
            if _is_interrupt(error):
                closing.callback(stop_idle_workers)
            while self._schedulers:
                closing.callback(self._schedulers.popitem()[1].close, _is_interrupt(error))


def _most_tasks(span: Span) -> int:
    task = span.whole
    return len(span) * (len(task.request.members) if task.binding.family.is_divisible else 1)


def _is_interrupt(error: BaseException | None) -> bool:
    return not isinstance(error, Exception | None)


@contextmanager
def session_for(settings: Settings) -> Iterator[Session]:
    """The session that is open for these settings, or else a new one."""
    current = _current.get()
    if current is not None and current.settings is settings and not inside_a_fit():
        yield current
        return
    session = Session(settings)
    token = _current.set(session)
    try:
        with global_generator_kept():
            yield session
    except BaseException as error:
        session.close(error)
        raise
    else:
        session.close(None)
    finally:
        _current.reset(token)
