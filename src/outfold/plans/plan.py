"""What every plan shares: its checks, and the face of a scikit-learn splitter."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from outfold.core.arrays import Array
from outfold.core.data import Structure
from outfold.core.errors import OutfoldError, plural
from outfold.core.intake import read_structure
from outfold.core.result import presentation
from outfold.core.schedule import Design, Schedule
from outfold.plans.timeline import is_span

MAX_SPLITS = 20_000_000
MAX_TESTED_ROWS = 100_000_000


class Plan(ABC):
    """An immutable recipe for splits. Subclasses are frozen dataclasses."""

    respects_time: ClassVar[bool] = False

    @abstractmethod
    def _build(self, structure: Structure, seed: int) -> Schedule: ...

    def schedule(self, structure: Structure, seed: int = 0) -> Schedule:
        """The checked splits for these rows. The plan's own seed overrides ``seed``."""
        if structure.times is not None and not self.respects_time:
            raise OutfoldError(
                f"time is declared, and {self!r} would train on the future. Leave cv unset, or "
                "use RollingOrigin, Holdout or PurgedKFold."
            )
        own = getattr(self, "seed", None)
        schedule = self._build(structure, seed if own is None else own)
        require_size(len(schedule), int(schedule.cell_sizes.sum()), "Use fewer splits.")
        design = schedule.design
        if own is not None:
            design = replace(design, description=f"{design.description} with seed {own}")
        if structure.group_names is not None and design.tested_on == Design.tested_on:
            are_cut = design.kind in ("rolling", "blocked") and not getattr(self, "new_groups", 0)
            design = replace(design, tested_on=f"rows of {'known' if are_cut else 'new'} groups")
        return replace(schedule, design=design)

    def inner(self, folds: int | None) -> "Plan | None":
        """The plan for tuning inside one of its training sets, if it must be of its own kind."""
        return None

    @property
    def bookkeeping(self) -> tuple[str, ...]:
        """Columns of ``X`` that the plan reads and that must not be features."""
        end = getattr(self, "end", None)
        return (end,) if isinstance(end, str) and not is_span(end) else ()

    def split(
        self, X: Any, y: Any = None, groups: Any = None, time: Any = None
    ) -> Iterator[tuple[Array, Array]]:
        """The (train, test) row positions of each split, as from a scikit-learn splitter."""
        return iter(self.schedule(read_structure(X, y, groups, time)))

    def get_n_splits(
        self, X: Any = None, y: Any = None, groups: Any = None, time: Any = None
    ) -> int:
        if (count := self._fixed_count()) is not None:
            return count
        if X is None and groups is None and time is None:
            raise OutfoldError(f"The number of splits of {self!r} depends on the data. Pass X.")
        if X is None:
            X = np.empty((len(time if groups is None else groups), 0))
        return len(self.schedule(read_structure(X, y, groups, time)))

    def _fixed_count(self) -> int | None:
        return None

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=type(self).__name__)
        for name in ("groups", "time"):
            request.split.add_request(param=name, alias=True)
        return request

    def plot(
        self, X: Any, y: Any = None, groups: Any = None, time: Any = None, *, ax: Any = None
    ) -> Any:
        """Draw which rows each split trains and tests on, and return the Matplotlib axes."""
        structure = read_structure(X, y, groups, time)
        return presentation().plot_schedule(self.schedule(structure), structure, ax)

    def __repr__(self) -> str:
        shown = []
        for field in fields(self):  # type: ignore[arg-type]
            value = getattr(self, field.name)
            is_long = hasattr(value, "__len__") and not isinstance(value, str)
            if is_long or value != field.default:
                shown.append(f"{field.name}={'...' if is_long else repr(value)}")
        return f"{type(self).__name__}({', '.join(shown)})"


def require_size(splits: int, tested_rows: int, remedy: str) -> None:
    if splits > MAX_SPLITS or tested_rows > MAX_TESTED_ROWS:
        raise OutfoldError(
            f"The plan makes {splits:,} splits that test {tested_rows:,} rows in all. The limits "
            f"are {MAX_SPLITS:,} splits and {MAX_TESTED_ROWS:,} tested rows. {remedy}"
        )


def require_units(structure: Structure, least: int, purpose: str, remedy: str) -> None:
    if structure.n_units < least:
        have = plural(structure.n_units, structure.unit_name)
        where = "the data" if structure.origin is None else "a training set"
        raise OutfoldError(
            f"{purpose} needs at least {plural(least, structure.unit_name)}, but {where} has "
            f"{have}. {remedy}"
        )


def qualifiers(structure: Structure, stratified: bool) -> str:
    """The words that say what a plan kept together, and what it balanced."""
    words = ["stratified"] if stratified else []
    if structure.group_names is not None:
        words.append(f"{structure.n_units:,} groups kept whole")
    elif structure.groups is not None:
        words.append("copies of a row kept together")
    return f" ({', '.join(words)})" if words else ""
