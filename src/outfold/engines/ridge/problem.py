"""What the members of one ridge family have in common, and how far their results are trusted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.errors import plural
from outfold.core.findings import Finding
from outfold.engines.gram import Chain, Design


@dataclass(frozen=True, eq=False)
class Problem:
    """``cutoff`` is set for least squares, which drops singular values below that share of the
    largest. ``class_weight`` is "balanced", or one weight per class; the scaler does not see it.
    """

    design: Design
    scaled: bool = False
    cutoff: float | None = None
    by_svd: bool = False
    class_weight: Any = None
    labels: Array | None = None

    @classmethod
    def of(cls, chain: Chain, data: Dataset) -> "Problem":
        model, targets, weights, labels = chain.final, targets_of(data), data.weights, None
        class_weight = getattr(model, "class_weight", None) or None
        if data.classes is not None:
            labels = data.truth
            if isinstance(class_weight, dict):
                class_weight = np.array([class_weight.get(c, 1) for c in data.classes], float)
        if isinstance(class_weight, np.ndarray) and not chain.scaled:
            weights, class_weight = class_weight[labels] * (1 if weights is None else weights), None
        assert data.matrix is not None
        design = Design(data.matrix, chain.steps, targets, weights, bool(model.fit_intercept))
        cutoff = None if hasattr(model, "alpha") else float(model.tol)
        by_svd = getattr(model, "solver", None) == "svd"
        return cls(design, chain.scaled, cutoff, by_svd, class_weight, labels)

    @property
    def rescales_penalty(self) -> bool:
        """Whether each training set's own scales change its fit."""
        return self.scaled and self.cutoff is None

    @property
    def limit(self) -> float:
        """The largest condition at which the normal equations are trusted.

        ``Ridge`` solves them too, with the same rounding; an SVD is more accurate.
        """
        if self.design.is_single:
            return 1e5
        return 1e7 if self.by_svd or self.cutoff is not None else 1e9

    def trusts(self, condition: Array, magnitude: Array) -> Array:
        """Which of (S, M) solves are accurate and, for least squares, surely of full rank."""
        if self.cutoff is None:
            return condition <= self.limit
        smallest = np.where(magnitude > 0, magnitude, np.inf).min(axis=1)
        spread = self.design.p if self.scaled else (magnitude.sum(axis=1) / smallest)[:, None]
        return (condition <= self.limit) & (condition * spread * self.cutoff**2 < 0.01)

    def multipliers(self, counts: Array) -> Array:
        """The weight of each class in training sets that hold (S, classes) ``counts`` of them."""
        if isinstance(self.class_weight, np.ndarray):
            return np.broadcast_to(self.class_weight, counts.shape)
        even = counts.sum(axis=1) / np.count_nonzero(counts, axis=1)
        return even[:, None] / np.maximum(counts, 1)


def targets_of(data: Dataset) -> Array:
    """What is regressed on: the target, or a sign for each class (for two, the second alone)."""
    if data.classes is None:
        return data.truth
    coded = np.arange(len(data.classes)) if len(data.classes) > 2 else [1]
    return np.where(data.truth[:, None] == coded, np.int8(1), np.int8(-1))


def rank_findings(dropped: int) -> tuple[Finding, ...]:
    message = (
        f"LinearRegression dropped {plural(dropped, 'direction')} of the features as collinear, "
        "and the score is that of the reduced fit. If the columns are not truly redundant, "
        "standardise them first or lower tol."
    )
    return (Finding("rank-dropped", message),) if dropped else ()
