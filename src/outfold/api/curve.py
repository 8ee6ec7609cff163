"""``learning_curve``: would more data help, or a richer model?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Unpack

import numpy as np

from outfold.api import intervals
from outfold.api.evaluate import estimate_columns
from outfold.api.recipe import Recipe, make_recipe
from outfold.api.study import Study, open_study
from outfold.core.arrays import Array, RowSets
from outfold.core.errors import OutfoldError
from outfold.core.estimate import Estimate, number
from outfold.core.findings import Finding
from outfold.core.losses import Layout, LossTable
from outfold.core.metric import Metric
from outfold.core.outputs import Outputs
from outfold.core.provenance import Provenance
from outfold.core.result import Result, Summary
from outfold.core.schedule import Schedule
from outfold.plans.subsets import Queue
from outfold.run.jobs import Procedure
from outfold.run.settings import RunOptions
from outfold.run.sinks import OutputSink, cells_of

_DEFAULT_SIZES = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0)
_SMALLEST_DEFAULT_ROWS = 15
_SMALLEST_DEFAULT_GROUPS = 3
# As shares of the validation error: a gap to the training error, and a gain from more rows.
_WIDE_GAP = 0.15
_CLEAR_GAIN = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurve(Result):
    """Training and validation scores by mean training size, with 95% ``intervals``."""

    name: str
    metric: str
    greater_is_better: bool
    sizes: Array
    train: Array
    intervals: tuple[Estimate, ...]
    diagnosis: str
    design: str
    engine: str
    explanation: str
    findings: tuple[Finding, ...]
    frame_kind: str
    provenance: Provenance

    @property
    def validation(self) -> Array:
        return np.array([estimate.value for estimate in self.intervals])

    @property
    def target(self) -> str:
        return "expected performance on new data after training on each number of rows"

    def explain(self) -> str:
        return self.explanation

    def columns(self) -> dict[str, Any]:
        columns = estimate_columns(self.intervals)
        validation = columns.pop("estimate")
        return {"size": self.sizes, "train": self.train, "validation": validation, **columns}

    def summary(self) -> Summary:
        points = zip(self.sizes, self.train, self.intervals, strict=True)
        return Summary(
            f"Learning curve of {self.name}, by {self.design}",
            ("rows", f"training {self.metric}", f"validation {self.metric}", "95% interval"),
            [(f"{size:,}", number(own), number(new.value), new.span) for size, own, new in points],
            [self.diagnosis, f"Validation is the {self.target}."],
            self.findings,
        )


class _BothSides:
    """Keeps the outputs on test rows, and only the sums on training rows."""

    def __init__(self, study: Study, schedule: Schedule, kept: OutputSink) -> None:
        self.data, self.metric, self.kept = study.data, study.metrics[0], kept
        self.sums = np.zeros((len(schedule), self.metric.width))
        self.totals = np.zeros(len(schedule))

    def add(self, members: Array, splits: range, tested: RowSets, outputs: Outputs) -> None:
        def part(cell: int) -> tuple[RowSets, Outputs]:
            rows = slice(*tested.offsets[cell : cell + 2])
            own = outputs.pick(slice(None), rows, slice(cell, cell + 1))
            return tested.between(cell, cell + 1), own

        for offset, split in enumerate(splits):
            self.kept.add(members, range(split, split + 1), *part(2 * offset))
            rows, own = part(2 * offset + 1)
            cells = cells_of(self.data, rows)
            self.sums[split] = self.metric.tally(own, cells)[0, 0]
            self.totals[split] = self.metric.cell_weights(cells)[0]

    @property
    def training_score(self) -> float:
        with np.errstate(all="ignore"):
            return float(self.metric.value(self.sums.sum(axis=0) / self.totals.sum()))


def _point(recipe: Recipe, schedule: Schedule) -> Procedure[tuple[int, float, Estimate]]:
    study, lead = recipe.study, recipe.study.metrics[0]
    need = replace(lead.need, squares_suffice=False)
    kept = OutputSink(schedule, study.data, need)
    sink = _BothSides(study, schedule, kept)
    yield from recipe.feed(schedule.with_training(), need, sink)
    recipe.require_complete(kept)
    # Every size tests the same rows, so all share one copy of them.
    layout = replace(Layout.of(study.schedule, study.data), train_sizes=schedule.train_sizes)
    estimate = intervals.interval(LossTable(layout, kept.outputs, lead), None, 0.95, "auto")
    return layout.train_size, sink.training_score, estimate


def _read_sizes(sizes: Any, study: Study) -> list[float | int]:
    most, structure = int(study.schedule.train_sizes.max()), study.data.structure
    if sizes is None:
        least = max(_SMALLEST_DEFAULT_ROWS / most, _SMALLEST_DEFAULT_GROUPS / structure.n_units)
        least = _SMALLEST_DEFAULT_ROWS / most if structure.times is not None else least
        return [size for size in _DEFAULT_SIZES if size >= min(least, 0.75)]
    listed = list(sizes) if hasattr(sizes, "__len__") else []
    for size in listed or [sizes]:
        limit = most if isinstance(size, Integral) else 1
        if not (listed and isinstance(size, Real) and 0 < float(size) <= limit):
            raise OutfoldError(
                f"sizes holds {size!r}. Pass a list of shares above 0 and up to 1.0, or of row "
                f"counts up to {most:,}, the size of a training set."
            )
    read = {int(size) if size > 1 else float(size) for size in listed}
    return sorted(read, key=lambda size: size * most if isinstance(size, float) else size)


def _diagnose(metric: Metric, sizes: Array, train: Array, points: Sequence[Estimate]) -> str:
    validation = [point.value for point in points]
    best = metric.bounds[1] if metric.greater_is_better else metric.bounds[0]
    error = abs(validation[-1] - (best if np.isfinite(best) else 0))
    if not error:
        return "The model makes no errors on new rows, so there is nothing left to gain."
    gap = metric.sign * (validation[-1] - train[-1]) / error
    half = int(np.abs(sizes - sizes[-1] / 2).argmin())
    gain = metric.sign * (validation[half] - validation[-1]) / error
    scores = f"({number(train[-1])} and {number(validation[-1])})"
    if not gap >= _WIDE_GAP:
        return (
            f"Training and validation {metric.name} are close {scores}: the limit is bias or "
            "noise. More data will not help much. A richer model or better features might."
        )
    apart = f"Training and validation {metric.name} are far apart {scores}"
    beyond_noise = not gain * error < points[-1].se
    if (gain >= _CLEAR_GAIN and beyond_noise) or sizes[half] == sizes[-1]:
        return f"{apart}: the limit is variance. More data would help, and so might regularisation."
    return (
        f"{apart}, but validation gained nothing clear from {sizes[half]:,} to {sizes[-1]:,} "
        "rows: the limit is variance. Try regularisation or a simpler model before collecting "
        "more data."
    )


def learning_curve(
    model: Any,
    X: Any,
    y: Any,
    *,
    sizes: Sequence[float] | None = None,
    cv: Any = None,
    metric: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    **options: Unpack[RunOptions],
) -> LearningCurve:
    """Score ``model`` on nested subsets of each training set.

    ``sizes`` are shares of a training set (floats) or numbers of rows (ints). A subset keeps the
    classes in proportion and groups whole; with a declared time it is the latest rows.
    """
    study = open_study(
        [model],
        X,
        y,
        cv=cv,
        metric=metric,
        groups=groups,
        time=time,
        sample_weight=sample_weight,
        options=options,
    )
    if len(study.metrics) > 1:
        raise OutfoldError("learning_curve takes one metric. Call it once for each.")
    recipe = make_recipe(model, study)
    queue = Queue.of(study.data.structure, study.schedule, study.seed)
    schedules = queue.shrink(study.schedule, _read_sizes(sizes, study))
    rows, train, estimates = zip(
        *study.runner.drive([_point(recipe, s) for s in schedules]), strict=True
    )
    return LearningCurve(
        name=recipe.name,
        metric=study.metrics[0].name,
        greater_is_better=study.metrics[0].greater_is_better,
        sizes=np.array(rows),
        train=np.array(train),
        intervals=estimates,
        diagnosis=_diagnose(study.metrics[0], np.array(rows), np.array(train), estimates),
        design=study.schedule.design.description,
        engine=recipe.work.engine,
        explanation=recipe.work.explain(),
        findings=(*study.findings, *recipe.work.findings()),
        frame_kind=study.frame_kind,
        provenance=recipe.provenance(),
    )
