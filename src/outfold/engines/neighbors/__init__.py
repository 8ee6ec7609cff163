"""Nearest neighbours: every k, with either weighting, from one query."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from outfold.core.arrays import Array, distinct
from outfold.core.data import Dataset
from outfold.core.engine import Block, Declined, Engine, Family, Request, is_exactly
from outfold.core.fitting import fit_rows, respond
from outfold.core.outputs import Outputs
from outfold.engines.neighbors.lists import Lists, by_split, split_of_rows
from outfold.engines.neighbors.search import Neighbors, Space
from outfold.engines.neighbors.votes import Poll

_POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1, "chebyshev": np.inf}
# Lists go this far past the largest k, to see where a run of equal distances ends.
_SPARE = 4
_VALUES_AT_ONCE = 1_000_000
# Up to here, a real fit spends longer on its checks than on its search.
_ROWS_BELOW_OVERHEAD = 300


class NeighborModels(Family):
    placement = "threads"

    def __init__(self, estimators: Sequence[Any], data: Dataset) -> None:
        super().__init__(estimators, data)
        self.ks = np.array([estimator.n_neighbors for estimator in estimators])
        self.by_distance = np.array([estimator.weights == "distance" for estimator in estimators])
        self.unsure_share = 0.0

    @cached_property
    def lists(self) -> Lists:
        first = self.estimators[0]
        return Lists(Space(self.data.by_rows(), _power(first), first.algorithm))

    @cached_property
    def is_finite(self) -> bool:
        """Whether squares of the features are finite too."""
        points = self.lists.space.points
        limit = 1e15 if points.dtype == np.float32 else 1e100
        return bool(-limit < float(points.min()) and float(points.max()) < limit)

    @cached_property
    def _is_small(self) -> bool:
        """And varied, since few distinct values make ties, which only a real fit can settle."""
        matrix, n = self.data.matrix, self.data.n
        return (
            matrix is not None and n <= _ROWS_BELOW_OVERHEAD and len(distinct(matrix[:, :8])) >= n
        )

    def declines(self, request: Request) -> str | None:
        if len(request.members) == 1 and not (self._shares_lists(request) or self._is_small):
            return "one candidate takes one query per split anyway"
        if self.ks[request.members].max() > request.round.train_sizes.min():
            return "n_neighbors exceeds a training set"
        return None if self.is_finite else "X has missing, infinite or huge values"

    def step(self, request: Request) -> int:
        if not self._shares_lists(request):
            return 1
        rows = request.round.cell_sizes.max() * request.round.cells_per_split
        return max(1, self._rows_at_once(request) // rows)

    def _shares_lists(self, request: Request) -> bool:
        return self.lists.shared_depth(request.round, self._count(request)) is not None

    def _count(self, request: Request) -> int:
        return int(min(self.ks[request.members].max() + _SPARE, request.round.train_sizes.min()))

    def _rows_at_once(self, request: Request) -> int:
        data = self.data
        width = data.truth[0].size if data.classes is None else len(data.classes)
        return max(1, _VALUES_AT_ONCE // (self._count(request) * width))

    def predict(self, request: Request) -> Block:
        shape = (len(request.members), len(request.splits))
        # If the last split shows that ties leave less to save than a search costs, spare it.
        if shape[0] * (1 - self.unsure_share) < 1 and not self._shares_lists(request):
            return Block(Outputs(), np.ones(shape, dtype=bool))
        rows, size = request.tested.rows, self._rows_at_once(request)
        found = self.lists.nearest(request, self._count(request))
        runs = [slice(start, start + size) for start in range(0, len(rows), size)]
        polled = [self._poll(request, rows[run], found.take(run)) for run in runs]
        outputs = Outputs.concatenate([outputs for outputs, _ in polled], axis=1)
        unsure = np.hstack([unsure for _, unsure in polled])
        self.unsure_share = float(unsure.mean())
        splits = by_split(split_of_rows(request), np.logical_or.reduce(unsure))
        fits = sum(self._settle(request, *split, unsure, outputs) for split in splits.items())
        return Block(outputs, fits=fits)

    def _poll(self, request: Request, rows: Array, found: Neighbors) -> tuple[Outputs, Array]:
        """Each member's outputs for some rows, and which of them only the estimator can tell."""
        space, sizes = self.lists.space, request.round.train_sizes
        ks, by_distance = self.ks[request.members], self.by_distance[request.members]
        by_products = not space.has_tree or ks.max() >= sizes.min() // 2
        evidence = (
            self.data.truth[found.ids],
            found.distances,
            space.rounding(rows, found.distances, by_products),
            found.ids.shape[1] == sizes.max(),
        )
        tolerance = 1e-5 if space.points.dtype == np.float32 else 1e-8
        counts, places = np.unique(ks, return_inverse=True)
        kinds, kind_of = np.unique(by_distance, return_inverse=True)
        read = [self._read(Poll(*evidence, counts, kind, tolerance), request) for kind in kinds]
        order = kind_of * len(counts) + places
        outputs = Outputs.concatenate([outputs for outputs, _ in read], axis=0)
        return outputs.pick(order), np.vstack([unsure for _, unsure in read])[order]

    def _read(self, poll: Poll, request: Request) -> tuple[Outputs, Array]:
        if self.data.classes is None:
            return Outputs(poll.means()), poll.swing > 0
        shares = poll.shares(len(self.data.classes))
        if not request.need.scores:
            return Outputs(shares.argmax(axis=0)), poll.is_close(shares)
        outputs = Outputs(shares.argmax(axis=0), np.moveaxis(shares, 0, -1))
        return outputs, poll.is_close(shares) | (poll.swing > 0)

    def _settle(
        self, request: Request, split: int, positions: Array, unsure: Array, outputs: Outputs
    ) -> int:
        """Ask the estimator itself about the unsure rows of one split. Returns the fits taken."""
        train, fitted = request.round.train(split), {}
        for slot in np.flatnonzero(unsure[:, positions].any(axis=1)):
            estimator, own = (
                self.estimators[request.members[slot]],
                positions[unsure[slot, positions]],
            )
            # Fitting looks at k only to choose between a tree and brute force.
            is_large = estimator.n_neighbors >= len(train) // 2
            if is_large not in fitted:
                fitted[is_large] = fit_rows(estimator, self.data, train)
            model = fitted[is_large]
            model.n_neighbors, model.weights = estimator.n_neighbors, estimator.weights
            X = self.data.take(request.tested.rows[own])
            settled = respond(model, X, self.data, request.need)
            for name in ("predicted", "scores"):
                if (values := getattr(settled, name)) is not None:
                    getattr(outputs, name)[slot, own] = values[0]
        return len(fitted)


