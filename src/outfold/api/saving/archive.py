"""The file: a ZIP archive of one JSON document and NumPy arrays. See docs/saved-results.md."""

import io
import json
import zlib
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from outfold.api.saving.codec import Decoder, Encoder
from outfold.api.saving.vocabulary import TAGS
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError
from outfold.core.files import draft_of, writing
from outfold.core.result import Result
from outfold.core.version import __version__

FORMAT, VERSION = "outfold-result", 1
_DOCUMENT = "outfold.json"
# What the standard library and the decoder raise on bytes that are not what they should be.
_DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError),
)


def write_archive(result: Result, path: Path) -> Path:
    if not isinstance(result, Result) or type(result) not in TAGS:
        raise OutfoldError(
            f"save takes a result of Outfold, not a {type(result).__name__}. "
            "Call it as save(result, path)."
        )
    with writing(path):
        target = path.resolve()
        if target.exists() and not _holds_result(target):
            raise OutfoldError(
                f"{str(path)!r} exists and is no saved result, so it is left alone. "
                "Move it away, or choose another name."
            )
    encoder = Encoder()
    header = {"format": FORMAT, "version": VERSION, "outfold": __version__}
    document = header | {"result": encoder.encode(result), "objects": encoder.objects}
    with draft_of(target) as draft, ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_DOCUMENT, json.dumps(document, allow_nan=False))
        for index, array in enumerate(encoder.arrays):
            # Floats hardly shrink, and trying would take most of the time.
            archive.compresslevel = 0 if array.dtype.kind == "f" else 1
            with archive.open(f"arrays/{index}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return path


def _holds_result(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with ZipFile(path) as archive:
            return bool(json.loads(archive.read(_DOCUMENT))["format"] == FORMAT)
    except _DAMAGE:
        return False


def read_archive(path: Path) -> Result:
    try:
        file = path.open("rb")
    except OSError as error:
        raise OutfoldError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
    try:
        with file, ZipFile(file) as archive:
            return _read(archive, path)
    except OutfoldError:
        raise
    except _DAMAGE as error:
        raise OutfoldError(
            f"{str(path)!r} is damaged, or is no result saved by Outfold ({error}). "
            "Restore it from a copy, or compute the result again."
        ) from error


def _read(archive: ZipFile, path: Path) -> Result:
    document: dict[str, Any] = json.loads(archive.read(_DOCUMENT))
    if document["format"] != FORMAT:
        raise ValueError(f"its format is {document['format']!r}")
    if document["version"] > VERSION:
        raise OutfoldError(
            f"{str(path)!r} was saved by Outfold {document['outfold']!r} in format "
            f"{document['version']}, and Outfold {__version__} reads up to format {VERSION}. "
            "Upgrade Outfold to load it."
        )

    def read_array(index: int) -> Array:
        # Read whole, so that the checksum has passed before the array's header is believed.
        content = io.BytesIO(archive.read(f"arrays/{index}.npy"))
        return np.lib.format.read_array(content, allow_pickle=False)

    result = Decoder(document["objects"], read_array).decode(document["result"])
    if not isinstance(result, Result):
        raise ValueError("it holds no result")
    return result
