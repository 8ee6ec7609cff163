"""Held-out predictions against the truth."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.ticker import NullFormatter

from outfold.core.arrays import Array
from outfold.core.losses import LossTable
from outfold.report.plots.style import BLUE, GREY, SQUARE, Picture, draw_dots, name_axes, name_ticks

_MOST_DOTS = 5000
_MOST_CLASSES, _MOST_NAMED, _MOST_ANNOTATED = 200, 20, 8
_DENSITY = LinearSegmentedColormap.from_list("density", ["#BFDDEE", BLUE, "#002A42"])
_SHARE = LinearSegmentedColormap.from_list("share", ["#F7FAFC", BLUE])


def predicted_against_true(title: str, table: LossTable) -> Picture:
    assert table.outputs.predicted is not None
    truth, predicted = table.layout.cells.truth, table.outputs.predicted[0]
    caption = "Each row, as predicted by a model that was not trained on it."
    if truth.ndim > 1:
        caption += f" This is the first of {truth.shape[1]} targets."
        truth, predicted = truth[:, 0], predicted[:, 0]
    kept = (table.row_weights > 0) & np.isfinite(predicted)
    truth, predicted = truth[kept], predicted[kept]

    def draw(ax: Axes) -> None:
        low, high = _range_of(truth, predicted)
        if len(truth) > _MOST_DOTS:
            _draw_density(ax, truth, predicted, low, high)
        else:
            draw_dots(ax, truth, predicted)
        diagonal(ax, low, high)
        ax.locator_params(nbins=5)
        name_axes(ax, "true value", "predicted value", grid=None)

    return Picture(title, f"{caption} Perfect predictions lie on the diagonal.", draw, SQUARE)


def _range_of(truth: Array, predicted: Array) -> tuple[float, float]:
    low, high = min(truth.min(), predicted.min()), max(truth.max(), predicted.max())
    margin = 0.03 * (high - low or abs(high) or 1)
    return low - margin, high + margin


def _draw_density(ax: Axes, truth: Array, predicted: Array, low: float, high: float) -> None:
    counts = np.histogram2d(predicted, truth, 120, [[low, high], [low, high]])[0]
    image = ax.imshow(
        counts,
        _DENSITY,
        LogNorm(1, max(counts.max(), 10)),
        origin="lower",
        extent=(low, high, low, high),
        interpolation="none",
    )
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.035, 1)), format="{x:,.0f}")
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    bar.ax.set_title("rows", fontsize="small")
    bar.outline.set_visible(False)


def diagonal(ax: Axes, low: float, high: float) -> None:
    ax.plot([low, high], [low, high], color=GREY, linewidth=1, linestyle="--")
    ax.set(xlim=(low, high), ylim=(low, high), aspect="equal")


def confusion(title: str, table: LossTable) -> Picture:
    assert table.layout.classes is not None
    shown, shares = confusion_shares(table)
    names = table.layout.classes[shown].tolist()
    caption = "Each line shows where the held-out rows of one true class went."
    if len(shown) < len(table.layout.classes):
        caption += f" These are the {len(shown)} commonest classes."

    is_small = len(names) <= _MOST_ANNOTATED

    def draw(ax: Axes) -> None:
        image = ax.imshow(
            shares, _SHARE, vmin=0, vmax=1 if is_small else None, interpolation="none"
        )
        if is_small:
            _write_shares(ax, shares)
        else:
            ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.035, 1)), format="{x:.0%}")
        if len(names) <= _MOST_NAMED:
            crowded = len(names) * max(len(str(name)) for name in names) > 32
            slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
            name_ticks(ax.xaxis, names, 16, fontsize="small", **slant)
            name_ticks(ax.yaxis, names, 16, fontsize="small")
        order = "" if len(names) <= _MOST_NAMED else ", in sorted order"
        name_axes(ax, f"predicted class{order}", f"true class{order}", grid=None)

    return Picture(title, caption, draw, SQUARE)


def confusion_shares(table: LossTable) -> tuple[Array, Array]:
    """The commonest classes, and the share of each one's weight that went to each of them."""
    assert table.layout.classes is not None and table.outputs.predicted is not None
    truth, said, weights = table.layout.cells.truth, table.outputs.predicted[0], table.row_weights
    totals = np.bincount(truth, weights, len(table.layout.classes))
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
    side = len(shown) + 1
    place = np.full(len(totals), len(shown))
    place[shown] = np.arange(len(shown))
    sums = np.bincount(place[truth] * side + place[said], weights, side**2).reshape(side, side)
    with np.errstate(invalid="ignore"):
        return shown, sums[:-1, :-1] / totals[shown, None]


def _write_shares(ax: Axes, shares: Array) -> None:
    size = "medium" if len(shares) <= 5 else "x-small"
    for (true, said), share in np.ndenumerate(shares):
        if share > 0:
            text = f"{share:.0%}" if share >= 0.005 else "<1%"
            colour = "white" if share > 0.8 else "black"
            ax.text(said, true, text, ha="center", va="center", color=colour, size=size)
