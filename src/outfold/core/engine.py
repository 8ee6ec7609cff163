"""The engine protocol: how splits become predictions."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from outfold.core.arrays import Array, RowSets
from outfold.core.data import Dataset
from outfold.core.findings import Finding
from outfold.core.outputs import Need, Outputs
from outfold.core.rounds import Round


@dataclass(frozen=True)
class Declined:
    """Why an engine leaves an estimator of its own kind to another."""

    reason: str


@dataclass(frozen=True, eq=False)
class Request:
    """Some members of a family, on consecutive splits of one round."""

    round: Round
    splits: range
    members: Array
    need: Need

    @cached_property
    def tested(self) -> RowSets:
        return self.round.tested(self.splits)


@dataclass(frozen=True, eq=False)
class Block:
    """An engine's answer, in the order of the request's members and tested rows.

    ``doubtful`` is a (members, splits) mask of results to be refitted. ``fits`` counts real
    calls of a final estimator's ``fit``. ``via`` names an engine that this one leaned on, and
    ``declined`` gives the (engine, reason) of those that it asked in vain.
    """

    outputs: Outputs
    doubtful: Array | None = None
    fits: int = 0
    findings: tuple[Finding, ...] = ()
    via: str = ""
    declined: tuple[tuple[str, str], ...] = ()


class Family(ABC):
    """Estimators that share work on one data set.

    Making one must cost next to nothing: shared state is built on first use, and stays bounded
    however many rounds are asked for. ``placement`` says where ``predict`` runs:

    "local": in the calling process, one request at a time, with all BLAS threads.
    "threads": in several threads at once, with one BLAS thread each.
    "workers": in worker processes, each of which makes the family again.
    """

    placement: Literal["local", "threads", "workers"] = "local"
    # Whether its time grows with its members, so that idle workers may share them out.
    is_divisible = False
    # Whether it is too slow to be asked twice, although it is "local".
    is_dear = False

    def __init__(self, estimators: Sequence[Any], data: Dataset) -> None:
        self.estimators = estimators
        self.data = data

    def declines(self, request: Request) -> str | None:
        """Why this request is better left to the next engine: its form, or its cost."""
        return None

    def step(self, request: Request) -> int:
        """How many splits one call of ``predict`` should get. It bounds the memory used."""
        return 1

    @abstractmethod
    def predict(self, request: Request) -> Block:
        """Answer a request. If this raises, the whole request is refitted."""


class Engine(ABC):
    name: str

    @abstractmethod
    def key(self, estimator: Any, data: Dataset) -> Hashable | Declined | None:
        """A key equal for estimators that can share work; None for another kind of estimator."""

    @abstractmethod
    def family(self, estimators: Sequence[Any], data: Dataset) -> Family: ...


def is_exactly(estimator: Any, module: str, *names: str) -> bool:
    """Whether its class is one of those named, and no subclass. The module is not imported."""
    kind = type(estimator)
    return kind.__name__ in names and kind is getattr(sys.modules.get(module), kind.__name__, None)
