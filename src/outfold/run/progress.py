"""One progress bar over all the stages of a run. Rich is imported only when it appears."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

_SECONDS_UNSEEN = 1.0
_SECONDS_PER_FRAME = 0.2


class Progress:
    """Counts pairs of candidate and training set. A thread draws, so a long fit cannot stall it."""

    def __init__(self, setting: str | bool) -> None:
        self.done, self.total = 0, 0
        self._started, self._finished = monotonic(), threading.Event()
        self._painter: threading.Thread | None = None
        if setting == "auto" and not (_in_notebook() or _is_terminal()):
            return
        if setting:
            delay = _SECONDS_UNSEEN if setting == "auto" else 0
            self._painter = threading.Thread(target=self._paint, args=(delay,), daemon=True)
            self._painter.start()

    def expect(self, pairs: int) -> None:
        """Set how much is known to be still to come."""
        self.total = self.done + pairs

    def close(self) -> None:
        self._finished.set()
        if self._painter is not None:
            self._painter.join()

    def _paint(self, delay: float) -> None:
        if delay and self._finished.wait(delay):
            return
        bar = _make_bar()
        line = bar.add_task("Fitting", total=None, completed=self.done)
        bar.tasks[0].start_time = self._started
        with (_in_cell if _in_notebook() else _on_stderr)(bar) as draw:
            is_last = False
            while not is_last:
                is_last = self._finished.is_set()
                # Rich would stop its clocks for good at the end of the first stage.
                bar.tasks[0].finished_time = None
                bar.update(line, completed=self.done, total=self.total or None)
                draw()
                self._finished.wait(_SECONDS_PER_FRAME)


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _make_bar() -> Any:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    return progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        "gone,",
        progress.TimeRemainingColumn(),
        "left",
        console=console,
        auto_refresh=False,
        transient=console.is_terminal,
        redirect_stdout=False,
        speed_estimate_period=300,
        get_time=monotonic,
    )


@contextmanager
def _on_stderr(bar: Any) -> Iterator[Callable[[], None]]:
    with bar:
        yield bar.refresh


@contextmanager
def _in_cell(bar: Any) -> Iterator[Callable[[], None]]:
    """Rich's own live display would need ipywidgets here."""
    from IPython.display import display

    handle = display(bar.make_tasks_table(bar.tasks), display_id=True)
    yield lambda: handle.update(bar.make_tasks_table(bar.tasks))
    handle.update({"text/plain": ""}, raw=True)
