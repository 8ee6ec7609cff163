"""Where finished fits go: the user's folder, a temporary one, or a checkpoint."""

import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import xxhash

_SECONDS_BEFORE_A_CHECKPOINT = 2.0
_DAYS_TO_KEEP_A_CHECKPOINT = 30
_BYTES_IN_MEMORY = 2**25


class Place(os.PathLike[str]):
    """A folder that the user named. Each fit is written at once, and a failure is an error."""

    is_optional = False
    most_bytes = float("inf")

    def __init__(self, path: Path) -> None:
        self.path = path

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    def __reduce__(self) -> Any:
        return Path, (str(self.path),)

    def is_due(self, waiting_bytes: int) -> bool:
        """Whether the fits that wait in memory should be written now."""
        return True

    def create(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)


class FinishedFits(Place):
    """The fits of a run without a store. The folder lasts as long as this object."""

    is_optional = True
    most_bytes = 2**30

    def __init__(self) -> None:
        super().__init__(Path(tempfile.gettempdir(), f"outfold-fits-{os.urandom(8).hex()}"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def is_due(self, waiting_bytes: int) -> bool:
        return waiting_bytes > _BYTES_IN_MEMORY

    def create(self) -> None:
        self.path.mkdir(mode=0o700, exist_ok=True)


class Checkpoint(Place):
    """A folder that is written only once the run has turned out long."""

    is_optional = True
    most_bytes = 2**33

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._due = time.monotonic() + _SECONDS_BEFORE_A_CHECKPOINT

    def is_due(self, waiting_bytes: int) -> bool:
        return time.monotonic() > self._due or waiting_bytes > _BYTES_IN_MEMORY

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    @property
    def holds_fits(self) -> bool:
        return os.path.isdir(self.path)


def cache_folder() -> Path:
    if chosen := os.environ.get("OUTFOLD_CACHE"):
        return Path(chosen)
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(base or os.path.expanduser("~/.cache"), "outfold")


@contextmanager
def checkpoint(name: str) -> Iterator[Checkpoint]:
    """A ``store`` for the command ``name``, cleared on success. It never makes a run fail."""
    folder = cache_folder().absolute() / "checkpoints"
    place = Checkpoint(folder / xxhash.xxh3_64_hexdigest(ascii(name).encode()))
    yield place
    shutil.rmtree(place.path, ignore_errors=True)
    oldest = time.time() - _DAYS_TO_KEEP_A_CHECKPOINT * 86_400
    with suppress(OSError):
        for abandoned in folder.glob("[0-9a-f]" * 16):
            if all(path.stat().st_mtime < oldest for path in abandoned.rglob("*")):
                shutil.rmtree(abandoned)
