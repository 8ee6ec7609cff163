"""A linear smoother's residuals, and a search by one of its criteria."""

import numpy as np
from matplotlib.axes import Axes

from outfold.api.smoother import CriterionSelection, Smoother
from outfold.report.plots.forest import Line, forest
from outfold.report.plots.search import Sweep, briefly, draw_chosen, draw_others, winner_first
from outfold.report.plots.style import (
    GREY,
    Picture,
    add_legend,
    draw_dots,
    draw_series,
    name_axes,
    scale_to,
    score_label,
)

_MOST_DOTS = 5000


def residuals_by_leverage(fit: Smoother) -> Picture:
    residuals = fit.residuals.reshape(len(fit.leverages), -1)[:, 0]
    caption = "A row that is far to the right and far from zero pulls the fit towards itself."
    rows = np.arange(len(residuals))
    if len(rows) > _MOST_DOTS:
        caption += " The most extreme rows are shown, with a sample of the others."
        extreme = (np.argsort(-abs(v))[: _MOST_DOTS // 10] for v in (residuals, fit.leverages))
        rows = np.unique(np.concatenate([*extreme, rows[:: len(rows) // _MOST_DOTS + 1]]))

    def draw(ax: Axes) -> None:
        ax.axhline(0, color=GREY, linewidth=1, linestyle="--")
        draw_dots(ax, fit.leverages[rows], residuals[rows])
        name_axes(ax, "leverage", "leave-one-out residual")

    return Picture(f"Residuals and leverages of {fit.name}", caption, draw)


def criterion_curve(search: CriterionSelection, sweep: Sweep) -> Picture:
    def draw(ax: Axes) -> None:
        entries = draw_others(ax, sweep, search.estimates)
        x, y = sweep.positions[sweep.line], search.estimates[sweep.line]
        entries.append((search.criterion, draw_series(ax, 0, x, y)))
        add_legend(ax, [*entries, draw_chosen(ax, sweep, search.estimates, search.best_index)])
        sweep.name_axis(ax)
        scale_to(ax, "y", search.estimates)
        name_axes(ax, sweep.label, score_label(search.criterion, False))

    caption = "Each candidate is scored from its one fit on all rows."
    return Picture(f"{search.criterion} of {search.name}{sweep.held}", caption, draw)


def ranked_candidates(search: CriterionSelection) -> Picture:
    winner = search.best_index
    lines = [
        Line(briefly(search.candidates[i]) or search.name, search.estimates[i], marked=i == winner)
        for i in winner_first(search.estimates, winner)
    ]
    caption = "The best of these scores is optimistic for having been picked."
    label = score_label(search.criterion, False)
    return forest(f"Candidates of {search.name}", caption, lines, label)
