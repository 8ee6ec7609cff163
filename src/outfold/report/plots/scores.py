"""A metric split by split, and by how far ahead the forecast was."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from outfold.core.arrays import Array, segment_sums
from outfold.core.estimate import Estimate
from outfold.core.losses import LossTable
from outfold.report.plots.style import (
    BLUE,
    GREY,
    WIDE,
    Picture,
    add_legend,
    draw_series,
    metric_label,
    name_axes,
    whole_ticks,
)
from outfold.stats.horizons import horizon_columns

_MOST_DOTS = 200


def split_scores(title: str, table: LossTable, estimate: Estimate) -> Picture:
    starts, scores = _pooled_runs(table)
    is_pooled = len(starts) < len(table.split_weights)
    dot = "a run of splits" if is_pooled else "one split"
    order = ", in order of time" if table.layout.design.kind == "rolling" else ""

    def draw(ax: Axes) -> None:
        dots = ax.plot(starts, scores, "o", color=GREY, markersize=5 if len(starts) < 50 else 3)
        entries: list[tuple[str, object]] = [
            (dot, dots[0]),
            ("estimate", ax.axhline(estimate.value, color=BLUE)),
        ]
        if estimate.has_interval:
            band = ax.axhspan(estimate.low, estimate.high, color=BLUE, alpha=0.12, linewidth=0)
            entries.append((f"{estimate.level:.0%} interval", band))
        add_legend(ax, entries)
        whole_ticks(ax.xaxis)
        name_axes(ax, f"split{order}", metric_label(table.metric))

    caption = "The interval is that of the estimate, so single splits may well fall outside it."
    return Picture(title, caption, draw, (WIDE[0], 3.1))


def _pooled_runs(table: LossTable) -> tuple[Array, Array]:
    """The first split and the score of each run of splits. A run is one split if they are few."""
    weights = table.split_weights[:, None]
    offsets = np.unique(np.linspace(0, len(weights), _MOST_DOTS + 1).astype(int))
    sums = segment_sums(np.where(weights > 0, table.split_means, 0) * weights, offsets)
    with np.errstate(all="ignore"):
        return offsets[:-1], table.metric.value(sums / segment_sums(weights, offsets))


def has_horizons(table: LossTable) -> bool:
    layout = table.layout
    if layout.design.kind != "rolling" or table.metric.aggregation == "fold":
        return False
    # One split has one time at each horizon, which shows the times and not the horizons.
    return len(layout.tested) > 1 and len(horizon_columns(table)["horizon"]) > 1


def by_horizon(title: str, tables: Mapping[str, LossTable]) -> Picture:
    metric = next(iter(tables.values())).metric

    def draw(ax: Axes) -> None:
        entries = []
        for index, (name, table) in enumerate(tables.items()):
            horizons, _, scores = horizon_columns(table).values()
            entries.append((name, draw_series(ax, index, horizons, scores)))
        if len(entries) > 1:
            add_legend(ax, entries)
        whole_ticks(ax.xaxis)
        name_axes(ax, "horizon, in distinct times", metric_label(metric))

    caption = "Horizon 1 is the first time that each split tests. All splits are pooled."
    return Picture(title, caption, draw)
