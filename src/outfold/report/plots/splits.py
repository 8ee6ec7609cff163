"""Which rows each split of a plan trains and tests on."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from outfold.core.arrays import Array
from outfold.core.data import Structure
from outfold.core.schedule import Schedule
from outfold.report.plots.style import (
    VERMILION,
    WIDE,
    Picture,
    add_legend,
    name_axes,
    name_ticks,
    whole_ticks,
)

# More columns than this would be thinner than a pixel.
_MOST_SPLITS, _MOST_COLUMNS = 20, 300
UNUSED, TRAIN, TEST = range(3)
_ROLES = {TRAIN: ("training", "#A9D3EE"), TEST: ("test", VERMILION), UNUSED: ("unused", "#F0F2F4")}


def split_diagram(schedule: Schedule, structure: Structure) -> Picture:
    order, ordering = _row_order(structure)
    splits = np.unique(np.linspace(0, len(schedule) - 1, _MOST_SPLITS).round().astype(int))
    strips = np.array([_strip(_roles(schedule, split, structure.n)[order]) for split in splits])
    some = "" if len(splits) == len(schedule) else f" ({len(splits)} of {len(schedule):,})"

    def draw(ax: Axes) -> None:
        colours = np.array([to_rgb(_ROLES[role][1]) for role in sorted(_ROLES)])
        for place, strip in enumerate(strips):
            extent = (0, structure.n, place + 0.4, place - 0.4)
            ax.imshow(colours[strip][None], aspect="auto", extent=extent, interpolation="none")
        ax.set(xlim=(0, structure.n), ylim=(len(splits) - 0.5, -0.5))
        name_ticks(ax.yaxis, [f"{split:,}" for split in splits], fontsize="small")
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        whole_ticks(ax.xaxis)
        used = [look for role, look in _ROLES.items() if role != UNUSED or (strips == role).any()]
        add_legend(ax, [(name, Patch(color=colour)) for name, colour in used])
        name_axes(ax, f"rows, {ordering}", f"split{some}", grid=None)

    size = (WIDE[0], 1.0 + 0.8 * np.sqrt(len(splits)))
    return Picture(schedule.design.description, "", draw, size)


def _row_order(structure: Structure) -> tuple[Array, str]:
    """The order that shows what the plan respects."""
    if structure.times is not None:
        return np.argsort(structure.times.ranks, kind="stable"), "in order of time"
    if structure.group_names is not None:
        return np.argsort(structure.units, kind="stable"), "group by group"
    return np.arange(structure.n), "in the order given"


def _roles(schedule: Schedule, split: int, n: int) -> Array:
    round, own, _ = next(schedule.pieces(range(split, split + 1)))
    roles = np.full(n, UNUSED, dtype=np.int8)
    roles[round.train(own.start)] = TRAIN
    roles[round.test(own.start)] = TEST
    return roles


def _strip(roles: Array) -> Array:
    """The roles of evenly spaced rows. A test set too small to be met is still shown."""
    columns = min(len(roles), _MOST_COLUMNS)
    strip = roles[(2 * np.arange(columns) + 1) * len(roles) // (2 * columns)]
    if TEST not in strip:
        strip[np.flatnonzero(roles == TEST) * columns // len(roles)] = TEST
    return strip
