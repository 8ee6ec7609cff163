"""The candidates of a search: along one parameter, or ranked."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from outfold.api.select import Selection
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError
from outfold.core.learner import describe
from outfold.report.plots.forest import Line, forest
from outfold.report.plots.style import (
    BLUE,
    GREEN,
    GREY,
    Picture,
    add_legend,
    draw_dots,
    draw_series,
    metric_label,
    name_axes,
    name_ticks,
    scale_to,
    short,
    whole_ticks,
)

Params = Mapping[str, Any]


@dataclass(frozen=True)
class Sweep:
    """One parameter as an axis. A candidate without it is at NaN.

    ``labels`` are set when numbers are mixed with other values, as ``max_depth`` is with None.
    ``line`` lists the candidates that differ from the winner in this parameter only,
    and ``held`` says, for a title, what they share.
    """

    label: str
    held: str
    positions: Array
    labels: Sequence[str] | None
    line: Array

    def name_axis(self, ax: Axes) -> None:
        if self.labels is not None:
            name_ticks(ax.xaxis, self.labels, 12)
            return
        if (np.nan_to_num(self.positions) % 1 == 0).all():
            whole_ticks(ax.xaxis)
        scale_to(ax, "x", self.positions)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def find_sweep(candidates: Sequence[Params], winner: int) -> Sweep | None:
    """The winner's numeric parameter that takes the most values, if any takes two."""
    counts = {
        name: len({params[name] for params in candidates if _is_number(params.get(name))})
        for name in candidates[winner]
    }
    name = max(counts, key=counts.__getitem__, default=None)
    if name is None or counts[name] < 2:
        return None
    positions, labels = _positions(candidates, name)
    others = [describe({k: v for k, v in params.items() if k != name}) for params in candidates]
    line = np.flatnonzero(np.isfinite(positions) & (np.array(others) == others[winner]))
    line = line[np.argsort(positions[line], kind="stable")]
    shared = briefly({k: v for k, v in candidates[winner].items() if k != name})
    held = f", at {short(shared, 50)}" if shared and len(line) > 1 else ""
    return Sweep(short(name, 60), held, positions, labels, line)


def _positions(candidates: Sequence[Params], name: str) -> tuple[Array, list[str] | None]:
    values = [params[name] for params in candidates if name in params]
    if all(map(_is_number, values)):
        return np.array([params.get(name, np.nan) for params in candidates], dtype=float), None

    def label(value: Any) -> str:
        return f"{value:g}" if _is_number(value) else str(value)

    ordered = sorted(values, key=lambda value: value if _is_number(value) else np.inf)
    places = {text: place for place, text in enumerate(dict.fromkeys(map(label, ordered)))}
    positions = [places[label(p[name])] if name in p else np.nan for p in candidates]
    return np.array(positions, dtype=float), list(places)


def validation_curve(selection: Selection, sweep: Sweep) -> Picture:
    caption = (
        "The shade round the curve is one standard error between folds. Candidates in the level "
        "band are within one standard error of the best."
    )
    if len(sweep.line) < np.isfinite(sweep.positions).sum():
        caption += " Grey dots differ from the chosen candidate in other parameters too."

    def draw(ax: Axes) -> None:
        entries = [
            *draw_others(ax, sweep, selection.estimates),
            *_draw_validation(ax, sweep, selection),
            *_draw_training(ax, sweep, selection),
            *_draw_margin(ax, selection),
            draw_chosen(ax, sweep, selection.estimates, selection.best_index),
        ]
        add_legend(ax, entries)
        sweep.name_axis(ax)
        scale_to(ax, "y", selection.estimates)
        name_axes(ax, sweep.label, metric_label(selection.tables[0].metric))

    return Picture(f"Validation curve of {selection.name}{sweep.held}", caption, draw)


def briefly(params: Params) -> str:
    """The parameters without the names of their steps, unless two would then be alike."""
    brief = {name.rpartition("__")[2]: value for name, value in params.items()}
    return describe(brief if len(brief) == len(params) else params)


def draw_others(ax: Axes, sweep: Sweep, estimates: Array) -> list[tuple[str, Any]]:
    others = np.setdiff1d(np.flatnonzero(np.isfinite(sweep.positions)), sweep.line)
    if not len(others):
        return []
    return [("other candidates", draw_dots(ax, sweep.positions[others], estimates[others], GREY))]


def _draw_validation(ax: Axes, sweep: Sweep, selection: Selection) -> list[tuple[str, Any]]:
    if len(sweep.line) < 2:
        return []
    x, y = sweep.positions[sweep.line], selection.estimates[sweep.line]
    errors = selection.standard_errors[sweep.line]
    ax.fill_between(x, y - errors, y + errors, color=BLUE, alpha=0.15, linewidth=0)
    return [("validation", draw_series(ax, 0, x, y))]


def _draw_training(ax: Axes, sweep: Sweep, selection: Selection) -> list[tuple[str, Any]]:
    if len(sweep.line) < 2:
        return []
    try:
        training = selection.training[sweep.line]
    except OutfoldError:  # The result was saved without them, or its data has changed.
        return []
    return [("training", draw_series(ax, 1, sweep.positions[sweep.line], training))]


def _draw_margin(ax: Axes, selection: Selection) -> list[tuple[str, Any]]:
    sign = selection.tables[0].metric.sign
    best = np.nanargmin(sign * selection.estimates)
    score, error = selection.estimates[best], selection.standard_errors[best]
    if np.isnan(error):
        return []
    band = ax.axhspan(score, score + sign * error, color=GREEN, alpha=0.2, linewidth=0)
    return [("within 1 SE of the best", band)]


def draw_chosen(ax: Axes, sweep: Sweep, scores: Array, winner: int) -> tuple[str, Any]:
    look: dict[str, Any] = {"markersize": 11, "markerfacecolor": "none", "markeredgewidth": 1.5}
    colour = ax.xaxis.label.get_color()
    return "chosen", ax.plot(sweep.positions[winner], scores[winner], "o", c=colour, **look)[0]


def winner_first(losses: Array, winner: int) -> list[int]:
    """The winner, then by rank the other candidates that have a score."""
    ranked = np.argsort(losses, kind="stable")
    return list(dict.fromkeys([winner, *ranked[np.isfinite(losses[ranked])].tolist()]))


def ranked_candidates(selection: Selection) -> Picture:
    metric, winner = selection.tables[0].metric, selection.best_index
    estimates, errors = selection.estimates, selection.standard_errors
    lines = [
        Line(
            briefly(selection.candidates[i]) or selection.name,
            estimates[i],
            estimates[i] - errors[i],
            estimates[i] + errors[i],
            marked=i == winner,
        )
        for i in winner_first(metric.sign * estimates, winner)
    ]
    caption = (
        "The chosen candidate, then the others by rank. Bars are one standard error between "
        "folds, not intervals, and the best of these scores is optimistic."
    )
    label = f"{metric_label(metric)}, ± 1 SE"
    return forest(f"Candidates of {selection.name}", caption, lines, label)
