"""The bytes of a store: append-only files of checksummed records. See docs/long-runs.md."""

import json
import math
import mmap
import os
import struct
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import xxhash

from outfold.core.engine import Block
from outfold.core.findings import Finding
from outfold.core.outputs import Outputs
from outfold.run.perform import Outcome

VERSION = 1
_MARK = b"OUTFOLD%d" % VERSION
# The mark, the checksum of the rest of the head and the keys; then kind, keys, bytes, checksum.
_LEAD, _HEAD = struct.Struct("<8sQ"), struct.Struct("<cIQQ")
_FITS, _ALIASES = b"F", b"A"
_KEY = 16
_SECONDS_BETWEEN_SCANS = 1.0


class Record(NamedTuple):
    """Where a body lies."""

    path: Path
    start: int
    size: int
    checksum: int

    def read(self) -> bytearray | None:
        body = bytearray(self.size)
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(self.start)
            file.readinto(body)
        return body if xxhash.xxh3_64_intdigest(body) == self.checksum else None


class Folder:
    """The records of one data set. Each writer has a file of its own, so none needs a lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.aliases: dict[bytes, bytes] = {}
        self._index: dict[bytes, tuple[Record, int]] = {}
        self._scanned: dict[str, int] = {}
        self._name = f"{time.time_ns():020d}-{os.urandom(4).hex()}.fits"
        self._file: BinaryIO | None = None
        self._scan()

    def find(self, key: bytes) -> tuple[Record, int] | None:
        """The newest record with this key, and the key's position in it."""
        if key not in self._index and time.monotonic() > self._next_scan:
            self._scan()
        return self._index.get(key)

    def add(self, keys: Sequence[bytes], outcome: Outcome, engine: str) -> int:
        return self._append(_FITS, keys, encode(outcome, engine))

    def add_aliases(self, aliases: dict[bytes, bytes]) -> None:
        if aliases:
            self._append(_ALIASES, list(aliases), b"".join(aliases.values()))

    def close(self) -> None:
        if self._file is not None:
            with suppress(OSError):
                self._file.close()

    def _append(self, kind: bytes, keys: Sequence[bytes], body: bytes) -> int:
        if self._file is None:
            self.path.mkdir(parents=True, exist_ok=True)
            self._file = (self.path / self._name).open("ab")
        checksum = xxhash.xxh3_64_intdigest(body)
        head = _HEAD.pack(kind, len(keys), len(body), checksum) + b"".join(keys)
        self._file.writelines([_LEAD.pack(_MARK, xxhash.xxh3_64_intdigest(head)), head, body])
        self._file.flush()
        return len(head) + len(body)

    def _scan(self) -> None:
        """Take in what other writers have added."""
        started = time.monotonic()
        for path in sorted(self.path.glob("*.fits")):
            with suppress(OSError, ValueError):
                start = self._scanned.get(path.name, 0)
                if path.name != self._name and path.stat().st_size > start:
                    self._scan_file(path, start)
        now = time.monotonic()
        self._next_scan = now + max(_SECONDS_BETWEEN_SCANS, 100 * (now - started))

    def _scan_file(self, path: Path, start: int) -> None:
        for kind, keys, record in _records(path, start):
            self._scanned[path.name] = record.start + record.size
            if kind == _FITS:
                self._index.update((key, (record, position)) for position, key in enumerate(keys))
            elif body := record.read():
                self.aliases.update(zip(keys, _cut(bytes(body)), strict=True))


def _cut(keys: bytes) -> list[bytes]:
    return [keys[start : start + _KEY] for start in range(0, len(keys), _KEY)]


def _records(path: Path, start: int) -> Iterator[tuple[bytes, list[bytes], Record]]:
    """The whole records of a file. After damage, reading goes on at the next mark."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as view:
        while 0 <= (start := view.find(_MARK, start)) <= len(view) - _LEAD.size - _HEAD.size:
            head = start + _LEAD.size
            kind, count, size, checksum = _HEAD.unpack_from(view, head)
            body = head + _HEAD.size + count * _KEY
            expected = _LEAD.unpack_from(view, start)[1]
            if body + size <= len(view) and xxhash.xxh3_64_intdigest(view[head:body]) == expected:
                yield kind, _cut(view[head + _HEAD.size : body]), Record(path, body, size, checksum)
                start = body + size
            else:
                start += 1


def encode(outcome: Outcome, engine: str) -> bytes:
    """A line of JSON, then the bytes of the arrays that it lists."""
    block = outcome.block
    assert block is not None
    named = {**vars(block.outputs), "doubtful": block.doubtful}
    arrays = {name: array for name, array in named.items() if array is not None}
    about = {
        "engine": engine,
        "arrays": [[name, array.dtype.str, array.shape] for name, array in arrays.items()],
        "warnings": [[kind.__module__, kind.__name__, text] for kind, text in outcome.warnings],
        "findings": [[one.code, one.message, bool(one.serious)] for one in block.findings],
    }
    return b"".join([json.dumps(about).encode(), b"\n", *(a.tobytes() for a in arrays.values())])


def decode(body: bytearray, members: list[int]) -> Outcome:
    """The outcome of some members of a record."""
    start = body.index(b"\n") + 1
    about, arrays = json.loads(body[:start]), dict[str, Any]()
    for name, dtype, shape in about["arrays"]:
        array = np.frombuffer(body, dtype, math.prod(shape), start).reshape(shape)
        arrays[name], start = array[members], start + array.nbytes
    doubtful = arrays.pop("doubtful", None)
    findings = tuple(Finding(*fields) for fields in about["findings"])
    warnings = tuple((_category(module, name), text) for module, name, text in about["warnings"])
    block = Block(Outputs(**arrays), doubtful, findings=findings)
    return Outcome(block, warnings=warnings, kept_from=about["engine"])


def _category(module: str, name: str) -> type[Warning]:
    known = getattr(sys.modules.get(module), name, None)
    return known if isinstance(known, type) else type(name, (UserWarning,), {})
