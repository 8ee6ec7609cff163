"""Deal tasks to lanes in batches, and see each through deaths and time limits."""

import sys
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from outfold.core.errors import OutfoldError
from outfold.core.findings import Finding
from outfold.run.conditions import Conditions
from outfold.run.jobs import Span
from outfold.run.perform import Outcome
from outfold.run.pool.backlog import Backlog, Clerk, Slot
from outfold.run.pool.crews import Crew, Outlook
from outfold.run.pool.lanes import DEATHS_TO_NAME_A_FIT, Died, Lane, Refused, Report, Reports

_SECONDS_PER_BATCH = 0.05
_MOST_PER_BATCH = 500
_SECONDS_BETWEEN_LOOKS = 0.05


class WorkerDied(RuntimeError):
    """A fit keeps ending the process that runs it."""


@dataclass
class _Batch:
    slots: list[Slot]
    sent: float = field(default_factory=time.monotonic)


class Scheduler:
    """Lanes for one run. The local ones also take whatever cannot travel."""

    def __init__(
        self, local: Sequence[type[Lane]], crew: Crew | None = None, timeout: float | None = None
    ) -> None:
        self.reports: Reports = SimpleQueue()
        self.lanes: dict[Lane, deque[_Batch]] = {kind(self.reports): deque() for kind in local}
        self.crew, self.timeout = crew, timeout
        self.spent = 0.0
        # Seconds per task in the latest batches, or None before the first.
        self.pace: float | None = None

    def run(
        self, spans: Sequence[Span], clerk: Clerk, conditions: Conditions, threads: int
    ) -> None:
        """``threads`` is how many local lanes these tasks may use at once."""
        self.backlog = backlog = Backlog(spans, clerk, self._pieces)
        self.conditions, self.threads = conditions, threads
        self._began = time.monotonic(), time.process_time()
        with conditions.in_process():
            while backlog:
                self._deal()
                backlog.hand_on()
                if backlog:
                    self._listen()
                    self._enforce_timeout()

    def salvage(self) -> None:
        """After an error, take in the outcomes that have arrived."""
        while not self.reports.empty():
            lane, report = self.reports.get()
            if isinstance(report, list) and self.lanes.get(lane):
                self._finish(self.lanes[lane].popleft().slots, report)
        for lane in self.lanes:
            for task, outcome in lane.unreported():
                self.backlog.clerk.finished(task, outcome)

    def close(self, at_once: bool) -> None:
        while self.lanes:
            lane, batches = self.lanes.popitem()
            lane.close(at_once or bool(batches))
        if self.crew is not None:
            self.crew.close()
        # It refers back to the run, and would hold the data until the next collection.
        vars(self).pop("backlog", None)

    def _pieces(self, index: int, total: int) -> int:
        """Cut the tasks of the last wave, so that they fill the lanes."""
        if self.timeout:
            # The limit is for one fit, so each candidate runs by itself.
            return sys.maxsize
        remote = sum(lane.is_remote for lane in self.lanes)
        width = 1 if self.crew is None else max(self.crew.width(remote, total), self.threads)
        last_wave = total % width
        return width // last_wave if index >= total - last_wave else 1

    def _deal(self) -> None:
        self.backlog.make(1)
        self._hire()
        ready = sum(lane.is_remote and lane.is_ready for lane in self.lanes)
        left = self.threads if self.crew is None else self.crew.left_to_caller(ready)
        lanes = self._in_use(max(min(left, self.threads), 1))
        # A task queued behind a long one would leave another lane idle at the end.
        is_brisk = self.pace is not None and self.pace < 4 * _SECONDS_PER_BATCH and not self.timeout
        for depth in (1, 2) if is_brisk else (1,):
            for lane in lanes:
                has_room = lane.is_ready and len(self.lanes[lane]) < depth <= lane.depth
                if has_room and (depth == 1 or self.backlog.unsent > len(lanes)):
                    self._send(lane, self._next_batch(lane, left > 0, len(lanes)))

    def _in_use(self, local: int) -> list[Lane]:
        """The first local lanes, and all remote ones."""
        return [lane for index, lane in enumerate(self.lanes) if lane.is_remote or index < local]

    def _hire(self) -> None:
        if self.crew is None or not (self.backlog.waiting or self.backlog.suspects):
            return
        remote = sum(lane.is_remote for lane in self.lanes)
        for _ in range(
            max(self.crew.wanted(self._outlook()), bool(self.backlog.suspects)) - remote
        ):
            if lane := self.crew.hire(self.reports):
                self.lanes[lane] = deque()
        if not any(lane.is_remote for lane in self.lanes) and (
            self.timeout or self.backlog.suspects
        ):
            raise OutfoldError(
                "Worker processes do not start on this machine. Pass n_jobs=1 and no timeout."
            )

    def _outlook(self) -> Outlook:
        now = time.monotonic()
        running = [batches[0] for batches in self.lanes.values() if batches]
        # A fit that is still running takes at least as long as it has so far.
        pace = max([self.pace or 0, *((now - batch.sent) / len(batch.slots) for batch in running)])
        spent = self.spent + sum(now - batch.sent for batch in running)
        busy = (time.process_time() - self._began[1]) / max(now - self._began[0], 1e-3)
        unsent = self.backlog.unsent
        return Outlook(spent, pace * unsent, unsent + len(running), busy if self.threads > 1 else 1)

    def _next_batch(self, lane: Lane, caller_fits: bool, lanes: int) -> list[Slot]:
        backlog, size = self.backlog, self._batch_size(lane, lanes)
        if lane.is_remote and backlog.suspects:
            return [backlog.suspects.popleft()]
        if not lane.is_remote and (backlog.homebound or not caller_fits):
            source = backlog.homebound
        else:
            backlog.make(size)
            source = backlog.waiting
        return [source.popleft() for _ in range(min(size, len(source)))]

    def _batch_size(self, lane: Lane, lanes: int) -> int:
        # With a store, each fit of this process is on disk before a crash in the next can lose it.
        is_precious = self.backlog.clerk.writes_at_once and not lane.is_remote
        if self.pace is None or self.timeout or is_precious:
            return 1
        size = min(_MOST_PER_BATCH, int(_SECONDS_PER_BATCH / max(self.pace, 1e-6)))
        if lanes > 1:
            size = min(size, (self.backlog.unsent + len(self.backlog.homebound)) // lanes)
        return max(1, size)

    def _send(self, lane: Lane, slots: list[Slot]) -> None:
        if not slots:
            return
        self.lanes[lane].append(_Batch(slots))
        try:
            lane.send([slot.task for slot in slots], self.conditions)
        except Refused as refusal:
            self._keep_home(self.lanes[lane].pop().slots, refusal)
            self.reports.put((lane, None))

    def _listen(self) -> None:
        """Take in all the reports there are. If a lane owes one, wait a moment for the first."""
        waits = any(batches or not lane.is_ready for lane, batches in self.lanes.items())
        while waits or not self.reports.empty():
            try:
                lane, report = self.reports.get(timeout=_SECONDS_BETWEEN_LOOKS)
            except Empty:
                break
            self._hear(lane, report)
            waits = False

    def _hear(self, lane: Lane, report: Report) -> None:
        if report is None or lane not in self.lanes:
            return
        if isinstance(report, Died):
            self._suspect(self._dismiss(lane), report)
            return
        batches = self.lanes[lane]
        slots = batches.popleft().slots
        if batches:
            batches[0].sent = time.monotonic()
        if isinstance(report, Refused):
            self._keep_home(slots, report)
        else:
            self._finish(slots, report)
            if report:
                report[-1].raise_if_stopped()

    def _finish(self, slots: list[Slot], outcomes: list[Outcome]) -> None:
        for slot, outcome in zip(slots, outcomes, strict=False):
            self.backlog.finish(slot, outcome)
        self.backlog.put_back(slots[len(outcomes) :])
        if outcomes:
            seconds = sum(outcome.seconds for outcome in outcomes)
            self.spent += seconds
            self.pace = (seconds / len(outcomes) + (self.pace or seconds / len(outcomes))) / 2

    def _keep_home(self, slots: list[Slot], refusal: Refused) -> None:
        if self.timeout:
            raise OutfoldError(
                f"timeout needs a worker process, and the work cannot be sent to one ({refusal}). "
                "Make the model and the data picklable, or leave timeout out."
            )
        self.backlog.homebound += slots
        message = (
            f"Some fits ran in the calling process, one at a time, because they cannot be sent to "
            f"a worker ({refusal})."
        )
        for slot in slots:
            slot.task.job.roster.work.remarks["not-parallel"] = Finding("not-parallel", message)

    def _dismiss(self, lane: Lane) -> list[Slot]:
        """Give up a lane, and return the tasks of the batch that it was running."""
        running, *queued = self.lanes.pop(lane) or [_Batch([])]
        assert self.crew is not None
        self.crew.lost(lane)
        lane.close(at_once=True)
        self.backlog.put_back([slot for batch in queued for slot in batch.slots])
        return running.slots

    def _suspect(self, slots: list[Slot], death: Died) -> None:
        for slot in slots:
            # Only a task that ran alone can be blamed.
            slot.deaths = (slot.deaths or 0) + (len(slots) == 1) * death.count
            if slot.deaths < DEATHS_TO_NAME_A_FIT:
                self.backlog.suspects.append(slot)
            else:
                cause = f"it ended its worker {slot.deaths} times ({death.how})"
                error = WorkerDied(f"{cause}. It may crash, or need more memory than there is.")
                self.backlog.finish(slot, Outcome(None, error))

    def _enforce_timeout(self) -> None:
        if self.timeout is None:
            return
        for lane, batches in list(self.lanes.items()):
            if batches and (began := lane.began) is not None:
                limit = self.timeout * len(batches[0].slots[0].task.splits)
                if time.monotonic() - began > limit:
                    error = TimeoutError(f"it took longer than the timeout of {self.timeout:g} s.")
                    self.backlog.finish(self._dismiss(lane)[0], Outcome(None, error))
