"""``save`` and ``load``: keep a result in a file that holds no code."""

from os import PathLike
from pathlib import Path
from typing import Any

from outfold.core.result import Result

__all__ = ["load", "save"]


def save(result: Result, path: str | PathLike[str]) -> Path:
    """Write a result, without its models and features, and return the path.

    An earlier saved result is replaced once the new one is complete. Any other file is refused.
    """
    from outfold.api.saving.archive import write_archive

    return write_archive(result, Path(path).expanduser())


def load(path: str | PathLike[str]) -> Any:
    """Read a result that ``save`` wrote. It does all that needs no further fit."""
    from outfold.api.saving.archive import read_archive

    return read_archive(Path(path).expanduser())
