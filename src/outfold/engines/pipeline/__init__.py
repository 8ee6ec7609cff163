"""Pipelines: each distinct prefix is fitted once per split, and last steps keep their shortcuts."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from outfold.core.data import Dataset
from outfold.core.engine import Block, Declined, Engine, Family, Request
from outfold.core.fitting import is_pairwise
from outfold.core.steps import is_pipeline, steps_of
from outfold.core.stopping import needs_stopping_set
from outfold.engines.pipeline.last_steps import Answers
from outfold.engines.pipeline.stage import Stage
from outfold.engines.signature import signature


class Pipelines(Family):
    """Pipelines that begin with the same step."""

    placement = "workers"

    def __init__(self, estimators: Sequence[Any], data: Dataset, engines: Sequence[Engine]) -> None:
        super().__init__(estimators, data)
        self.engines = engines

    @cached_property
    def steps(self) -> list[list[Any]]:
        return [steps_of(estimator) for estimator in self.estimators]

    @cached_property
    def prefixes(self) -> list[list[Hashable]]:
        return [[signature(step) for step in steps[:-1]] for steps in self.steps]

    @cached_property
    def engines_of_last_steps(self) -> list[Engine]:
        """The shortcuts made for some last step. Whether they take it depends on its input."""
        kinds = {type(steps[-1]): steps[-1] for steps in self.steps}.values()
        return [
            engine
            for engine in self.engines[:-1]
            if any(engine.key(last, self.data) is not None for last in kinds)
        ]

    @property
    def is_divisible(self) -> bool:  # type: ignore[override]
        """Only if no bit of a member's answer depends on which others are asked with it."""
        return all(engine.name == "ensembles" for engine in self.engines_of_last_steps)

    def declines(self, request: Request) -> str | None:
        return "no two candidates begin with the same step" if len(request.members) == 1 else None

    def predict(self, request: Request) -> Block:
        (split,), members = request.splits, request.members.tolist()
        start = Stage.of(self.data, request.round.train(split), request.tested)
        answers = Answers(request, self.data, [*self.engines_of_last_steps, self.engines[-1]])
        for stage, ending in self._walk(start, members, 0):
            answers.add(stage, {member: self.steps[member][-1] for member in ending})
        return answers.block()

    def _walk(
        self, stage: Stage, members: list[int], depth: int
    ) -> Iterator[tuple[Stage, list[int]]]:
        """Each stage at which some members have only their last step left, and those members."""
        branches = defaultdict(list)
        for member in members:
            prefix = self.prefixes[member]
            branches[prefix[depth] if depth < len(prefix) else None].append(member)
        if ending := branches.pop(None, None):
            yield stage, ending
        for left, branch in zip(np.arange(len(branches))[::-1], branches.values(), strict=True):
            # The members behind a failing step get no answer, so the runner refits and names them.
            with suppress(Exception):
                own = stage.copy() if left else stage
                yield from self._walk(own.after(self.steps[branch[0]][depth]), branch, depth + 1)


class PipelineEngine(Engine):
    """``last_step_engines`` ends with the engine that takes every estimator."""

    name = "pipeline"

    def __init__(self, last_step_engines: Sequence[Engine]) -> None:
        self.last_step_engines = last_step_engines

    def key(self, estimator: Any, data: Dataset) -> Hashable | Declined | None:
        if not is_pipeline(estimator):
            return None
        *earlier, last = steps_of(estimator)
        if last is estimator:
            return Declined("it is not a chain of transformers and samplers before a model")
        if is_pairwise(estimator, data):
            return Declined("X is a precomputed kernel or distance")
        if needs_stopping_set(last, data, data.n):
            return Declined("its last step stops early on rows that the others must not fit")
        return signature(earlier[0]) if earlier else "no earlier step"

    def family(self, estimators: Sequence[Any], data: Dataset) -> Family:
        return Pipelines(estimators, data, self.last_step_engines)
