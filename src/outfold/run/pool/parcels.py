"""Pack what tasks refer to, so that each thing is pickled once and unpacked once per worker."""

import itertools
import sys
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pickle import PickleBuffer, PicklingError, loads
from typing import Any, Protocol

import cloudpickle
import xxhash

from outfold.core.data import Dataset
from outfold.core.dispatch import Binding
from outfold.core.engine import Engine, Family, Request
from outfold.run.conditions import Conditions
from outfold.run.jobs import Task
from outfold.run.perform import Outcome, perform_batch
from outfold.run.pool.lanes import Refused
from outfold.run.usercode import plain_user_modules

# Anything larger is put where workers can fetch it, and not into each message.
_BYTES_IN_A_MESSAGE = 2**15

_tokens = itertools.count(1)
_pickling = threading.RLock()


class Deposit(Protocol):
    def frames(self) -> Sequence[Any]:
        """In a worker, the buffers that were deposited."""


@dataclass(frozen=True)
class Parcel:
    """A pickle, and its large buffers. Candidates that hold one large array share its deposit."""

    pickle: bytes | Deposit
    buffers: Deposit | None

    def open(self) -> Any:
        pickle = self.pickle if isinstance(self.pickle, bytes) else self.pickle.frames()[0]
        return loads(pickle, buffers=self.buffers.frames() if self.buffers else None)


@dataclass(frozen=True)
class Order:
    """A batch as it travels. A line is the tokens of data, family, round and need, then the
    splits and members. ``parcels`` has those of the tokens that the worker may not know."""

    conditions: int
    lines: list[tuple[Any, ...]]
    parcels: dict[int, Parcel]
    expired: Sequence[int] = ()


@dataclass
class _UnboundFamily:
    engine: Engine
    estimators: Sequence[Any]
    # A family need not be safe for threads, and a Dask worker may have several.
    by_thread: dict[int, Family] = field(default_factory=dict)

    def bound_to(self, data: Dataset) -> Family:
        if (thread := threading.get_ident()) not in self.by_thread:
            self.by_thread[thread] = self.engine.family(self.estimators, data)
        return self.by_thread[thread]


class Packer:
    """The parcels of one run. Each lasts as long as the thing in it."""

    def __init__(
        self, deposit: Callable[[list[memoryview]], Deposit], discard: Callable[[Any], None]
    ) -> None:
        self._deposit, self._discard = deposit, discard
        self._tokens: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        self._parcels: dict[int, Parcel | Refused] = {}
        self._deposits: dict[bytes, Deposit] = {}

    def order(self, tasks: Sequence[Task], conditions: Conditions) -> Order:
        parcels: dict[int, Parcel] = {}

        def token(thing: Any) -> int:
            number = self._tokens.get(thing) or self._pack(thing)
            if isinstance(parcel := self._parcels[number], Refused):
                raise Refused(*parcel.args)
            parcels[number] = parcel
            return number

        lines = []
        for task in tasks:
            request = task.request
            things = (task.binding.family.data, task.binding, request.round, request.need)
            lines.append((*map(token, things), request.splits, request.members))
        return Order(token(conditions), lines, parcels)

    def expired(self) -> list[int]:
        """Discard the parcels whose things are gone, once they are a good part of the whole."""
        if 4 * len(self._tokens) > 3 * len(self._parcels):
            return []
        gone = list(self._parcels.keys() - set(self._tokens.values()))
        for token in gone:
            del self._parcels[token]
        used = {id(part) for parcel in self._parcels.values() for part in vars(parcel).values()}
        for digest in [key for key, deposit in self._deposits.items() if id(deposit) not in used]:
            self._discard(self._deposits.pop(digest))
        return gone

    def _pack(self, thing: Any) -> int:
        number = self._tokens[thing] = next(_tokens)
        try:
            pickle, *buffers = _frames(_essence(thing))
            self._parcels[number] = Parcel(
                bytes(pickle) if len(pickle) <= _BYTES_IN_A_MESSAGE else self._shared([pickle]),
                self._shared(buffers) if buffers else None,
            )
        except Exception as error:
            self._parcels[number] = Refused.after(error)
        return number

    def _shared(self, frames: list[memoryview]) -> Deposit:
        digest = b"".join(map(xxhash.xxh3_128_digest, frames))
        if digest not in self._deposits:
            self._deposits[digest] = self._deposit(frames)
        return self._deposits[digest]


def _essence(thing: Any) -> Any:
    if isinstance(thing, Binding):
        return _UnboundFamily(thing.engine, thing.family.estimators)
    # A new data set has none of the cached copies of the old.
    return replace(thing) if isinstance(thing, Dataset) else thing


def _frames(value: Any) -> list[memoryview]:
    try:
        with _user_code_by_value():
            return _pickled(value)
    except (PicklingError, TypeError, AttributeError, RuntimeError):
        return _pickled(value)


def _pickled(value: Any) -> list[memoryview]:
    apart: list[memoryview] = []

    def stays(buffer: PickleBuffer) -> bool:
        if not (is_small := buffer.raw().nbytes <= _BYTES_IN_A_MESSAGE):
            apart.append(buffer.raw())
        return is_small

    with _pickling:
        return [memoryview(cloudpickle.dumps(value, protocol=5, buffer_callback=stays)), *apart]


@contextmanager
def _user_code_by_value() -> Iterator[None]:
    """A worker's own import would miss a reload, or a global that was set since."""
    with _pickling:
        already = cloudpickle.list_registry_pickle_by_value()
        modules = {
            module.__name__: module
            for module in plain_user_modules()
            if module.__name__ not in already and module.__name__ in sys.modules
        }
        try:
            for module in modules.values():
                cloudpickle.register_pickle_by_value(module)
            yield
        finally:
            for name in modules.keys() & cloudpickle.list_registry_pickle_by_value():
                cloudpickle.unregister_pickle_by_value(modules[name])


@dataclass
class Shelf:
    """What a worker has unpacked. Families stay bound here from stage to stage."""

    things: dict[int, Any] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def fill(self, order: Order, began: Callable[[], None] = lambda: None) -> bytes:
        """Run an order, and return the pickled report."""
        try:
            with self.lock:
                conditions, calls = self._unpack(order)
        except Exception as error:
            return cloudpickle.dumps(Refused.after(error))
        with conditions.in_process():
            began()
            outcomes = perform_batch(calls, conditions, [])
        if (error_met := outcomes[-1].error) is not None:
            outcomes[-1].error = _portable(error_met)
        return cloudpickle.dumps(outcomes)

    def _unpack(self, order: Order) -> tuple[Conditions, list[tuple[Family, Request]]]:
        things, calls = self.things, []
        for token in order.expired:
            things.pop(token, None)
        for token, parcel in order.parcels.items():
            if token not in things:
                things[token] = parcel.open()
        for data, family, round, need, splits, members in order.lines:
            request = Request(things[round], splits, members, things[need])
            calls.append((things[family].bound_to(things[data]), request))
        return things[order.conditions], calls


def read_report(pickle: bytes) -> list[Outcome] | Refused | None:
    try:
        return loads(pickle)
    except Exception as error:
        return Refused.after(error)


def _portable(error: BaseException) -> BaseException:
    """The error with its traceback as a note, or a stand-in if it does not survive pickling."""
    trace = "".join(traceback.format_exception(error))
    try:
        twin = loads(cloudpickle.dumps(error))
    except Exception:
        twin = None
    if twin is None or str(twin) != str(error):
        twin = type(type(error).__name__, (Exception,), {})(str(error))
    twin.add_note(f"In the worker:\n{trace}")
    return twin
