"""The life of a worker process. It imports little until it is safe from signals."""

import ctypes
import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue

# Libraries read these as they load, so they also hold for one that a fit loads later.
ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "BLIS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
        "NUMEXPR_NUM_THREADS",
        "POLARS_MAX_THREADS",
    ),
    "1",
)
READY, BEGAN = b"ready", b"began"
_SECONDS_IDLE = 300
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Welcome:
    """Starts a run: a worker that is used again takes on the caller's present surroundings."""

    is_timed: bool
    folder: str = field(default_factory=os.getcwd)
    path: list[str] = field(default_factory=lambda: list(sys.path))
    environment: dict[str, str] = field(default_factory=lambda: os.environ | ONE_THREAD)

    def adopt(self) -> None:
        os.chdir(self.folder)
        sys.path[:] = self.path
        os.environ.clear()
        os.environ.update(self.environment)


def serve(connection: Connection, dies_with_thread: bool) -> None:
    messages: SimpleQueue[bytes] = SimpleQueue()
    _tie_to_caller(dies_with_thread)
    threading.Thread(target=_listen, args=(connection, messages), daemon=True).start()
    # Collections during the imports would find nothing, and cost a tenth of the start.
    gc.disable()
    from outfold.run.pool.parcels import Shelf

    gc.freeze()
    gc.enable()
    connection.send_bytes(READY)
    shelf, welcome = Shelf(), None

    def began() -> None:
        if welcome and welcome.is_timed:
            connection.send_bytes(BEGAN)

    while True:
        try:
            message = pickle.loads(messages.get(timeout=None if welcome else _SECONDS_IDLE))
        except Empty:
            return
        if message is None or isinstance(message, Welcome):
            shelf, welcome = Shelf(), message
            gc.collect() if message is None else message.adopt()
        else:
            connection.send_bytes(shelf.fill(message, began))


def _tie_to_caller(dies_with_thread: bool) -> None:
    """Only the caller answers Ctrl-C, and no worker outlives it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The caller ends its daemons on exit. In here the flag would only forbid a fit to fork.
    multiprocessing.current_process().daemon = False
    if dies_with_thread and sys.platform == "linux":
        # Unlike the listening thread, this works while compiled code holds the interpreter.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


def _listen(connection: Connection, messages: SimpleQueue[bytes]) -> None:
    try:
        while True:
            messages.put(connection.recv_bytes())
    except (EOFError, OSError):
        os._exit(0)
