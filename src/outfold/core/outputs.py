"""What is asked of fitted models, and what they answer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from outfold.core.arrays import Array

# Called as probe(fitted, X, y, sample_weight) on each cell; only a real fit can serve it.
Probe = Callable[[Any, Any, Array, Array | None], float]


@dataclass(frozen=True)
class Need:
    """The outputs wanted. With ``squares_suffice``, ``squared_errors`` may replace the rest."""

    predicted: bool = True
    scores: bool = False
    probes: tuple[Probe, ...] = ()
    squares_suffice: bool = False

    @classmethod
    def union(cls, needs: Iterable["Need"]) -> "Need":
        listed = list(needs)
        return cls(
            any(need.predicted for need in listed),
            any(need.scores for need in listed),
            tuple(dict.fromkeys(probe for need in listed for probe in need.probes)),
            all(need.squares_suffice for need in listed),
        )


@dataclass(frozen=True, eq=False)
class Outputs:
    """The answers of M models on N test rows that form some cells. Unwanted ones may be None.

    predicted: (M, N), or (M, N, targets). Float64 values, or positions in the class list.
    scores: (M, N, classes), over the whole data's class list. ``predict_proba`` where the
        model has it, else ``decision_function`` (for two classes, -d and d).
    squared_errors: (M, cells, targets), sums over each cell, times the sample weights.
    probed: (M, cells, probes).
    """

    predicted: Array | None = None
    scores: Array | None = None
    squared_errors: Array | None = None
    probed: Array | None = None

    def pick(self, members: Any, rows: Any = slice(None), cells: Any = slice(None)) -> "Outputs":
        def cut(values: Array | None, second: Any) -> Array | None:
            if values is None:
                return None
            return (values[:, second] if isinstance(second, slice) else values.take(second, 1))[
                members
            ]

        return Outputs(
            cut(self.predicted, rows),
            cut(self.scores, rows),
            cut(self.squared_errors, cells),
            cut(self.probed, cells),
        )

    @classmethod
    def concatenate(cls, pieces: Sequence["Outputs"], axis: int) -> "Outputs":
        """Join models (axis 0) or splits (axis 1), keeping the outputs that all pieces have."""
        if len(pieces) == 1:
            return pieces[0]
        joined = {}
        for field in fields(cls):
            arrays = [getattr(piece, field.name) for piece in pieces]
            if all(array is not None for array in arrays):
                joined[field.name] = np.concatenate(arrays, axis=axis)
        return cls(**joined)
