"""What all pictures share: colours, and labels that stay text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from outfold.core.metric import Metric
from outfold.core.result import printable

# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE, VERMILION, GREEN = "#0072B2", "#D55E00", "#009E73"
ORANGE, PURPLE, SKY = "#E69F00", "#CC79A7", "#56B4E9"
GREY = "#7A8594"
# Lines differ in dash and marker too, so that they survive printing in black.
SERIES: tuple[dict[str, Any], ...] = (
    {"color": BLUE, "linestyle": "-", "marker": "o"},
    {"color": VERMILION, "linestyle": "--", "marker": "s"},
    {"color": GREEN, "linestyle": "-.", "marker": "^"},
    {"color": PURPLE, "linestyle": (0, (1, 1)), "marker": "D"},
    {"color": ORANGE, "linestyle": (0, (5, 1, 1, 1, 1, 1)), "marker": "v"},
    {"color": SKY, "linestyle": (0, (7, 2)), "marker": "P"},
)
# Matplotlib would read $...$ as mathematics, or hand the text to TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
WIDE, SQUARE = (8.6, 3.6), (4.2, 3.9)
_MOST_MARKERS = 40


@dataclass(frozen=True)
class Picture:
    """A drawing, and the words that go with it on a page. ``size`` is in inches."""

    title: str
    caption: str
    draw: Callable[[Axes], None]
    size: tuple[float, float] = WIDE

    @property
    def is_wide(self) -> bool:
        return self.size[0] > SQUARE[0]

    def draw_on(self, ax: Axes) -> None:
        self.draw(ax)
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(GREY)
        ax.tick_params(which="both", color=GREY)
        ax.set_axisbelow(True)

    def show(self, ax: Axes | None) -> Axes:
        """Draw with a title, on the caller's axes or on a new pyplot figure."""
        if ax is None:
            import matplotlib.pyplot as plt

            width, height = self.size
            ax = plt.subplots(figsize=(width, height + 0.3), layout="constrained")[1]
        self.draw_on(ax)
        ax.set_title(short(self.title, 90), loc="left", fontsize="medium", **LITERAL)
        return ax


def short(text: object, most: int = 40) -> str:
    """A label that fits. The middle goes, because labels often differ only at their ends."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def metric_label(metric: Metric) -> str:
    return score_label(metric.name, metric.greater_is_better)


def score_label(name: str, greater_is_better: bool) -> str:
    return f"{short(name)} ({'higher' if greater_is_better else 'lower'} is better)"


def name_axes(ax: Axes, x: str, y: str = "", grid: Any = "y") -> None:
    ax.set_xlabel(x, **LITERAL)
    ax.set_ylabel(y, **LITERAL)
    if grid:
        ax.grid(axis=grid, color=GREY, alpha=0.2, linewidth=0.6)


def name_ticks(axis: Axis, names: Sequence[Any], most: int = 40, **text: Any) -> None:
    """Label the positions 0, 1, 2 and so on."""
    axis.set_ticks(range(len(names)), [short(name, most) for name in names], **LITERAL, **text)


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def add_legend(ax: Axes, entries: Sequence[tuple[Any, Any]], where: str = "beside") -> None:
    """A legend of (name, artist) pairs. Beside the plot it can hide no data."""
    place: dict[str, Any] = {"loc": where}
    if where == "beside":
        place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
    # Names are set afterwards: Matplotlib drops an entry whose name starts with an underscore.
    artists = [artist for _, artist in entries]
    legend = ax.legend(artists, ["-"] * len(artists), frameon=False, fontsize="small", **place)
    for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=short(name, 28), **LITERAL)


def scale_to(ax: Axes, which: str, values: Any) -> None:
    """Use a logarithmic axis if a linear one would crowd most of ``values`` at its low end."""
    values = np.unique(np.asarray(values, dtype=float))
    values = values[np.isfinite(values)]
    if len(values) < 2 or values[0] <= 0 or values[-1] < 20 * values[0]:
        return
    if len(values) > 2 and np.median(values) > 0.3 * values[-1]:
        return
    ax.set(**{f"{which}scale": "log"})
    axis = ax.xaxis if which == "x" else ax.yaxis
    axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axis.set_minor_formatter(NullFormatter())


def draw_dots(ax: Axes, x: Any, y: Any, colour: str = BLUE) -> Any:
    """Many dots are made fainter, and become one image so that the file stays small."""
    many = len(x) > 500
    size, alpha = (7, 0.3) if many else (14, 0.55)
    return ax.scatter(x, y, size, colour, alpha=alpha, linewidths=0, rasterized=many)


def draw_series(ax: Axes, index: int, x: Any, y: Any, linewidth: float = 1.6) -> Line2D:
    """Draw the ``index``-th line of a picture. Markers go when they would merge."""
    look = SERIES[index] if len(x) <= _MOST_MARKERS else SERIES[index] | {"marker": ""}
    return ax.plot(x, y, markersize=2.5 * linewidth, linewidth=linewidth, **look)[0]
