"""ROC and calibration curves of one classifier or several."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes

from outfold.core.arrays import Array, RowSets
from outfold.core.losses import LossTable
from outfold.metrics.ranking import Ranking, by_threshold
from outfold.report.plots.predictions import diagonal
from outfold.report.plots.style import (
    SERIES,
    SQUARE,
    Picture,
    add_legend,
    draw_series,
    name_axes,
    short,
)
from outfold.stats.spread import distinct_tested

FALSE_RATES = np.linspace(0, 1, 501)
# A curve of 501 points needs no more folds or negative rows than these. Positive rows all count.
_MOST_FOLDS, _MOST_SCORES = 200, 2_000_000
_BINS, _FEWEST_IN_BIN = 10, 25


def mixed_folds(table: LossTable) -> Array:
    """The splits that test on two classes or more. Only they have a ROC curve."""
    return np.flatnonzero(Ranking(name="auc").cell_weights(table.layout.cells))


def roc_curves(table: LossTable) -> dict[int, Array]:
    """Per class, the true positive rate at ``FALSE_RATES``, averaged over the folds.

    Scores of different fits need not share a scale, so folds are never pooled. The area under
    such a curve is the metric ``auc``.
    """
    assert table.layout.classes is not None
    folds, classes = mixed_folds(table), len(table.layout.classes)
    folds = folds[:: -(-len(folds) // _MOST_FOLDS)]
    most = max(_MOST_SCORES // (len(folds) * classes), 200)
    sums, counts = np.zeros((classes, len(FALSE_RATES))), np.zeros(classes)
    for fold in folds:
        for label, curve in _fold_curves(table, fold, most):
            sums[label] += curve
            counts[label] += 1
    return {int(label): sums[label] / counts[label] for label in np.flatnonzero(counts)}


def _fold_curves(table: LossTable, fold: int, most: int) -> Iterator[tuple[int, Array]]:
    assert table.outputs.scores is not None
    cells = table.layout.cells
    rows = slice(cells.offsets[fold], cells.offsets[fold + 1])
    scores, truth = table.outputs.scores[0, rows], cells.truth[rows]
    weights = np.ones(len(truth)) if cells.weights is None else cells.weights[rows]
    members = RowSets.by_label(truth, scores.shape[1])
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(weights))
    present = np.flatnonzero(np.bincount(truth, weights)).tolist()
    for label in [1] if scores.shape[1] == 2 else present:
        # However they are shuffled, this many rows hold ``most`` negatives if the fold does.
        sample = shuffled[: most + len(members[label])]
        kept = np.concatenate([members[label], sample[truth[sample] != label]])
        hits, misses = by_threshold(scores[kept, label], truth[kept] == label, weights[kept])
        false, true = (np.append(0, np.cumsum(part) / part.sum()) for part in (misses, hits))
        yield label, np.interp(FALSE_RATES, false, true)


def roc(title: str, tables: Mapping[str, LossTable]) -> Picture:
    """One curve per model, or per class for one model with a few classes."""
    first = next(iter(tables.values()))
    classes = first.layout.classes
    assert classes is not None
    if len(tables) == 1 and 2 < len(classes) <= len(SERIES):
        curves = [(classes[label], curve) for label, curve in roc_curves(first).items()]
        subject = "Each class against the rest"
    else:
        curves = [(n, np.mean([*roc_curves(t).values()], axis=0)) for n, t in tables.items()]
        subject = f"The mean over {len(classes):,} classes of each against the rest"
        if len(classes) == 2:
            subject = f"Finding the class “{short(classes[1])}”"

    def draw(ax: Axes) -> None:
        diagonal(ax, -0.02, 1.02)
        entries = [
            (name, draw_series(ax, index, np.append(0, FALSE_RATES), np.append(0, curve)))
            for index, (name, curve) in enumerate(curves)
        ]
        if len(entries) > 1:
            add_legend(ax, entries, "lower right")
        name_axes(ax, "false positive rate", "true positive rate", grid=None)

    caption = f"{subject}, averaged over the test folds. The diagonal is chance."
    return Picture(title, caption, draw, SQUARE)


def calibration_points(table: LossTable) -> tuple[Array, Array, Array]:
    """Per bin of probability: its mean probability, share that came true, weight.

    The event is the second class of two, or else that the likeliest class is the true one.
    """
    assert table.outputs.scores is not None
    scores, truth, weights = table.outputs.scores[0], table.layout.cells.truth, table.row_weights
    claimed = np.ones_like(truth) if scores.shape[1] == 2 else scores.argmax(axis=1)
    chances = scores[np.arange(len(truth)), claimed]
    bins = np.clip(np.nan_to_num(chances * _BINS).astype(int), 0, _BINS - 1)
    # A row that is tested in several repeats is still one row.
    passes = len(truth) / distinct_tested(table.layout)
    bins = _merged(np.bincount(bins[weights > 0], minlength=_BINS) / passes)[bins]
    totals, said, seen = (
        np.bincount(bins, weights * values, _BINS) for values in (1, chances, truth == claimed)
    )
    used = totals > 0
    return said[used] / totals[used], seen[used] / totals[used], totals[used]


def _merged(counts: Array) -> Array:
    """A new bin for each bin. Neighbours join until they hold enough rows to show a share."""
    least = min(_FEWEST_IN_BIN, counts.sum() / 5)
    merged, current, held = np.zeros(len(counts), dtype=int), 0, 0.0
    for index, count in enumerate(counts):
        if held >= least and counts[index:].sum() >= least:
            current, held = current + 1, 0.0
        merged[index], held = current, held + count
    return merged


def calibration(title: str, tables: Mapping[str, LossTable]) -> Picture:
    classes = next(iter(tables.values())).layout.classes
    assert classes is not None
    event = f"“{short(classes[1], 18)}”" if len(classes) == 2 else "the likeliest class"

    def draw(ax: Axes) -> None:
        diagonal(ax, -0.04, 1.04)
        entries = []
        for index, (name, table) in enumerate(tables.items()):
            said, seen, shares = calibration_points(table)
            entries.append((name, draw_series(ax, index, said, seen, linewidth=1.1)))
            look = SERIES[index]
            ax.scatter(said, seen, 260 * shares, look["color"], marker=look["marker"], alpha=0.6)
        if len(entries) > 1:
            add_legend(ax, entries, "best")
        name_axes(ax, f"predicted probability of {event}", "share that came true", grid=None)

    caption = (
        "Held-out rows in bins of probability; larger marks hold more rows. "
        "Probabilities that mean what they say lie on the diagonal."
    )
    return Picture(title, caption, draw, SQUARE)
