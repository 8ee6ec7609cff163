"""The bootstrap's estimators, a permutation test's null, and a simulation's intervals."""

import numpy as np
from matplotlib.axes import Axes

from outfold.api.bootstrap import BootstrapError
from outfold.api.permutation import PermutationTest
from outfold.api.simulate import Simulation
from outfold.core.arrays import Array
from outfold.report.plots.forest import Line, forest
from outfold.report.plots.style import (
    BLUE,
    GREY,
    VERMILION,
    Picture,
    add_legend,
    metric_label,
    name_axes,
    short,
    whole_ticks,
)

_MOST_INTERVALS = 100


def bootstrap_estimators(result: BootstrapError) -> Picture:
    names, values = result.columns().values()
    lines = [Line(n, value, marked=n == ".632+") for n, value in zip(names, values, strict=True)]
    caption = (
        "The apparent score flatters the model, and the out-of-bag score is too harsh. .632+ moves "
        "towards the latter the more the model overfits. No-information is the score by chance."
    )
    return forest(f"Bootstrap estimates for {result.name}", caption, lines, short(result.metric))


def _histogram(ax: Axes, values: Array) -> object:
    values = values[np.isfinite(values)]
    bins = int(np.clip(len(np.unique(values)) // 4, 5, 30))
    whole_ticks(ax.yaxis)
    return ax.hist(values, bins, color=GREY, alpha=0.5, rwidth=0.92)[2]


def null_distribution(test: PermutationTest) -> Picture:
    def draw(ax: Axes) -> None:
        bars, observed = _histogram(ax, test.null), ax.axvline(test.estimate, color=BLUE, lw=2)
        add_legend(ax, [("shuffled target", bars), ("real target", observed)])
        name_axes(ax, metric_label(test.evaluation.table.metric), "shuffles")

    caption = "The p-value is the share of all runs that score at least as well as the real one."
    return Picture(f"{test.evaluation.name} against chance", caption, draw)


def simulated_estimates(simulation: Simulation) -> Picture:
    def draw(ax: Axes) -> None:
        bars = _histogram(ax, simulation.estimates)
        truth = ax.axvline(simulation.truth, color=BLUE, lw=2)
        add_legend(ax, [("estimates", bars), ("truth", truth)])
        name_axes(ax, metric_label(simulation.evaluations[0].table.metric), "data sets")

    caption = "The truth is the mean, over the data sets, of what the design estimates."
    return Picture("Estimates on the simulated data sets", caption, draw)


def simulated_intervals(simulation: Simulation) -> Picture:
    order = np.argsort(simulation.estimates[:_MOST_INTERVALS])
    intervals = [simulation.evaluations[index].interval() for index in order]
    low, high = np.array([(one.low, one.high) for one in intervals]).T
    truths, places = simulation.truths[simulation.metric][order], np.arange(1, len(order) + 1)
    covers = (low <= truths) & (truths <= high)

    def draw(ax: Axes) -> None:
        held = ax.vlines(places[covers], low[covers], high[covers], GREY, alpha=0.5)
        missed = ax.vlines(places[~covers], low[~covers], high[~covers], VERMILION, linewidth=3)
        (truth,) = ax.plot(places, truths, "_", color=BLUE, markeredgewidth=1.5)
        add_legend(ax, [("holds the truth", held), ("misses it", missed), ("truth", truth)])
        whole_ticks(ax.xaxis)
        name_axes(ax, "data sets, in order of their estimate", short(simulation.metric))

    caption = f"The first {len(order)} data sets. About one interval in twenty should miss."
    return Picture("95% intervals against the truth", caption, draw)
