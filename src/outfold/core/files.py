"""Write a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from outfold.core.errors import OutfoldError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn what the operating system refuses into an error that names the remedy."""
    try:
        yield
    except OSError as error:
        raise OutfoldError(
            f"Cannot write {str(path)!r}: {error.strerror or error}. "
            "Choose a folder that you may write to and that has room."
        ) from error


def sync(path: Path) -> None:
    """Wait for the disk. Some file systems report only now that they are full."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A file to fill, which takes the place of ``path`` only if the block succeeds."""
    draft = path.parent / f".outfold-{os.urandom(8).hex()}.part"
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            sync(draft)
            draft.replace(path)
        finally:
            with suppress(OSError):
                draft.unlink()