def _power(estimator: Any) -> float | None:
    return estimator.p if estimator.metric == "minkowski" else _POWERS.get(estimator.metric)


class NeighborsEngine(Engine):
    name = "neighbors"

    def key(self, estimator: Any, data: Dataset) -> Hashable | Declined | None:
        kinds = ("KNeighborsClassifier", "KNeighborsRegressor")
        if not is_exactly(estimator, "sklearn.neighbors", *kinds):
            return None
        if reason := _unknown_setting(estimator) or _unknown_data(estimator, data):
            return Declined(reason)
        names = ("metric", "p", "algorithm", "leaf_size")
        return type(estimator).__name__, *(getattr(estimator, name) for name in names)

    def family(self, estimators: Sequence[Any], data: Dataset) -> Family:
        return NeighborModels(estimators, data)


def _unknown_setting(estimator: Any) -> str | None:
    if estimator.weights not in ("uniform", "distance", None) or estimator.n_neighbors is None:
        return "it knows a number of neighbours, weighted uniformly or by distance"
    is_cosine = estimator.metric == "cosine" and estimator.algorithm in ("auto", "brute")
    if estimator.metric_params or not (is_cosine or (_power(estimator) or 0) >= 1):
        return "it knows the Minkowski and cosine distances"
    return None


def _unknown_data(estimator: Any, data: Dataset) -> str | None:
    if (data.classes is None) != (type(estimator).__name__ == "KNeighborsRegressor"):
        return "the target is not of the model's kind"
    if data.classes is not None and data.truth.ndim > 1:
        return "there are several columns of classes"
    if not data.is_matrix:
        return "X is not a matrix of numbers"
    return None
