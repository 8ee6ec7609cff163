"""``evaluate``: how well will this model do on new data?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from outfold.api import intervals
from outfold.api.candidates import edge_findings
from outfold.api.recipe import Assessed, Recipe, make_recipe
from outfold.api.select import Selection, run_selection
from outfold.api.study import Study, check_defined, open_study
from outfold.core.arrays import Array
from outfold.core.errors import FitError, OutfoldError
from outfold.core.estimate import Estimate, number
from outfold.core.findings import Finding
from outfold.core.learner import describe
from outfold.core.losses import Layout, LossTable
from outfold.core.metric import Metric
from outfold.core.provenance import Provenance
from outfold.core.result import Result, Summary
from outfold.core.tables import make_frame
from outfold.metrics import resolve_metrics
from outfold.run.settings import RunOptions
from outfold.stats.horizons import horizon_columns


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """The out-of-fold performance of one procedure.

    ``chosen`` holds the parameters that a ``Tuned`` picked in each split. ``recipe`` can fit the
    model again; a result loaded from a file has none.
    """

    name: str
    table: LossTable
    metrics: tuple[Metric, ...]
    engine: str
    explanation: str
    has_probabilities: bool
    chosen: tuple[dict[str, Any], ...] | None
    findings: tuple[Finding, ...]
    frame_kind: str
    provenance: Provenance
    row_labels: Any = None
    recipe: Recipe | None = None

    @property
    def metric(self) -> str:
        return self.table.metric.name

    @property
    def estimate(self) -> float:
        return self.table.estimate

    @property
    def estimates(self) -> dict[str, float]:
        """The estimate under each metric that was asked for."""
        return {metric.name: self._under(metric).estimate for metric in self.metrics}

    @property
    def split_scores(self) -> Array:
        return self.table.split_scores.copy()

    @property
    def design(self) -> str:
        return self.table.layout.design.description

    @property
    def target(self) -> str:
        return self.table.layout.target

    def interval(self, level: float = 0.95, method: str = "auto") -> Estimate:
        """The estimate with its interval. "auto" picks the method for the design and metric."""
        return intervals.interval(self.table, self.recipe, level, method)

    def explain(self) -> str:
        """Which engines ran, how many real fits they took, and why a shortcut declined."""
        return self.explanation

    def rescore(self, metric: Any) -> "Evaluation":
        """The same predictions under other metrics. Nothing is fitted, and no choice changes."""
        known = {own.name: own for own in self.metrics}
        if isinstance(metric, str) and metric in known:
            return self._under(known[metric])
        metrics = resolve_metrics(metric, self.table.layout)
        for new in metrics:
            lacks_scores = new.need.scores and self.table.outputs.scores is None
            lacks_probabilities = new.needs_probabilities and not self.has_probabilities
            if new.need.probes or lacks_scores or lacks_probabilities:
                raise OutfoldError(
                    f"{new.name} needs more than the kept predictions of {self.name}. "
                    "Pass it as metric= and evaluate again."
                )
            check_defined(new, self.table.layout.cells)
        return replace(self, table=self.table.under(metrics[0]), metrics=metrics)

    def _under(self, metric: Metric) -> "Evaluation":
        if metric is self.table.metric:
            return self
        return replace(self, table=self.table.under(metric), metrics=(metric,))

    @property
    def predictions(self) -> Any:
        """A table with one line per tested row and split, under the caller's row labels."""
        return make_frame(self.prediction_columns(), self.frame_kind)

    def prediction_columns(self) -> dict[str, Array]:
        table, layout, outputs = self.table, self.table.layout, self.table.outputs
        rows = layout.tested.rows
        labels = rows if self.row_labels is None else np.asarray(self.row_labels)[rows]
        columns = {"row": labels, "split": layout.split_of}
        predicted = None if outputs.predicted is None else outputs.predicted[0]
        for name, values in (("truth", layout.cells.truth), ("prediction", predicted)):
            if values is not None:
                columns |= _spread(
                    name, values if layout.classes is None else layout.classes[values]
                )
        columns["loss"] = (
            np.full(len(rows), np.nan) if table.row_losses is None else table.row_losses
        )
        if self.has_probabilities and outputs.scores is not None and layout.classes is not None:
            columns |= {
                f"p_{c}": p for c, p in zip(layout.classes, outputs.scores[0].T, strict=True)
            }
        order = np.argsort(rows, kind="stable")
        return {name: values[order] for name, values in columns.items()}

    def by_horizon(self) -> Any:
        """For a plan that goes forward in time, the metric at each number of times ahead."""
        return make_frame(horizon_columns(self.table), self.frame_kind)

    @property
    def stability(self) -> float | None:
        """The share of splits in which a ``Tuned`` made its most common choice."""
        return None if self.chosen is None else self._commonest[1] / len(self.chosen)

    @property
    def _commonest(self) -> tuple[str, int]:
        return Counter(map(describe, self.chosen or ())).most_common(1)[0]

    @cached_property
    def selection(self) -> Selection:
        """The same search on all rows, run on first use. Its ``model`` is the one to deploy."""
        if self.recipe is None:
            raise OutfoldError("A loaded result holds no model. Evaluate the model again.")
        self.recipe.study.data.require_unchanged()
        recipe, search = self.recipe, self.recipe.final_search()
        is_same = search.study is recipe.study and recipe.picks and not search.need.probes
        return run_selection(search, (recipe.picks, self.table.outputs) if is_same else None)

    @property
    def model(self) -> Any:
        """The procedure fitted on all rows."""
        if self.recipe is not None and not self.recipe.is_tuned:
            return self._plain_model
        return self.selection.model

    @cached_property
    def _plain_model(self) -> Any:
        assert self.recipe is not None
        return self.recipe.search.fit_on_all_rows(0)

    def columns(self) -> dict[str, Any]:
        estimates = [self._under(metric).interval() for metric in self.metrics]
        names = {"metric": [metric.name for metric in self.metrics]}
        return names | estimate_columns(estimates)

    def summary(self) -> Summary:
        estimates = {metric.name: self._under(metric).interval() for metric in self.metrics}
        notes = [f"This is the {self.target}."]
        notes += dict.fromkeys(estimate.note for estimate in estimates.values() if estimate.note)
        if self.chosen is not None:
            choice, count = self._commonest
            notes.append(f"Tuning chose {choice} in {count} of {len(self.chosen)} splits.")
        return Summary(
            f"{self.name}, by {self.design}",
            ("metric", "estimate", "95% interval"),
            [(name, number(estimate.value), estimate.span) for name, estimate in estimates.items()],
            notes,
            self.findings,
        )


