"""``permutation_test``: would the model score as well if the features said nothing?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Unpack

import numpy as np

from outfold.api.evaluate import Evaluation, evaluate
from outfold.api.recipe import make_recipe
from outfold.api.study import Study
from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.errors import require_count
from outfold.core.estimate import number
from outfold.core.findings import Finding
from outfold.core.result import Result, Summary
from outfold.run.settings import RunOptions
from outfold.stats.rules import TIE
from outfold.stats.shuffles import WITHIN_GROUPS, Shuffles, shuffles_for


@dataclass(frozen=True, eq=False, repr=False)
class PermutationTest(Result):
    """An evaluation, and the ``null`` estimates that it gives with the target shuffled."""

    evaluation: Evaluation
    null: Array
    scheme: str
    findings: tuple[Finding, ...]
    frame_kind: str

    @property
    def metric(self) -> str:
        return self.evaluation.metric

    @property
    def estimate(self) -> float:
        return self.evaluation.estimate

    @property
    def p_value(self) -> float:
        """The share of all runs, the real one included, that are at least as good as it."""
        deficits = self.evaluation.table.metric.sign * (self.null - self.estimate)
        # A shuffle on which the metric is undefined counts against the model.
        return float((1 + np.sum(~(deficits > TIE * abs(self.estimate)))) / (1 + len(self.null)))

    def columns(self) -> dict[str, Any]:
        return {"permutation": np.arange(len(self.null)), self.metric: self.null}

    def summary(self) -> Summary:
        chance = number(float(np.nanmean(self.null)))
        notes = [f"The target was {self.scheme}, {len(self.null):,} times."]
        if self.scheme == WITHIN_GROUPS:
            notes.append("Skill at telling groups apart survives that, and counts as chance here.")
        return Summary(
            f"{self.evaluation.name} against chance, by {self.evaluation.design}",
            ("metric", "estimate", "by chance", "p"),
            [(self.metric, number(self.estimate), chance, f"{self.p_value:.3g}")],
            notes,
            self.findings,
        )


def _with_target_from(data: Dataset, sources: Array, moves_weights: bool) -> Dataset:
    truth = data.truth[sources]
    weights = data.weights_of(sources) if moves_weights else data.weights
    structure = replace(data.structure, target=truth)
    return replace(data, y=data.y[sources], truth=truth, weights=weights, structure=structure)


def _null_estimates(model: Any, study: Study, shuffles: Shuffles) -> Iterator[float]:
    for sources in shuffles.sources:
        data = _with_target_from(study.data, sources, shuffles.moves_weights)
        # Stratified folds depend on the target, so they are dealt again.
        schedule = study.plan.schedule(data.structure, study.seed)
        own = replace(study, runner=replace(study.runner, data=data), schedule=schedule)
        yield make_recipe(model, own).table_on(schedule).estimate


def permutation_test(
    model: Any,
    X: Any,
    y: Any,
    *,
    permutations: int = 199,
    cv: Any = None,
    metric: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    **options: Unpack[RunOptions],
) -> PermutationTest:
    """Repeat the whole evaluation, tuning included, with the target shuffled.

    A target that is constant in each group is shuffled among groups, any other within them.
    With a declared time it is shifted along the time axis, which keeps its autocorrelation.

    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> permutation_test(Ridge(), *load_diabetes(return_X_y=True), permutations=19).p_value
    0.05
    """
    require_count("permutations", permutations)
    roles = {"groups": groups, "time": time, "sample_weight": sample_weight}
    evaluation = evaluate(model, X, y, cv=cv, metric=metric, **roles, **options)
    assert evaluation.recipe is not None
    study, layout = evaluation.recipe.study, evaluation.table.layout
    shuffles = shuffles_for(layout, np.random.default_rng([study.seed, 1]))
    with study.runner.session(), np.errstate(all="ignore"):
        null = np.fromiter(islice(_null_estimates(model, study, shuffles), permutations), float)
    return PermutationTest(evaluation, null, shuffles.scheme, evaluation.findings, study.frame_kind)
