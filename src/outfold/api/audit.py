"""``audit``: look for leaks before trusting a score."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Unpack

import numpy as np

from outfold.api.compare import compare
from outfold.api.evaluate import evaluate
from outfold.api.study import Study, open_study
from outfold.checks import prepared, single, suspects
from outfold.checks.columns import Column, Columns, read_column
from outfold.checks.copies import find_copies
from outfold.core.arrays import Array, encode
from outfold.core.data import Dataset
from outfold.core.errors import plural
from outfold.core.estimate import number
from outfold.core.findings import Finding
from outfold.core.intake import looks_like_classes
from outfold.core.tables import column, to_array
from outfold.plans import KFold, RollingOrigin
from outfold.run.settings import RunOptions

# The audit reads this many values at most, and its own small forest sees fewer still.
_VALUES_READ = 20_000_000
_PROBE_ROWS = 3000
_PROBE_COLUMNS = 60
_WORSE_BY = 1.25


@dataclass(frozen=True, eq=False)
class _Probe:
    """A small forest that memorises whatever it can, to show a leak that any model might use."""

    data: Dataset
    features: list[Column]
    rows: Array

    @classmethod
    def of(cls, data: Dataset, features: list[Column], units: Array | None = None) -> "_Probe":
        """On a sample of the rows that takes ``units`` whole where they are small."""
        rng = np.random.default_rng(0)
        order = rng.random(data.n)
        if units is not None and units.max() > _PROBE_ROWS / 30:
            order = rng.random(units.max() + 1)[units]
        return cls(data, features[:_PROBE_COLUMNS], np.sort(np.argsort(order)[:_PROBE_ROWS]))

    @property
    def metric(self) -> str:
        return "mse" if self.data.classes is None else "brier"

    def losses(self, **design: Any) -> Array:
        """Each sampled row's out-of-fold loss; NaN if it was not tested."""
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        forest = ExtraTreesRegressor if self.data.classes is None else ExtraTreesClassifier
        X = np.column_stack([feature.values[self.rows] for feature in self.features])
        ranks = np.column_stack([encode(values)[1] for values in X.T])
        y = single.first_target(self.data)[self.rows]
        model = forest(12, max_features=0.5)
        table = evaluate(
            model, ranks, y, metric=self.metric, n_jobs=1, progress=False, **design
        ).table
        losses = np.full(len(y), np.nan)
        losses[table.layout.tested.rows] = table.row_losses
        return losses

    def contrast(self, units: Array, **design: Any) -> tuple[float, str] | None:
        """How much worse ``design`` scores than shuffled folds, if clearly worse."""
        if len(np.unique(single.first_target(self.data)[self.rows])) < 2:
            return None
        shuffled, careful = self.losses(cv=KFold(4)), self.losses(**design)
        tested = ~np.isnan(careful)
        before, after = shuffled[tested].mean(), careful[tested].mean()
        gains = np.bincount(encode(units[tested])[1], (careful - shuffled)[tested])
        is_clear = gains.mean() * np.sqrt(len(gains) - 1) > 2.5 * gains.std() or after > 2 * before
        if not (is_clear and after > _WORSE_BY * before):
            return None
        effect = f"a small forest's {self.metric} rises from {number(before)} to {number(after)}"
        return float(after / max(before, 1e-300)), effect


