"""The models of a comparison: their scores, and their paired differences from the best."""

from outfold.api.compare import BASELINE, Comparison
from outfold.api.evaluate import Evaluation
from outfold.report.plots.forest import Line, forest
from outfold.report.plots.style import Picture, metric_label, short


def ranked(comparison: Comparison) -> dict[str, Evaluation]:
    names = [comparison.best, *comparison.differences]
    return {name: comparison.evaluations[name] for name in names}


def intervals(comparison: Comparison) -> Picture:
    lines = [
        Line.of(name, one.interval(), name in comparison.best_set)
        for name, one in ranked(comparison).items()
    ]
    caption = (
        "Filled dots mark the best model and those that cannot be told from it. Two intervals may "
        "overlap although the models differ, because both move with the same rows."
    )
    metric = comparison.evaluations[comparison.best].table.metric
    return forest("Estimates with 95% intervals", caption, lines, metric_label(metric))


def differences(comparison: Comparison) -> Picture:
    best = short(comparison.best)
    shown = comparison.differences
    # A baseline that is far behind would squeeze the differences that matter into a corner.
    if len(shown) > 1 and BASELINE not in comparison.best_set:
        shown = {name: one for name, one in shown.items() if name != BASELINE}
    lines = [Line.of(name, one, name in comparison.best_set) for name, one in shown.items()]
    caption = (
        f"Each model minus {best} on the same splits, with a 95% interval for that pair alone. "
        "One that crosses the dashed line leaves their order open. The verdict is stricter, "
        "because it allows for the number of pairs."
    )
    label = f"{short(comparison.metric)} minus that of {best}"
    return forest(f"Paired differences from {best}", caption, lines, label, reference=0)