def estimate_columns(estimates: Sequence[Estimate]) -> dict[str, list[float]]:
    fields = {"estimate": "value", "se": "se", "low": "low", "high": "high"}
    return {name: [getattr(e, field) for e in estimates] for name, field in fields.items()}


def _spread(name: str, values: Array) -> dict[str, Array]:
    if values.ndim == 1:
        return {name: values}
    return {f"{name}_{target}": column for target, column in enumerate(values.T)}


def evaluate_all(recipes: Sequence[Recipe], study: Study) -> list[Evaluation]:
    """Evaluate several recipes on the study's schedule, in one pool."""
    procedures = [recipe.assess(study.schedule, recipe.everything) for recipe in recipes]
    layout = Layout.of(study.schedule, study.data)
    pairs = zip(recipes, study.runner.drive(procedures), strict=True)
    return [evaluation_of(recipe, assessed, layout) for recipe, assessed in pairs]


def evaluation_of(recipe: Recipe, assessed: Assessed, layout: Layout) -> Evaluation:
    study, learners = recipe.study, recipe.search.roster.learners
    table = LossTable(layout, assessed.outputs, study.metrics[0])
    broken = ~np.isfinite(table.split_means).all(axis=1) & (table.split_weights > 0)
    if broken.any():
        raise FitError(
            f"{recipe.name} has no finite {table.metric.name} in split {broken.argmax()}. Check "
            "that its predictions are finite and in the range that the metric needs."
        )
    chosen = assessed.chosen
    return Evaluation(
        name=recipe.name,
        table=table,
        metrics=study.metrics,
        engine=recipe.work.engine,
        explanation=recipe.work.explain(),
        has_probabilities=recipe.all_have(lambda model: hasattr(model, "predict_proba")),
        chosen=None if chosen is None else tuple(dict(learners[c].params) for c in chosen),
        findings=(*study.findings, *recipe.work.findings(), *edge_findings(learners, chosen or ())),
        frame_kind=study.frame_kind,
        provenance=recipe.provenance(),
        row_labels=study.data.row_labels,
        recipe=replace(recipe, picks=chosen or ()),
    )


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    metric: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    **options: Unpack[RunOptions],
) -> Evaluation:
    """Estimate how well ``model`` will do on new data. A ``Tuned`` model gets nested CV.

    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> result = evaluate(Ridge(alpha=0.1), *load_diabetes(return_X_y=True), metric="rmse")
    >>> round(result.estimate)
    55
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
    return evaluate_all([make_recipe(model, study)], study)[0]
