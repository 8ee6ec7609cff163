"""The learning curve."""

from matplotlib.axes import Axes

from outfold.api.curve import LearningCurve
from outfold.report.plots.style import (
    BLUE,
    Picture,
    add_legend,
    line_style,
    name_axes,
    scale_to,
    score_label,
    whole_ticks,
)


def learning_curve(curve: LearningCurve) -> Picture:
    lows, highs = zip(*((one.low, one.high) for one in curve.intervals), strict=True)
    points = len(curve.sizes)

    def draw(ax: Axes) -> None:
        band = ax.fill_between(curve.sizes, lows, highs, color=BLUE, alpha=0.15, linewidth=0)
        (validation,) = ax.plot(curve.sizes, curve.validation, **line_style(0, points))
        (training,) = ax.plot(curve.sizes, curve.train, **line_style(1, points))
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
