"""The name of a data set's folder in a store, and the key of each fit in it."""

import sys
from typing import Any
from weakref import WeakKeyDictionary

import narwhals as nw
import numpy as np
import scipy
import sklearn
import xxhash

from outfold.core import tables
from outfold.core.data import Dataset
from outfold.core.engine import Request
from outfold.core.outputs import Need
from outfold.core.rounds import Round
from outfold.core.version import __version__
from outfold.run.jobs import Task
from outfold.run.settings import Settings
from outfold.run.store.digests import Digester


def folder_name(data: Dataset, settings: Settings, config: dict[str, Any]) -> str:
    """A digest of all that every fit on this data depends on."""
    structure = data.structure
    whole = [] if structure.table is None or structure.table is data.X else [structure.table]
    rows = [data.y, data.classes, data.weights, structure.groups, structure.times]
    rows.append(structure.inner_plan)
    libraries = [__version__, np.__version__, scipy.__version__, sklearn.__version__]
    setup = [int(settings.seed), settings.engine, config, sys.version_info[:2]]
    parts = [[_parts_of_table(X) for X in (data.X, *whole)], rows, libraries, setup]
    return Digester()(parts).hex()


def _parts_of_table(X: Any) -> list[Any]:
    parts: list[Any] = [type(X), tables.fingerprint(X)]
    if tables.is_pandas(X):
        # A model may read the index, and the categories that no row has.
        dtypes = X.dtypes if X.ndim == 2 else [X.dtype]
        parts += [X.index, [dtype for dtype in dtypes if dtype.name == "category"]]
    elif tables.is_table(X):
        parts += [_lost_in_an_array(X[name]) for name in tables.column_names(X)]
    return parts


def _lost_in_an_array(column: Any) -> list[Any]:
    """What a Polars or Arrow column holds beyond its values: nulls, time zone, categories."""
    series = nw.from_native(column, series_only=True)
    nulls = series.is_null().to_numpy() if series.null_count() else None
    coded = [chunk for chunk in getattr(column, "chunks", ()) if hasattr(chunk, "dictionary")]
    categories = [tables.fingerprint(np.asarray(chunk.dictionary)) for chunk in coded]
    return [nulls, str(getattr(column, "type", "")), categories]


class Keys:
    """One key per member of a task. It holds for any engine and any company of candidates."""

    def __init__(self, aliases: dict[bytes, bytes]) -> None:
        self._aliases, self._digest = aliases, Digester()
        self._estimators: dict[int, tuple[Any, bytes]] = {}
        self._needs: dict[Need, bytes] = {}
        self._splits: WeakKeyDictionary[Round, dict[range | None, bytes]] = WeakKeyDictionary()

    def shared(self, task: Task) -> bytes:
        need = task.request.need
        if need not in self._needs:
            self._needs[need] = self._digest((need.predicted, need.scores, need.probes))
        return self._needs[need] + self._of_splits(task.request) + bytes([task.is_refit])

    def key(self, estimator: Any, shared: bytes) -> bytes:
        if id(estimator) not in self._estimators:
            self._estimators[id(estimator)] = estimator, self._digest(estimator)
        digest = self._estimators[id(estimator)][1]
        return xxhash.xxh3_128_digest(self._aliases.get(digest, digest) + shared)

    def _of_splits(self, request: Request) -> bytes:
        round, splits = request.round, request.splits
        known = self._splits.setdefault(round, {})
        if len(splits) == 1:
            if splits not in known:
                tested = round.tested(splits)
                known[splits] = self._digest((round.train(splits[0]), tested.rows, tested.offsets))
            return known[splits]
        # Listing the rows of a million training sets would cost more than the shortcut did.
        if None not in known:
            known[None] = self._digest(round)
        return known[None] + ascii(splits).encode()

    def new_aliases(self) -> dict[bytes, bytes]:
        """Where fitting itself changed what the user's code reads, such as a counter or a cache,
        the digest that a rerun will find, with the one that it stands for."""
        afresh, aliases = Digester(), {}
        if self._digest.is_outdated(afresh):
            for estimator, before in self._estimators.values():
                if (after := afresh(estimator)) != before:
                    aliases[after] = self._aliases.get(before, before)
        return aliases
