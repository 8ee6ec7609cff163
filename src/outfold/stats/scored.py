"""The spread of a metric that is known only as one score per split, such as a scorer's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outfold.core.arrays import Array, encode
from outfold.core.losses import Layout, LossTable
from outfold.core.metric import Cells, Metric
from outfold.core.outputs import Outputs
from outfold.stats.serial import is_temporal, serial_spread, tested_times
from outfold.stats.spread import NoInterval, Spread, distinct_tested, overlap

_JACKKNIFE_BLOCKS = 20


def _contrast(values: Sequence[Array]) -> Array:
    return values[0] if len(values) == 1 else values[0] - values[1]


def spread_of_scores(tables: Sequence[LossTable]) -> Spread:
    """Of one table's estimate, or of the difference of two."""
    layout, weights = tables[0].layout, tables[0].split_weights
    if len(weights) == 1:
        scores = _contrast([_jackknifed(table) for table in tables])
        return Spread((len(scores) - 1) * float(np.var(scores - scores[0])), len(scores) - 1)
    scores = _contrast([table.split_scores for table in tables])
    if not is_temporal(layout):
        return _corrected(scores, weights, layout)
    scores, weights = scores[weights > 0], weights[weights > 0]
    return replace(serial_spread(weights * (scores - weights @ scores)), trials=np.nan)


def small_fold_bias(table: LossTable) -> float:
    """Average precision is too high on few rows: by about its excess over that of all folds."""
    if table.metric.name != "average_precision" or len(table.layout.tested) == 1:
        return 0.0
    cells = table.layout.cells
    pooled = Cells(cells.truth, cells.weights, cells.offsets[[0, -1]])
    return max(table.estimate - _score(table.metric, table.outputs, pooled), 0.0)


def _score(metric: Metric, outputs: Outputs, cell: Cells) -> float:
    return float(metric.tally(outputs, cell)[0, 0, 0] / metric.cell_weights(cell)[0])


def _jackknifed(table: LossTable) -> Array:
    """The score of a single test set without each of up to twenty blocks of it."""
    layout, metric, cells = table.layout, table.metric, table.layout.cells
    if metric.need.probes:
        raise NoInterval(f"{metric.name} gives one number for the one test set. Use K-fold")
    if is_temporal(layout):
        codes = encode(tested_times(layout))[1]
        blocks = encode(codes * (_JACKKNIFE_BLOCKS // 4) // (codes.max() + 1))[1]
    else:
        rows = layout.tested.rows
        codes = encode(rows if layout.groups is None else layout.groups[rows])[1]
        blocks = np.random.default_rng(0).permutation(codes.max() + 1)[codes] % _JACKKNIFE_BLOCKS
    scores = []
    for block in range(blocks.max() + 1):
        kept = np.flatnonzero(blocks != block)
        weights = None if cells.weights is None else cells.weights[kept]
        rest = Cells(cells.truth[kept], weights, np.array([0, len(kept)]))
        if not len(kept) or not metric.cell_weights(rest)[0]:
            raise NoInterval(f"the test set is too small to show how {metric.name} varies")
        scores.append(_score(metric, table.outputs.pick(slice(None), kept), rest))
    return np.array(scores)


def _corrected(scores: Array, weights: Array, layout: Layout) -> Spread:
    """Nadeau and Bengio's correction, with the number of splits held at one pass over the rows."""
    scores, weights = scores[weights > 0], weights[weights > 0]
    if len(scores) < 2:
        raise NoInterval("the metric has a value in one split only. Use more splits")
    passes = len(layout.tested.rows) / distinct_tested(layout)
    splits = 1 / float(weights @ weights)
    folds = max(splits / passes, 1.0)
    variance = float(np.cov(scores - scores[0], aweights=weights))
    return Spread(variance * (1 + overlap(layout)) / folds, max(folds - 1, min(splits - 1, 4), 1))
