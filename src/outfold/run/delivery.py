"""Hand results to sinks: without what is doubtful, and small ones joined into one."""

from itertools import pairwise

import numpy as np

from outfold.core.arrays import Array, RowSets
from outfold.core.engine import Block
from outfold.core.outputs import Outputs
from outfold.run.jobs import Task

# A sink costs about the same for one small split as for hundreds. Where results are joined
# depends only on their order and size, so sums keep one order however the tasks were run.
_BYTES_TO_JOIN = 2**18
_MOST_JOINED = 1000


class Courier:
    def __init__(self) -> None:
        self._tasks: list[Task] = []
        self._outputs: list[Outputs] = []
        self._bytes = 0

    def take(self, task: Task, outputs: Outputs, nbytes: int) -> None:
        if self._tasks and not _continues(self._tasks[-1], self._outputs[-1], task, outputs):
            self.flush()
        self._tasks.append(task)
        self._outputs.append(outputs)
        self._bytes += nbytes
        is_full = self._bytes >= _BYTES_TO_JOIN or len(self._tasks) >= _MOST_JOINED
        # The members of a larger family come in groups that depend on the workers and the store.
        if is_full or len(task.binding.positions) > 1:
            self.flush()

    def flush(self) -> None:
        tasks, outputs = self._tasks, self._outputs
        self._tasks, self._outputs, self._bytes = [], [], 0
        if not tasks:
            return
        job, splits = tasks[0].job, range(tasks[0].splits.start, tasks[-1].splits.stop)
        if len(tasks) == 1:
            tested = tasks[0].request.tested
        else:
            tested = RowSets.join(
                round.tested(own) for round, own, _ in job.schedule.pieces(splits)
            )
        job.sink.add(tasks[0].positions, splits, tested, Outputs.concatenate(outputs, axis=1))


def _continues(last: Task, had: Outputs, task: Task, has: Outputs) -> bool:
    return (
        task.job is last.job
        and task.binding is last.binding
        and task.first + task.request.splits.start == last.first + last.request.splits.stop
        and (has.predicted is None) == (had.predicted is None)
        and (has.squared_errors is None) == (had.squared_errors is None)
    )


def deliver_sound(task: Task, block: Block, doubtful: Array) -> None:
    tested, per_split = task.request.tested, task.request.round.cells_per_split
    # Between two changes of the pattern of doubt, the sound results form a rectangle.
    changes = np.flatnonzero((doubtful[:, 1:] != doubtful[:, :-1]).any(axis=0)) + 1
    for low, high in pairwise([0, *changes, doubtful.shape[1]]):
        if len(sound := np.flatnonzero(~doubtful[:, low])):
            cells = slice(low * per_split, high * per_split)
            rows = slice(tested.offsets[cells.start], tested.offsets[cells.stop])
            task.job.sink.add(
                task.positions[sound],
                task.splits[low:high],
                tested.between(cells.start, cells.stop),
                block.outputs.pick(sound, rows, cells),
            )
