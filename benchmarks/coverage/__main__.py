"""Run the study and print its tables as Markdown: ``python -m benchmarks.coverage``."""

import argparse
import tempfile
from itertools import chain, combinations
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from benchmarks.coverage.cache import simulations
from benchmarks.coverage.measures import covered, tested
from benchmarks.coverage.scenarios import DEVELOPMENT, HELD_OUT

PARTS = {"development": DEVELOPMENT, "held-out": HELD_OUT}


def measure_one(scenario, datasets, folder):
    singles, pairs, runs = [], [], simulations(scenario, datasets, folder)
    for metric in scenario.metrics:
        scored = {name: run.rescore(metric) for name, run in runs.items()}
        if not scenario.tied:
            singles += [covered((scenario.name, n, metric), run) for n, run in scored.items()]
        for a, b in combinations(scored, 2):
            labels = (scenario.name, f"{a}, {b}", metric)
            pairs.append(tested(labels, scored[a], scored[b], scenario.tied))
    return singles, pairs


def measure(scenarios, datasets, folder):
    return joined(Parallel(-1)(delayed(measure_one)(one, datasets, folder) for one in scenarios))


def joined(results):
    """The singles of all, and the pairs of all."""
    return tuple(list(chain(*side)) for side in zip(*results, strict=True))


def percent(share):
    return "" if np.isnan(share) else f"{100 * share:.1f}"


def show(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    print(f"### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n")


def summary(singles, pairs):
    ties = [pair for pair in pairs if pair.tied]
    others = [pair for pair in pairs if not pair.tied]
    powers = [(p.rejects, p.corrected_t_rejects) for p in others if p.single_run]
    powers = np.array([power for power in powers if not np.isnan(power[1])])

    def mean_and_worst(field):
        shares = [getattr(single, field) for single in singles]
        return f"{percent(np.nanmean(shares))} / {percent(np.nanmin(shares))}"

    return {
        "settings": str(len(singles)),
        "default coverage, mean / worst": mean_and_worst("coverage"),
        "settings under 93%": str(sum(single.coverage < 0.93 for single in singles)),
        "median width over the oracle's": f"{np.median([s.width for s in singles]):.2f}",
        "corrected t coverage, mean / worst": mean_and_worst("corrected_t"),
        "naive coverage, mean / worst": mean_and_worst("naive"),
        "pairs tied in risk": str(len(ties)),
        "worst size, default / corrected t": " / ".join(
            percent(np.fmax.reduce([np.nan, *(getattr(pair, field) for pair in ties)]))
            for field in ("rejects", "corrected_t_rejects")
        ),
        "other pairs": str(len(others)),
        "worst coverage of a true difference": percent(1 - max(pair.misses for pair in others)),
        "mean power on one run, default / corrected t": " / ".join(map(percent, powers.mean(0))),
        "pairs with less power than corrected t": f"{np.sum(np.diff(powers) > 0)} of {len(powers)}",
        "of those, by over 3 points": str(np.sum(np.diff(powers) > 0.03)),
        "pairs with over 3 points more power": str(np.sum(np.diff(powers) < -0.03)),
    }


def show_details(part, singles, pairs):
    show(
        f"Intervals, {part} settings",
        [
            "data and plan",
            "model",
            "metric",
            "coverage",
            "width",
            "withheld",
            "corrected t",
            "naive",
        ],
        [
            [
                *s.labels,
                percent(s.coverage),
                f"{s.width:.2f}",
                *map(percent, (s.withheld or np.nan, s.corrected_t, s.naive)),
            ]
            for s in singles
        ],
    )
    show(
        f"Paired tests, {part} settings",
        ["data and plan", "models", "metric", "rejects", "corrected t rejects", "coverage"],
        [
            [*p.labels, *map(percent, (p.rejects, p.corrected_t_rejects, 1 - p.misses))]
            for p in pairs
        ],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, help="run one part only")
    parser.add_argument("--datasets", type=int, default=1000, help="per setting")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the simulations")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = {
            part: measure(PARTS[part], options.datasets, options.cache or Path(scratch))
            for part in ([options.part] if options.part else PARTS)
        }
    columns = {part: summary(*result) for part, result in results.items()}
    if len(results) > 1:
        columns["all"] = summary(*joined(results.values()))
    names = next(iter(columns.values()))
    show("Summary", ["", *columns], [[n, *(own[n] for own in columns.values())] for n in names])
    for part, result in results.items():
        show_details(part, *result)


if __name__ == "__main__":
    main()
