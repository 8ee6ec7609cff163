"""The surroundings of a fit, made the same in every thread and process."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np
import sklearn

from outfold.core.fitting import prechecked
from outfold.run.threads import process_limit, thread_limit


class _ThisThread(threading.local):
    # The warnings of the fit that this thread is in, or None outside a fit.
    heard: list[tuple[type[Warning], str]] | None = None


this_thread = _ThisThread()


def inside_a_fit() -> bool:
    return this_thread.heard is not None


@dataclass(frozen=True, eq=False)
class Conditions:
    """``threads=None`` leaves the libraries alone. ``inner_backend`` serves a model's n_jobs."""

    seed: int
    threads: int | None = None
    inner_backend: str | None = None
    filters: list[Any] = field(default_factory=lambda: list(warnings.filters))
    config: dict[str, Any] = field(default_factory=sklearn.get_config)
    float_errors: Any = field(default_factory=lambda: {**np.geterr(), "call": np.geterrcall()})

    @contextmanager
    def in_process(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(_WARNINGS.held(_warnings_gathered, self.filters))
            if self.threads:
                stack.enter_context(_LIMITS.held(process_limit, self.threads))
            yield

    @contextmanager
    def in_thread(self) -> Iterator[None]:
        with sklearn.config_context(**self.config), prechecked(), ExitStack() as stack:
            _hear_xgboost()
            stack.enter_context(np.errstate(**self.float_errors))
            if self.threads:
                stack.enter_context(thread_limit(self.threads))
            if self.inner_backend:
                stack.enter_context(joblib.parallel_config(self.inner_backend))
            yield


def _hear_xgboost() -> None:
    """It turns its log into warnings only in the thread that imported it."""
    library = getattr(sys.modules.get("xgboost.core"), "_LIB", None)
    if library is not None and hasattr(library, "callback"):
        library.XGBRegisterLogCallback(library.callback)


class _ProcessWide:
    """A change that the first thread to need it makes, and the last one undoes."""

    def __init__(self) -> None:
        self._lock, self._holders, self._undo = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(
        self, change: Callable[[Any], AbstractContextManager[None]], to: Any
    ) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._undo.enter_context(change(to))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()


_WARNINGS, _LIMITS = _ProcessWide(), _ProcessWide()


@contextmanager
def _warnings_gathered(filters: list[Any]) -> Iterator[None]:
    """Each warning that the filters let through goes to its thread's fit, or is shown once."""
    show, shown = warnings.showwarning, set()

    def gather(message: Warning | str, category: type[Warning], *place: Any) -> None:
        warning = (category, str(message))
        if this_thread.heard is not None:
            this_thread.heard.append(warning)
        elif warning not in shown:
            shown.add(warning)
            show(message, category, *place)

    with warnings.catch_warnings():
        # Python shows a warning once per place, but here every fit that gives it is counted.
        always: list[Any] = [
            rule if rule[0] in ("ignore", "error") else ("always", *rule[1:]) for rule in filters
        ]
        warnings.filters = always
        warnings.simplefilter("always", append=True)
        warnings.showwarning = gather  # type: ignore[assignment]
        yield
