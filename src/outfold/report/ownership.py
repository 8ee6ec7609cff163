"""Replace a file only if Outfold wrote it and nobody has changed it since.

A CSV file has no place for a signature, so each folder keeps a list of digests instead.
"""

import hashlib
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

from outfold.core.errors import OutfoldError
from outfold.core.files import draft_of, sync, writing

REGISTER = ".outfold-written"


def _entry(file: Path) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest().encode()


def is_ours(path: Path) -> bool:
    register = path.parent / REGISTER
    if path.is_symlink() or not (path.is_file() and register.is_file()):
        return False
    return _entry(path) in register.read_bytes().split()


def _refuse_foreign(path: Path) -> None:
    if (path.exists() or path.is_symlink()) and not is_ours(path):
        raise OutfoldError(
            f"{str(path)!r} exists, and Outfold did not write it or it was changed since. "
            "Move it away, or write somewhere else."
        )


def check_file(path: str | PathLike[str]) -> None:
    """Raise now what writing ``path`` would raise later. Nothing is left behind."""
    path = Path(path).expanduser()
    with writing(path):
        _refuse_foreign(path)
        nearest = next(folder for folder in path.absolute().parents if folder.exists())
        tempfile.NamedTemporaryFile(dir=nearest).close()
        if (register := path.parent / REGISTER).exists():
            register.open("ab").close()


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write the files. None is replaced until all are complete."""
    with ExitStack() as drafts:
        for path, content in contents.items():
            draft = drafts.enter_context(draft_of(path))
            _refuse_foreign(path)
            draft.write_bytes(content)
            sync(draft)
            # Listed before it appears, so that no crash leaves a file of ours looking foreign.
            with (path.parent / REGISTER).open("ab") as register:
                register.write(_entry(draft) + b"\n")
