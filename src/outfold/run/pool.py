"""Run tasks here, in threads or in workers, and give their outcomes back in order."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import joblib

from outfold.core.engine import Family, Request
from outfold.run.jobs import Task
from outfold.run.perform import Outcome, one_thread, perform
from outfold.run.settings import Settings

SECONDS_THAT_REPAY_WORKERS = 3.0


def execute(tasks: Iterable[Task], settings: Settings) -> Iterator[tuple[Task, Outcome]]:
    workers = joblib.effective_n_jobs(settings.n_jobs or -1)
    for placement, group in groupby(tasks, lambda task: task.binding.family.placement):
        batch = list(group)
        if placement == "local" or len(batch) == 1:
            yield from ((task, _perform(task, settings)) for task in batch)
        elif placement == "threads":
            with one_thread(), ThreadPoolExecutor(workers) as threads:
                outcomes = threads.map(lambda task: _perform(task, settings), batch)
                yield from zip(batch, outcomes, strict=True)
        else:
            yield from _here_then_in_workers(batch, settings, workers)


def _perform(task: Task, settings: Settings) -> Outcome:
    return perform(task.binding.family, task.request, settings.seed)


def _here_then_in_workers(
    tasks: list[Task], settings: Settings, workers: int
) -> Iterator[tuple[Task, Outcome]]:
    started = time.perf_counter()
    with one_thread():
        for done, task in enumerate(tasks, 1):
            yield task, _perform(task, settings)
            elapsed = time.perf_counter() - started
            remaining = elapsed / done * (len(tasks) - done)
            if workers > 1 and elapsed > 0.2 and remaining > SECONDS_THAT_REPAY_WORKERS:
                break
    if rest := tasks[done:]:
        call = joblib.delayed(_in_worker)
        calls = (call(task.binding.family, task.request, settings.seed) for task in rest)
        yield from zip(rest, joblib.Parallel(workers, return_as="generator")(calls), strict=True)


def _in_worker(family: Family, request: Request, seed: int) -> Outcome:
    with one_thread():
        return perform(family, request, seed)
