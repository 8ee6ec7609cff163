"""Keep the fits of one run as they finish, and recall those of earlier runs."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary, finalize

import sklearn

from outfold.core.data import Dataset
from outfold.core.errors import plural
from outfold.core.files import writing
from outfold.core.findings import Finding
from outfold.run.jobs import Task
from outfold.run.perform import Outcome
from outfold.run.settings import Settings
from outfold.run.store.digests import Opaque
from outfold.run.store.keys import Keys, folder_name
from outfold.run.store.places import Checkpoint, FinishedFits, Place
from outfold.run.store.records import VERSION, Folder, Record, decode

# A shortcut's answer is kept only if computing it again would be much slower than reading it.
_SECONDS_WORTH_KEEPING = 0.05
_BYTES_PER_SECOND = 2e7
# What a waiting fit holds on to beside its outputs, and what its round holds per row.
_BYTES_PER_FIT, _BYTES_PER_ROW = 4096, 32


class Keeper:
    """Without a store, fits wait in memory and get their keys only if the run breaks off."""

    def __init__(self, settings: Settings) -> None:
        self.settings, store = settings, settings.store
        self._folders: WeakKeyDictionary[Dataset, tuple[Folder, Keys]] = WeakKeyDictionary()
        self._waiting: list[tuple[Task, Outcome]] = []
        self._waiting_bytes, self._written_bytes, self._kept = 0, 0, 0
        self._is_writable, self._config = True, sklearn.get_config()
        self.recalls = store is not None and (not isinstance(store, Checkpoint) or store.holds_fits)
        self.is_required = store is not None and not self.place.is_optional
        if self.is_required:
            with writing(self.place.path):
                self.place.create()
                tempfile.TemporaryFile(dir=self.place.path).close()

    @cached_property
    def place(self) -> Place:
        store = self.settings.store
        if store is None or isinstance(store, Place):
            return store or FinishedFits()
        return Place(Path(os.path.expanduser(store)).absolute())

    def recall(self, task: Task) -> list[tuple[Task, Outcome | None]]:
        """The task in parts: one for each record that has some members, then the rest."""
        parts: list[tuple[Task, Outcome | None]] = []
        missing, request = set(range(len(task.request.members))), task.request
        for record, found in self._find(task).items():
            outcome = (body := record.read()) and decode(body, list(found.values()))
            if outcome and _suffices(outcome, task):
                parts.append((task.part(request.splits, request.members[list(found)]), outcome))
                missing -= found.keys()
                self._kept += len(found) * len(request.splits)
        if missing:
            rest = task.part(request.splits, request.members[sorted(missing)]) if parts else task
            parts.append((rest, None))
        return parts

    def _find(self, task: Task) -> dict[Record, dict[int, int]]:
        """For each record, the position in it of each of the task's members."""
        found: dict[Record, dict[int, int]] = defaultdict(dict)
        folder, keys = self._keys(task)
        for member, key in enumerate(keys):
            if folder and key and (place := folder.find(key)):
                found[place[0]][member] = place[1]
        return found

    def keep(self, task: Task, outcome: Outcome) -> None:
        if not self._is_writable or outcome.block is None or outcome.kept_from:
            return
        nbytes, family = outcome.nbytes, task.binding.family
        is_dear = outcome.seconds > _SECONDS_WORTH_KEEPING + nbytes / _BYTES_PER_SECOND
        if not (is_dear or family.placement == "workers" or (self.recalls and outcome.block.fits)):
            return
        last = self._waiting[-1][0] if self._waiting else None
        if last is None or last.job is not task.job or last.request.round is not task.request.round:
            nbytes += _BYTES_PER_ROW * family.data.n
        self._waiting.append((task, outcome))
        self._waiting_bytes += nbytes + _BYTES_PER_FIT
        if self.place.is_due(self._waiting_bytes):
            self._write()

    def close(self, error: BaseException | None) -> None:
        """After an error, write what waits and tell the error where it is."""
        with suppress(Exception):
            if error is not None:
                self._write()
            for folder, keys in self._folders.values():
                folder.add_aliases(keys.new_aliases() if self._is_writable else {})
        self._waiting = []
        for folder, _ in self._folders.values():
            folder.close()
        if error is not None:
            self._tell(error)

    def _tell(self, error: BaseException) -> None:
        vars(error)["finished"] = self.place
        if self._kept and not isinstance(self.place, Checkpoint):
            how = "run the same call again"
            if isinstance(self.place, FinishedFits):
                how += " with store=error.finished (at a prompt, sys.last_value.finished)"
            error.add_note(f"Outfold kept {plural(self._kept, 'finished fit')}. To resume, {how}.")

    def _write(self) -> None:
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        with self._guarded():
            for task, outcome in waiting:
                folder, keys = self._keys(task)
                if folder and outcome.block and any(keys):
                    if not self._written_bytes:
                        self.place.create()
                    known = [key or bytes(16) for key in keys]
                    self._written_bytes += folder.add(
                        known, outcome, task.engine_name(outcome.block)
                    )
                    self._kept += task.size
        self._is_writable &= self._written_bytes < self.place.most_bytes

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with writing(self.place.path):
            try:
                yield
            except Exception:
                self._is_writable = False
                if self.is_required:
                    raise

    def _keys(self, task: Task) -> tuple[Folder | None, list[bytes | None]]:
        """The folder and each member's key. What cannot be vouched for has none."""
        folder, members = None, task.request.members.tolist()
        found: list[bytes | None] = [None] * len(members)
        with self._vouching(task):
            folder, keys = self._folder(task.binding.family.data)
            shared = keys.shared(task)
            for index, member in enumerate(members):
                with self._vouching(task):
                    found[index] = keys.key(task.binding.family.estimators[member], shared)
        return folder, found

    @contextmanager
    def _vouching(self, task: Task) -> Iterator[None]:
        try:
            yield
        except Opaque as reason:
            if self.is_required:
                message = (
                    "Some fits are not kept in the store, because a change in something that the "
                    f"model holds or reads would go unseen ({reason}). Make it picklable."
                )
                task.job.roster.work.remarks["not-stored"] = Finding("not-stored", message)

    def _folder(self, data: Dataset) -> tuple[Folder, Keys]:
        if data not in self._folders:
            name = folder_name(data, self.settings, self._config)
            folder = Folder(self.place.path / f"v{VERSION}" / name)
            self._folders[data] = folder, Keys(folder.aliases)
            finalize(self._folders[data][1], folder.close)
        return self._folders[data]


def _suffices(outcome: Outcome, task: Task) -> bool:
    """A record made for the mean squared error may lack the predictions themselves."""
    need = task.request.need
    has_rows = outcome.block is not None and outcome.block.outputs.predicted is not None
    return has_rows or need.squares_suffice or not need.predicted
