"""Find the nearest rows, and say how much of each distance may be rounding."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from outfold.core.arrays import Array

# scikit-learn searches a tree up to this many columns, and multiplies matrices beyond.
TREE_COLUMNS = 15
_QUERIES_AT_ONCE = 128
_TILE = 8192


@dataclass(frozen=True, eq=False)
class Neighbors:
    """For each query, the ids of some rows and their distances, nearest first."""

    ids: Array
    distances: Array

    def take(self, queries: Any) -> "Neighbors":
        return Neighbors(self.ids[queries], self.distances[queries])

    def first(self, allowed: Array, count: int) -> "Neighbors":
        """The first ``count`` allowed neighbours. Each query must have as many."""
        kept = allowed & (allowed.cumsum(axis=1) <= count)
        return Neighbors(self.ids[kept].reshape(-1, count), self.distances[kept].reshape(-1, count))


@dataclass(frozen=True, eq=False)
class Space:
    """Points under a Minkowski distance of order ``power``, or the cosine distance for None."""

    points: Any
    power: float | None
    algorithm: str

    @property
    def has_tree(self) -> bool:
        if self.power is None or sparse.issparse(self.points) or self.algorithm == "brute":
            return False
        return self.points.shape[1] <= TREE_COLUMNS

    def index(self, rows: Array) -> "Index":
        points = self.points[rows]
        if self.has_tree:
            return Index(self, rows, _Tree(points, self.power))
        if self.power == 2 and not sparse.issparse(points):
            return Index(self, rows, _Products(points))
        from sklearn.neighbors import NearestNeighbors

        metric = {"metric": "cosine"} if self.power is None else {"p": self.power}
        return Index(self, rows, NearestNeighbors(algorithm="brute", **metric).fit(points))

    def rounding(self, queries: Array, distances: Array, by_products: bool) -> Array:
        """A bound on the error of each distance, here or in the estimator itself.

        A Euclidean distance found ``by_products`` is the root of a difference of large numbers.
        """
        is_single = self.points.dtype == np.float32
        unit = 4 * (min(self.points.shape[1], 1000) + 2) * np.finfo(np.float64).eps
        relative = 8 * np.finfo(np.float32).eps if is_single else unit
        if self.power is None:
            return np.full(distances.shape, relative)
        if self.power != 2 or not by_products:
            return relative * distances
        blur = unit * _squared_norms(self.points[queries])[:, None]
        return relative * distances + blur / np.maximum(distances, np.sqrt(blur) + 1e-300)


@dataclass(frozen=True, eq=False)
class Index:
    space: Space
    rows: Array
    searcher: Any

    def nearest(self, queries: Array, count: int) -> Neighbors:
        distances, positions = self.searcher.kneighbors(self.space.points[queries], count)
        return Neighbors(self.rows[positions], distances.astype(np.float64, copy=False))


def _squared_norms(points: Any) -> Array:
    if sparse.issparse(points):
        return np.asarray(points.astype(np.float64).power(2).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", points, points, dtype=np.float64)


class _Tree:
    def __init__(self, points: Array, power: Any) -> None:
        from scipy.spatial import cKDTree

        self.tree, self.power = cKDTree(points, leafsize=32, balanced_tree=False), power

    def kneighbors(self, queries: Array, count: int) -> tuple[Array, Array]:
        distances, positions = self.tree.query(queries, count, p=self.power)
        return distances.reshape(-1, count), positions.reshape(-1, count)


class _Products:
    """Euclidean neighbours from ``[x 1] @ [-2y |y|^2]``, which ranks as the distance does."""

    def __init__(self, points: Array) -> None:
        self.size, width = points.shape
        self.table = np.zeros((-(-self.size // 64) * 64, width + 1))
        np.multiply(points, -2.0, out=self.table[: self.size, :-1])
        self.table[: self.size, -1] = _squared_norms(points)
        self.table[self.size :, -1] = 1e300

    def kneighbors(self, queries: Array, count: int) -> tuple[Array, Array]:
        extended = np.column_stack([queries, np.ones(len(queries))])
        starts = range(0, len(queries), _QUERIES_AT_ONCE)
        found = [self._nearest(extended[at : at + _QUERIES_AT_ONCE], count) for at in starts]
        ranks, positions = (np.concatenate(parts) for parts in zip(*found, strict=True))
        return np.sqrt(np.maximum(ranks + _squared_norms(queries)[:, None], 0)), positions

    def _nearest(self, extended: Array, count: int) -> tuple[Array, Array]:
        values, positions = [], []
        for start in range(0, len(self.table), _TILE):
            ranks = extended @ self.table[start : start + _TILE].T
            columns = _shortlist(ranks, count)
            values.append(_per_row(ranks, columns))
            positions.append(columns + start)
        ranks, columns = np.hstack(values), np.hstack(positions)
        best = np.argpartition(ranks, count - 1, axis=1)[:, :count]
        best = _per_row(best, np.argsort(_per_row(ranks, best), axis=1))
        return _per_row(ranks, best), _per_row(columns, best)


def _shortlist(values: Array, count: int) -> Array:
    """Columns that include each row's ``count`` smallest values.

    Those lie in the ``count`` bundles of columns with the smallest minima, and a minimum costs
    a fraction of a partition. The width is a multiple of 64.
    """
    rows, width = values.shape
    size = min(2 ** int(math.log2(max(width / count, 1)) / 2), 64)
    if size == 1:
        return np.broadcast_to(np.arange(width), values.shape)
    minima = values.reshape(rows, size, -1).min(axis=1)
    bundles = np.argpartition(minima, count - 1, axis=1)[:, None, :count]
    return (bundles + np.arange(0, width, width // size)[:, None]).reshape(rows, -1)


def _per_row(values: Array, columns: Array) -> Array:
    """``take_along_axis``, which is several times slower."""
    return values.ravel().take(columns + np.arange(0, values.size, values.shape[1])[:, None])
