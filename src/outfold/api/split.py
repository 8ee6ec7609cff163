"""``split``: training and validation parts, and a test part that can be scored once."""

from dataclasses import dataclass, field, replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from sklearn.exceptions import NotFittedError

from outfold.api import intervals
from outfold.api.ledger import Ledger, Look
from outfold.api.study import check_defined, check_learner
from outfold.checks.columns import Columns
from outfold.checks.copies import find_copies
from outfold.checks.hashing import hash_rows, hash_target
from outfold.core import tables
from outfold.core.arrays import Array, RowSets
from outfold.core.data import Dataset
from outfold.core.errors import FitError, OutfoldError, listing, require_count
from outfold.core.estimate import Estimate
from outfold.core.fitting import answer
from outfold.core.intake import read_dataset
from outfold.core.learner import Learner, classifies, name_of
from outfold.core.losses import Layout, LossTable
from outfold.core.schedule import Design
from outfold.metrics import resolve_metrics
from outfold.plans import Holdout


@dataclass(frozen=True, eq=False)
class Part:
    """Some rows, in the types that they came in. ``rows`` are their positions."""

    X: Any = field(repr=False)
    y: Any = field(repr=False)
    groups: Any = field(repr=False)
    time: Any = field(repr=False)
    sample_weight: Any = field(repr=False)
    rows: Array = field(repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"Part({len(self):,} rows)"


class SealedTest:
    """Test rows that are not shown. It guards against accidents, not against adversaries."""

    def __init__(self, part: Part, identity: str, trained_on: int, ledger: Ledger | None) -> None:
        self._part, self._identity, self._trained_on = part, identity, trained_on
        self._ledger = ledger
        self._earlier: str | None = None

    def __len__(self) -> int:
        return len(self._part)

    def __repr__(self) -> str:
        return f"SealedTest({len(self):,} rows, {'scored' if self._earlier else 'sealed'})"

    def __copy__(self) -> "SealedTest":
        return self

    def __deepcopy__(self, memo: Any) -> "SealedTest":
        return self

    def require_unseen(self) -> None:
        """Raise the error that ``score`` would, without using up the look."""
        _refuse_after(
            self._earlier or (self._ledger.earlier(self._look("")) if self._ledger else None)
        )

    def _look(self, model: str) -> Look:
        return Look(self._identity, _row_hashes(self._part), model)

    def score(
        self,
        fitted: Any,
        metric: Any = None,
        *,
        level: float = 0.95,
        method: str = "auto",
        again: bool = False,
    ) -> Estimate:
        """The performance of one fitted model, with its interval.

        A second look is refused unless ``again`` is set, and is then no test estimate.
        """
        if not again:
            self.require_unseen()
        data = self._dataset(fitted)
        table = self._table(fitted, data, metric)
        target = f"{table.metric.name} of this fitted model on new data, from {data.n:,} test rows"
        estimate = replace(intervals.interval(table, None, level, method), target=target)
        earlier = self._earlier
        if self._ledger is not None:
            earlier = self._ledger.record(self._look(name_of(fitted)), again) or earlier
        if not again:
            _refuse_after(earlier)  # Another process may have looked in the meantime.
        self._earlier = earlier or f"for {name_of(fitted)}"
        if earlier is None:
            return estimate
        note = f"This is no longer a test estimate: these rows were scored before, {earlier}."
        return replace(
            estimate,
            target="performance on a reused test set, no longer a test estimate",
            note=note,
        )

    def _dataset(self, fitted: Any) -> Dataset:
        if not hasattr(fitted, "predict"):
            raise OutfoldError("score takes a fitted model, such as the .model of a selection.")
        part, classify = self._part, classifies(fitted)
        roles = {"groups": part.groups, "time": part.time, "sample_weight": part.sample_weight}
        known = getattr(fitted, "classes_", None)
        if known is not None and np.ndim(known[0]) == 0:
            _require_same_labels(known, tables.to_array(part.y))
        return read_dataset(part.X, part.y, classify=classify, known_classes=known, **roles)

    def _table(self, fitted: Any, data: Dataset, metric: Any) -> LossTable:
        lead, *others = resolve_metrics(metric, data, [fitted])
        if others:
            raise OutfoldError("The test part gives one number. Pass one metric.")
        check_learner(Learner(fitted, name_of(fitted)), replace(data, weights=None), [lead])
        rows, times = RowSets.of([np.arange(data.n)]), data.structure.times
        layout = Layout(
            Design("holdout" if times is None else "rolling", "a sealed test set"),
            rows,
            np.array([self._trained_on]),
            None,
            data.truth,
            data.classes,
            data.weights,
            data.structure.groups,
            None if times is None else times.ranks,
        )
        check_defined(lead, layout.cells)
        try:
            table = LossTable(layout, answer(fitted, data, rows.rows, rows, lead.need), lead)
        except NotFittedError:
            raise OutfoldError(
                "The model is not fitted. Fit it on the training part first."
            ) from None
        except ValueError as error:
            raise FitError(f"{name_of(fitted)} cannot predict the test rows: {error}") from error
        if not np.isfinite(table.estimate):
            raise FitError(f"{name_of(fitted)} has no finite {lead.name}. Check its predictions.")
        return table


def _require_same_labels(known: Array, labels: Array) -> None:
    familiar = set(np.asarray(known).tolist())
    strange = [label for label in labels.ravel().tolist() if label not in familiar]
    if len(strange) > labels.size / 5:
        raise OutfoldError(
            f"The model predicts the classes {listing(known)}, but the test rows hold others, such "
            f"as {strange[0]!r}. Fit it on the labels of parts.train.y."
        )


def _refuse_after(earlier: str | None) -> None:
    if earlier is not None:
        raise OutfoldError(
            f"These test rows were already scored, {earlier}. A choice made since then makes "
            "them a validation set. If this look is deliberate, pass again=True."
        )


def _row_hashes(part: Part) -> Array:
    """Hashes of each row's values, which do not depend on the other rows present."""
    columns, y = Columns(part.X), tables.to_array(part.y)
    is_text = np.array(
        [not columns.is_numeric and columns[i].kind == "text" for i in range(len(columns))]
    )
    hashes = np.zeros(len(part), dtype=np.uint64)
    if not is_text.all():
        hashes += hash_rows(columns, np.arange(len(part)), np.flatnonzero(~is_text))
    if is_text.any():
        texts = tables.to_array(columns.X)[:, is_text].tolist()
        hashes += np.array(
            [xxhash.xxh3_64_intdigest(repr(row).encode()) for row in texts], np.uint64
        )
    return hashes + hash_target(y) if y.dtype.kind in "fiub" else hashes


@dataclass(frozen=True, eq=False)
class Parts:
    """``validation`` is None if none was asked for."""

    train: Part
    validation: Part | None
    test: SealedTest


def split(
    X: Any,
    y: Any,
    *,
    test: float = 0.2,
    validation: float = 0.2,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    stratify: Any = "auto",
    seed: int = 0,
    ledger: str | PathLike[str] | None = None,
) -> Parts:
    """Split once, keeping classes in proportion, groups and copies whole, and time in order.

    ``test`` and ``validation`` are shares of all the data. ``ledger`` names a file that records
    each look at the test part, so that another process cannot look again by accident.
    """
    are_numbers = isinstance(test, Real) and isinstance(validation, Real)
    if not (are_numbers and test > 0 and validation >= 0 and test + validation < 1):
        raise OutfoldError(
            f"test={test!r} and validation={validation!r} must be shares that leave rows to train "
            "on, such as 0.2 and 0.2."
        )
    require_count("seed", seed, 0)
    roles = {"groups": groups, "time": time, "sample_weight": sample_weight}
    data = read_dataset(X, y, classify=None, **roles)
    structure = data.structure
    if groups is None and time is None:
        structure = replace(structure, groups=find_copies(data.X, data.truth))
    book = None if ledger is None else Ledger(Path(ledger).expanduser().absolute())
    if book is not None:
        book.require_usable()

    def part(rows: Array) -> Part:
        given = (tables.column(X, v) if isinstance(v, str) else v for v in (y, *roles.values()))
        target, group, moment, weight = (None if v is None else tables.take(v, rows) for v in given)
        return Part(data.take(rows), target, group, moment, weight, rows)

    ((rest, sealed),) = Holdout(test, stratify=stratify).schedule(structure, seed)
    train, held, sealed = rest, None, np.sort(sealed)
    if validation:
        plan = Holdout(validation / (1 - test), stratify=stratify)
        ((train, held),) = plan.schedule(structure.subset(rest), seed).within(rest)
    hidden = part(sealed)
    if groups is None and structure.groups is not None:
        hidden = replace(hidden, groups=structure.groups[sealed])
    identity = f"{tables.fingerprint(data.X)} {tables.fingerprint(data.truth.astype('<f8'))}"
    return Parts(
        part(train),
        None if held is None else part(np.sort(held)),
        SealedTest(hidden, identity, len(train), book),
    )
