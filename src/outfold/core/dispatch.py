"""Hand each estimator to the first engine that takes it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.engine import Declined, Engine, Family, Request


@dataclass(frozen=True, eq=False)
class Binding:
    """A family, its engine, and the position of each member among all the estimators."""

    engine: Engine
    family: Family
    positions: Array


class Dispatch:
    """The families of some estimators. The last engine must take all, one to a family."""

    def __init__(self, engines: Sequence[Engine], estimators: Sequence[Any], data: Dataset) -> None:
        self.engines = engines
        self.estimators = estimators
        self.data = data
        self.declined: dict[str, str] = {}
        self._bindings: dict[int, list[Binding]] = {}
        self._fallbacks: dict[int, Binding] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_bindings": {}, "_fallbacks": {}}

    def divide(self, request: Request) -> Iterator[tuple[Binding, Request]]:
        """Split a request whose members are positions into one request per family."""
        waiting = np.zeros(len(self.estimators), dtype=bool)
        waiting[request.members] = True
        for index in range(0 if request.need.probes else len(self.engines) - 1):
            for binding in self._bindings_of(index):
                members = np.flatnonzero(waiting[binding.positions])
                if not len(members):
                    continue
                own = replace(request, members=members)
                if reason := binding.family.declines(own):
                    self.declined.setdefault(binding.engine.name, reason)
                else:
                    waiting[binding.positions] = False
                    yield binding, own
            if not waiting.any():
                return
        if request.need.probes:
            self.declined.setdefault("every shortcut", "the scorer needs the fitted model itself")
        for position in np.flatnonzero(waiting).tolist():
            yield self.fallback(position), replace(request, members=np.zeros(1, dtype=np.intp))

    def fallback(self, position: int) -> Binding:
        if position not in self._fallbacks:
            self._fallbacks[position] = self._bind(self.engines[-1], [position])
        return self._fallbacks[position]

    def _bindings_of(self, index: int) -> list[Binding]:
        if index not in self._bindings:
            engine = self.engines[index]
            by_key = defaultdict(list)
            for position, estimator in enumerate(self.estimators):
                key = engine.key(estimator, self.data)
                if isinstance(key, Declined):
                    self.declined.setdefault(engine.name, key.reason)
                elif key is not None:
                    by_key[key].append(position)
            self._bindings[index] = [self._bind(engine, group) for group in by_key.values()]
        return self._bindings[index]

    def _bind(self, engine: Engine, positions: list[int]) -> Binding:
        family = engine.family([self.estimators[position] for position in positions], self.data)
        return Binding(engine, family, np.array(positions))
