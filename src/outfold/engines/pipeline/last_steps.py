"""Answer for the last steps of pipelines: by another engine where one can, else by a fit."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.dispatch import Binding, Dispatch
from outfold.core.engine import Block, Engine, Request
from outfold.core.findings import Finding
from outfold.core.outputs import Outputs
from outfold.engines.pipeline.stage import Stage


class Answers:
    """The block of one split, filled in stage by stage. What stays unanswered is doubtful."""

    def __init__(self, request: Request, data: Dataset, engines: Sequence[Engine]) -> None:
        self.members, self.engines = request.members.tolist(), engines
        self.need = replace(request.need, squares_suffice=False)
        self.slots = {member: slot for slot, member in enumerate(self.members)}
        shape = (len(self.members), len(request.tested.rows))
        classes = 0 if data.classes is None else len(data.classes)
        predicted = np.zeros((*shape, *data.truth.shape[1:]), data.truth.dtype)
        self.outputs = Outputs(
            predicted if self.need.predicted else None,
            np.zeros((*shape, classes)) if self.need.scores else None,
        )
        self.unanswered = np.ones(len(self.members), dtype=bool)
        self.fits = 0
        self.served: Counter[str] = Counter()
        self.findings: list[Finding] = []
        self.declined: dict[str, str] = {}

    def add(self, stage: Stage, last_steps: Mapping[int, Any]) -> None:
        """Answer for the members whose last step is fitted at this stage."""
        slots = np.array([self.slots[member] for member in last_steps])
        estimators = list(last_steps.values())
        if len(self.engines) > 1 and len(estimators) > 1:
            with suppress(Exception):
                self._take_shortcuts(stage, estimators, slots)
        for index in np.flatnonzero(self.unanswered[slots]):
            with suppress(Exception):
                self._keep(slots[[index]], stage.copy().refit(estimators[index], self.need))
                self.fits += 1

    def _take_shortcuts(self, stage: Stage, estimators: list[Any], slots: Array) -> None:
        if (split := stage.as_split()) is None:
            return
        data, round = split
        whole = Request(round, range(1), np.arange(len(estimators)), self.need)
        dispatch = Dispatch(self.engines, estimators, data)
        for binding, request in dispatch.divide(whole):
            if binding.engine is not self.engines[-1]:
                self._ask(binding, request, slots[binding.positions[request.members]])
        self.declined |= dispatch.declined

    def _ask(self, binding: Binding, request: Request, slots: Array) -> None:
        block = binding.family.predict(request)
        sound = np.ones(len(slots), bool) if block.doubtful is None else ~block.doubtful[:, 0]
        self._keep(slots[sound], block.outputs.pick(sound))
        self.fits += block.fits
        self.served[binding.engine.name] += int(sound.sum())
        self.findings += block.findings if sound.any() else ()

    def _keep(self, slots: Array, outputs: Outputs) -> None:
        for name in ("predicted", "scores"):
            if (kept := getattr(self.outputs, name)) is not None:
                kept[slots] = getattr(outputs, name)
        self.unanswered[slots] = False

    def block(self) -> Block:
        via = next((name for name, count in self.served.most_common() if count), "")
        findings, declined = tuple(self.findings), tuple(self.declined.items())
        return Block(self.outputs, self.unanswered[:, None], self.fits, findings, via, declined)
