"""What every verb starts from: checked data, a schedule, metrics and a runner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outfold.checks.copies import find_copies
from outfold.checks.quick import quick_findings
from outfold.core.data import Dataset
from outfold.core.errors import OutfoldError
from outfold.core.findings import Finding
from outfold.core.fitting import final_step, has_scores
from outfold.core.intake import read_dataset
from outfold.core.learner import Learner, classifies, name_of, require_estimator
from outfold.core.metric import Cells, Metric
from outfold.core.rounds import training_totals
from outfold.core.schedule import Schedule
from outfold.core.tables import table_kind
from outfold.core.training import routes
from outfold.engines import choose_engines
from outfold.metrics import resolve_metrics
from outfold.plans import Plan, as_plan
from outfold.plans.choose import Automatic
from outfold.run.runner import Runner
from outfold.run.settings import RunOptions, Settings
from outfold.run.sinks import cells_of


@dataclass(frozen=True, eq=False)
class Study:
    runner: Runner
    plan: Plan
    schedule: Schedule
    metrics: tuple[Metric, ...]
    findings: tuple[Finding, ...] = ()

    @property
    def data(self) -> Dataset:
        return self.runner.data

    @property
    def seed(self) -> int:
        return self.runner.settings.seed

    @property
    def frame_kind(self) -> str:
        return table_kind(self.data.X)


def open_study(
    models: Sequence[Any],
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    metric: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    options: RunOptions,
    keep_copies_together: bool = False,
) -> Study:
    """Check everything that can be checked without a fit.

    Copies of a row share a fold when the user names no plan, or with ``keep_copies_together``.
    """
    settings = Settings.of(options)
    plan = as_plan(cv)
    data = read_dataset(
        X,
        y,
        classify=_classify(models),
        groups=groups,
        time=time,
        sample_weight=sample_weight,
        bookkeeping=plan.bookkeeping,
    )
    metrics = resolve_metrics(metric, data, models)
    copies = find_copies(data.X, data.truth) if time is None else None
    may_group = groups is None and (keep_copies_together or isinstance(plan, Automatic))
    if copies is not None and may_group:
        data = replace(data, structure=replace(data.structure, groups=copies))
    if (ruled := plan.inner(None)) is not None:
        data = replace(data, structure=replace(data.structure, inner_plan=ruled))
    runner = Runner(data, choose_engines(settings.engine), settings)
    return study_of(runner, plan, metrics, copies)


def study_of(runner: Runner, plan: Plan, metrics: tuple[Metric, ...], copies: Any = None) -> Study:
    data = runner.data
    schedule = plan.schedule(data.structure, runner.settings.seed)
    _require_weight_in_training(data, schedule)
    findings = list(quick_findings(data, schedule, copies))
    cells = cells_of(data, schedule.tested)
    for metric in metrics:
        findings += check_defined(metric, cells)
    findings += _positive_class(data, metrics)
    return Study(runner, plan, schedule, metrics, tuple(findings))


def _positive_class(data: Dataset, metrics: Sequence[Metric]) -> list[Finding]:
    names = [metric.name for metric in metrics if metric.name in ("f1", "average_precision")]
    if not names or data.classes is None or len(data.classes) > 2 or data.classes[1] == 1:
        return []
    other, positive = map(str, data.classes)
    message = f"{names[0]} is that of class {positive!r}. For {other!r}, pass y == {other!r} as y."
    return [Finding("positive-class", message)]


def _classify(models: Sequence[Any]) -> bool | None:
    for model in models:
        require_estimator(model)
    by_kind = {classifies(model): model for model in models}
    if True in by_kind and False in by_kind:
        raise OutfoldError(
            f"{name_of(by_kind[True])} is a classifier and {name_of(by_kind[False])} is a "
            "regressor. Pass models of one kind."
        )
    return True if True in by_kind else False if False in by_kind else None


def _require_weight_in_training(data: Dataset, schedule: Schedule) -> None:
    if data.weights is None or np.count_nonzero(data.weights == 0) < schedule.train_sizes.min():
        return
    counted = (data.weights > 0).astype(int)
    totals = np.concatenate([training_totals(round, counted) for round in schedule.rounds])
    if not totals.all():
        raise OutfoldError(
            f"Every training row of split {totals.argmin()} has weight 0. "
            "Leave the rows of weight 0 out, so that the others are spread over the splits."
        )


def check_defined(metric: Metric, cells: Cells) -> list[Finding]:
    """Refuse a metric that the test sets cannot give, and name the folds that it must skip."""
    if cells.weights is not None and not cells.weights.any():
        raise OutfoldError("Every tested row has weight 0. Test on rows that have weight.")
    if metric.aggregation != "fold":
        return []
    skipped = np.count_nonzero((metric.cell_weights(cells) == 0) & (cells.totals > 0))
    if skipped == np.count_nonzero(cells.totals):
        raise OutfoldError(
            f"{metric.name} is computed within each test fold and needs two classes there, but "
            "every fold of this plan holds one. Use stratified folds such as KFold(5, repeats=5), "
            "or a metric such as log_loss."
        )
    message = (
        f"{skipped} of {len(cells)} test folds hold one class only, so {metric.name} comes from "
        "the others. Fewer folds would use all rows."
    )
    return [Finding("folds-skipped", message)] if skipped else []


def check_learner(learner: Learner, data: Dataset, metrics: Sequence[Metric]) -> None:
    model, has_classes = learner.estimator, data.classes is not None
    if classifies(model) is (not has_classes):
        kinds = ("regressor", "classifier") if has_classes else ("classifier", "regressor")
        raise OutfoldError(
            f"{learner.label} is a {kinds[0]}, in a search for a {kinds[1]}. "
            "Pass models of one kind."
        )
    if data.weights is not None and not routes(final_step(model), "sample_weight"):
        raise OutfoldError(
            f"{name_of(model)} takes no sample_weight, so the weights cannot enter its fit. "
            "Use a model that takes them, or leave sample_weight out."
        )
    for metric in metrics:
        if metric.needs_probabilities and not hasattr(model, "predict_proba"):
            lacks, remedy = "predict_proba", "Wrap it in CalibratedClassifierCV, or use error"
        elif metric.need.scores and not has_scores(model):
            lacks, remedy = "predict_proba or decision_function", "Use error"
        elif metric.need.predicted and not hasattr(model, "predict"):
            lacks, remedy = "predict", "End it with a regressor or classifier, or use a scorer"
        else:
            continue
        raise OutfoldError(f"{metric.name} needs {lacks}, which {learner.label} lacks. {remedy}.")
