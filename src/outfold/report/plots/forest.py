"""Values with intervals, one per line: models, their differences, a search's candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from outfold.core.estimate import Estimate, number
from outfold.report.plots.style import BLUE, GREY, LITERAL, WIDE, Picture, name_axes, name_ticks

_MOST_LINES = 15


@dataclass(frozen=True)
class Line:
    """``low`` and ``high`` are NaN where there is no interval. A ``marked`` line stands out."""

    name: str
    value: float
    low: float = np.nan
    high: float = np.nan
    marked: bool = False

    @classmethod
    def of(cls, name: str, estimate: Estimate, marked: bool = False) -> "Line":
        return cls(name, estimate.value, estimate.low, estimate.high, marked)

    @property
    def text(self) -> str:
        span = "" if np.isnan(self.low) else f"  ({number(self.low)} to {number(self.high)})"
        return number(self.value) + span


def forest(
    title: str, caption: str, lines: Sequence[Line], label: str, reference: float | None = None
) -> Picture:
    """The first lines, top down, with a rule at ``reference``."""
    shown = lines[:_MOST_LINES]
    if len(shown) < len(lines):
        caption += f" The first {len(shown)} of {len(lines):,} are shown."

    def draw(ax: Axes) -> None:
        if reference is not None:
            ax.axvline(reference, color=GREY, linewidth=1, linestyle="--")
        for place, line in enumerate(shown):
            _draw_line(ax, place, line)
        name_ticks(ax.yaxis, [line.name for line in shown])
        ax.yaxis.set_minor_locator(NullLocator())
        ax.set_ylim(len(shown) - 0.5, -0.5)
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        ax.locator_params(axis="x", nbins=6)
        name_axes(ax, label, grid="both")

    return Picture(title, caption, draw, (WIDE[0], 0.75 + 0.32 * len(shown)))


def _draw_line(ax: Axes, place: int, line: Line) -> None:
    colour = BLUE if line.marked else GREY
    ax.plot([line.low, line.high], [place, place], color=colour, linewidth=2)
    face = colour if line.marked else "white"
    ax.plot(line.value, place, "o", color=colour, markerfacecolor=face, markeredgewidth=1.5)
    beside = ax.get_yaxis_transform()
    ax.text(1.02, place, line.text, transform=beside, va="center", fontsize="small", **LITERAL)
