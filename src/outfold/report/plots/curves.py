"""The learning curve."""

from matplotlib.axes import Axes

from outfold.api.curve import LearningCurve
from outfold.report.plots.style import (
    BLUE,
    Picture,
    add_legend,
    draw_series,
    name_axes,
    scale_to,
    score_label,
    whole_ticks,
)


def learning_curve(curve: LearningCurve) -> Picture:
    lows, highs = zip(*((one.low, one.high) for one in curve.intervals), strict=True)

    def draw(ax: Axes) -> None:
        band = ax.fill_between(curve.sizes, lows, highs, color=BLUE, alpha=0.15, linewidth=0)
        validation = draw_series(ax, 0, curve.sizes, curve.validation)
        training = draw_series(ax, 1, curve.sizes, curve.train)
        add_legend(ax, [("validation", validation), ("95% interval", band), ("training", training)])
        whole_ticks(ax.xaxis)
        scale_to(ax, "x", curve.sizes)
        scale_to(ax, "y", curve.validation)
        name_axes(ax, "training rows", score_label(curve.metric, curve.greater_is_better))

    caption = (
        "Curves that have met point to bias, which more rows will not cure. "
        "A gap that is still closing points to variance, which they will."
    )
    return Picture(f"Learning curve of {curve.name}", caption, draw)
