"""The checked data of one study. Rows keep their ids, 0 to n - 1, at every depth."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from outfold.core import tables
from outfold.core.arrays import Array, encode
from outfold.core.errors import OutfoldError
from outfold.core.times import Times


@dataclass(frozen=True, eq=False)
class Structure:
    """What a plan needs to know of the rows.

    ``groups`` holds codes from 0 with no gap. ``group_names`` is None when the groups were not
    declared but stand for copies of a row. ``origin`` maps a subset's rows to the whole data.
    ``inner_plan`` is how a model must split its own training rows, if the outer plan has rules.
    """

    n: int
    target: Array | None = None
    is_classes: bool = False
    groups: Array | None = None
    group_names: Array | None = None
    times: Times | None = None
    origin: Array | None = None
    table: Any = field(default=None, repr=False)
    inner_plan: Any = None

    @cached_property
    def n_units(self) -> int:
        """How many independent things there are to deal out: groups, or else rows."""
        return self.n if self.groups is None else int(self.groups.max()) + 1

    @property
    def units(self) -> Array:
        return np.arange(self.n) if self.groups is None else self.groups

    @property
    def constrains_folds(self) -> bool:
        """Whether folds cut at random from these rows would leak."""
        return any(rule is not None for rule in (self.groups, self.times, self.inner_plan))

    @property
    def unit_name(self) -> str:
        if self.groups is None:
            return "row"
        return "distinct row" if self.group_names is None else "group"

    def subset(self, rows: Array) -> "Structure":
        """The structure of some rows. A row drawn twice forms a group with its copy."""
        groups, names = None, None
        if self.groups is not None:
            kept, groups = encode(self.groups[rows])
            names = None if self.group_names is None else self.group_names[kept]
        elif np.bincount(rows).max() > 1:
            groups = encode(rows)[1]
        return replace(
            self,
            n=len(rows),
            target=None if self.target is None else self.target[rows],
            groups=groups,
            group_names=names,
            times=None if self.times is None else self.times.subset(rows),
            origin=rows if self.origin is None else self.origin[rows],
        )

    def per_row(self, spec: Any, name: str) -> Any:
        """A column of the caller's table, or values given for all rows, cut to these rows."""
        values = tables.column(self.table, spec) if isinstance(spec, str) else spec
        whole = self.n if self.table is None else tables.count_rows(self.table)
        if len(values) != whole:
            raise OutfoldError(
                f"{name} has {len(values):,} values but X has {whole:,} rows. Pass one per row."
            )
        return values if self.origin is None else tables.take(values, self.origin)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features in the caller's type, with everything else as NumPy arrays.

    ``y`` is what estimators are fitted on. ``truth`` is what metrics compare with: float64
    for regression, positions in ``classes`` for classification. Several targets make it 2-D.
    """

    X: Any
    y: Array
    truth: Array
    classes: Array | None
    weights: Array | None
    structure: Structure
    row_labels: Any = None
    digest: str | None = None

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @cached_property
    def matrix(self) -> Array | None:
        """``X`` as a dense array of numbers (any dtype and order, maybe with NaN), or None."""
        return tables.numeric_matrix(self.X)

    @property
    def is_matrix(self) -> bool:
        """Whether ``X`` is a matrix of numbers, dense or sparse."""
        return sparse.issparse(self.X) or self.matrix is not None

    def by_rows(self) -> Any:
        """``matrix``, or a sparse ``X`` as CSR, which may take a copy."""
        return self.X.tocsr() if sparse.issparse(self.X) else self.matrix

    def take(self, rows: Array) -> Any:
        return tables.take(self.X, rows)

    def weights_of(self, rows: Array) -> Array | None:
        return None if self.weights is None else self.weights[rows]

    def require_unchanged(self) -> None:
        """Guard work done on first use: a large ``X`` is shared with the caller, not copied."""
        if self.digest is not None and tables.fingerprint(self.X) != self.digest:
            raise OutfoldError(
                "X was changed in place after this result was made, and this part of the result "
                "is computed on first use. Run the call again, or pass it a copy of X."
            )