@dataclass(frozen=True, eq=False)
class _Audit:
    study: Study

    @property
    def data(self) -> Dataset:
        return self.study.data

    @cached_property
    def columns(self) -> list[Column]:
        columns = Columns(self.data.X)
        most = max(_VALUES_READ // self.data.n, 50)
        return [
            columns[index] for index in columns.informative(np.arange(self.data.n), most).tolist()
        ]

    @cached_property
    def features(self) -> list[Column]:
        return [c for c in self.columns if len(c.distinct) > 1 and not c.is_identifier]

    @cached_property
    def continuous(self) -> Array:
        least = min(20, self.data.n // 2)
        chosen = [c.values for c in self.features if c.kind == "number" and len(c.distinct) > least]
        return np.column_stack(chosen) if chosen else np.empty((self.data.n, 0))

    def findings(self) -> Iterator[Finding | None]:
        data = self.data
        if len(self.columns) > 1:
            yield from (single.identifier_finding(column, data) for column in self.columns)
        leaks = (single.leak_finding(column, data, len(self.columns)) for column in self.features)
        yield from islice(filter(None, leaks), 5)
        if self.features and data.n >= 30:
            yield from self._undeclared_structure()
        yield from prepared.scaling_findings(self.continuous)
        is_classes = data.classes is not None
        yield from prepared.filtering_findings(
            self.continuous, single.first_target(data), is_classes
        )

    def _undeclared_structure(self) -> Iterator[Finding | None]:
        structure = self.data.structure
        if structure.times is None:
            yield self._undeclared_time()
        if structure.group_names is None:
            yield self._undeclared_groups() or self._hidden_copies() or self._near_copies()

    def _undeclared_groups(self) -> Finding | None:
        for suspect in suspects.group_suspects(self.features, self.data):
            # Only a column named as an identifier is a leak by itself; any other may be a cause.
            seen = [c for c in self.features if c is not suspect or c.is_named_as_identifier]
            codes = suspects.group_codes(suspect)
            probe = _Probe.of(self.data, seen, codes)
            groups = codes[probe.rows]
            if not seen or len(np.unique(groups)) < 4:
                continue
            if contrast := probe.contrast(groups, cv=KFold(4), groups=groups):
                message = (
                    f"Rows that share a value of {suspect.name!r} resemble each other. With its "
                    f"{len(suspect.distinct):,} values kept whole, {contrast[1]}. If the model is "
                    f"for new ones, declare {suspect.name!r} as the groups."
                )
                # Forward in time, the future of known groups is a fair question too.
                return Finding("undeclared-groups", message, self.data.structure.times is None)
        return None

    def _undeclared_time(self) -> Finding | None:
        labels = self.data.row_labels
        is_dated = labels is not None and labels.dtype.kind == "M"
        index = [read_column("the index", labels.to_series())] if is_dated else []
        for suspect in suspects.time_suspects([*self.columns, *index]):
            probe = _Probe.of(self.data, list(dict.fromkeys([suspect, *self.features])))
            probe = replace(probe, rows=probe.rows[~np.isnan(suspect.values[probe.rows])])
            distinct, ranks = encode(suspect.values[probe.rows])
            if len(distinct) < 10:
                continue
            periods = ranks * 40 // len(distinct)
            if contrast := probe.contrast(periods, cv=RollingOrigin(splits=4), time=ranks):
                message = (
                    f"{suspect.name!r} looks like a time. Trained on earlier rows only, "
                    f"{contrast[1]}. If the model is for the future, declare it as the time."
                )
                is_serious = suspect.kind == "date" or contrast[0] > 3
                return Finding("undeclared-time", message, serious=is_serious)
        return None

    def _hidden_copies(self) -> Finding | None:
        """Copies that only an identifier tells apart."""
        if not any(column.is_identifier for column in self.columns):
            return None
        values = np.column_stack([feature.values for feature in self.features])
        if (copies := find_copies(values, self.data.truth)) is None:
            return None
        extra = self.data.n - int(copies.max()) - 1
        message = (
            f"Apart from identifiers, {plural(extra, 'row')} of {self.data.n:,} repeat another "
            "row. Leave the identifiers out, and the copies will be kept in one fold."
        )
        return Finding("duplicate-rows", message)

    def _near_copies(self) -> Finding | None:
        values = self.continuous[:, np.isfinite(self.continuous).all(axis=0)][:, :_PROBE_COLUMNS]
        rows = _Probe.of(self.data, self.features).rows
        if values.shape[1] < 2:
            return None
        if self.data.n > _PROBE_ROWS:
            # A slab of one column keeps near copies together, where a random sample would not.
            middle = (self.data.n - _PROBE_ROWS) // 2
            rows = np.argsort(values[:, 0])[middle : middle + _PROBE_ROWS]
            values = values[:, 1:]
        rows = np.sort(rows[np.unique(values[rows], axis=0, return_index=True)[1]])
        clusters = suspects.near_copies(values[rows])
        if clusters is None or clusters.max() < 4:
            return None
        probe = replace(_Probe.of(self.data, self.features), rows=rows)
        if not (contrast := probe.contrast(clusters, cv=KFold(4), groups=clusters)):
            return None
        message = (
            f"About {1 - (clusters.max() + 1) / len(rows):.0%} of rows are near copies of another. "
            f"With each set kept in one fold, {contrast[1]}. Declare what they share as the "
            "groups, or drop them."
        )
        return Finding("duplicate-rows", message, serious=True)


def audit(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    metric: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    **options: Unpack[RunOptions],
) -> list[Finding]:
    """Findings on leaks and other reasons to distrust a score, the serious ones first.

    Leaks are measured with a small forest of the audit's own, so they are found whichever model
    is passed. ``model`` is checked against a baseline; pass None to audit the data alone.
    """
    design = {"cv": cv, "groups": groups, "time": time, "sample_weight": sample_weight}
    study = open_study(
        [_stand_in(X, y) if model is None else model],
        X,
        y,
        metric=metric,
        options=options,
        **design,
    )
    found = [*study.findings, *filter(None, _Audit(study).findings())]
    if model is not None:
        found += compare({"model": model}, X, y, metric=metric, **design, **options).findings
    return sorted(dict.fromkeys(found), key=lambda finding: not finding.serious)


def _stand_in(X: Any, y: Any) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    values = to_array(column(X, y) if isinstance(y, str) else y)
    few = values.dtype.kind not in "fiu" or len(np.unique(values)) <= 20
    return DummyClassifier() if few and looks_like_classes(values) else DummyRegressor()
