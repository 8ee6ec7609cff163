"""``bootstrap_error``: the apparent, out-of-bag, .632, .632+ and optimism-corrected errors."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from outfold.api.recipe import make_recipe
from outfold.api.study import Study, open_study
from outfold.core.arrays import Array, RowSets, offsets_of
from outfold.core.errors import FitError, OutfoldError
from outfold.core.estimate import number
from outfold.core.findings import Finding
from outfold.core.metric import Cells
from outfold.core.outputs import Need, Outputs
from outfold.core.provenance import Provenance
from outfold.core.result import Result, Summary
from outfold.core.rounds import Draws, Listed, OnAllRows
from outfold.core.schedule import Schedule
from outfold.plans import Bootstrap
from outfold.run.settings import RunOptions
from outfold.stats.bootstrap import e632, e632plus, no_information_means


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapError(Result):
    """Bootstrap estimates of one metric. ``estimate`` is .632+, the one to report."""

    name: str
    metric: str
    apparent: float
    out_of_bag: float
    no_information: float
    e632: float
    e632plus: float
    optimism_corrected: float
    design: str
    target: str
    engine: str
    explanation: str
    findings: tuple[Finding, ...]
    frame_kind: str
    provenance: Provenance

    @property
    def estimate(self) -> float:
        return self.e632plus

    @property
    def optimism(self) -> float:
        """What the optimism bootstrap adds to the apparent value."""
        return self.optimism_corrected - self.apparent

    def explain(self) -> str:
        return self.explanation

    def columns(self) -> dict[str, Any]:
        values = {
            "apparent": self.apparent,
            "out-of-bag": self.out_of_bag,
            ".632": self.e632,
            ".632+": self.e632plus,
            "optimism-corrected": self.optimism_corrected,
            "no-information": self.no_information,
        }
        return {"estimator": list(values), "estimate": list(values.values())}

    def summary(self) -> Summary:
        names, values = self.columns().values()
        return Summary(
            f"{self.name}, by {self.design}",
            ("estimator", self.metric),
            list(zip(names, map(number, values), strict=True)),
            [f"Report .632+. It estimates the {self.target}."],
            self.findings,
        )


class _DrawSink:
    """Each draw's model on all rows, summed three ways: out of bag, in bag, and as they are."""

    def __init__(self, study: Study, counts: Array) -> None:
        self.metric, self.data, self.counts = study.metrics[0], study.data, counts
        self.weights = np.ones(self.data.n) if self.data.weights is None else self.data.weights
        self.times_out = len(counts) - np.count_nonzero(counts, axis=0)
        self.sums = np.full((3, len(counts), self.metric.width), np.nan)
        self.totals = np.zeros((3, len(counts)))

    def add(self, members: Array, splits: range, tested: RowSets, outputs: Outputs) -> None:
        counts, draws = self.counts[splits.start : splits.stop], slice(splits.start, splits.stop)
        # A row counts once however often it is left out, where the metric has a loss per row.
        per_row = np.maximum(self.times_out, 1) if self.metric.aggregation == "row" else 1
        ways = ((counts == 0) * (self.weights / per_row), counts * self.weights, self.weights)
        truth = self.data.truth[tested.rows]
        losses = self.metric.row_losses(outputs, truth)
        if losses is not None:
            losses = np.where(self.weights > 0, losses.reshape(counts.shape), 0.0)
        for way, weights in enumerate(np.broadcast_to(w, counts.shape) for w in ways):
            if losses is not None:
                self.sums[way, draws, 0] = np.einsum("dn,dn->d", losses, weights)
                self.totals[way, draws] = weights.sum(axis=1)
            else:
                cells = Cells(truth, weights.ravel(), tested.offsets)
                self.sums[way, draws] = self.metric.tally(outputs, cells)[0]
                self.totals[way, draws] = self.metric.cell_weights(cells)

    def out_of_bag(self) -> Array:
        return self.sums[0].sum(axis=0) / self.totals[0].sum()

    def optimism(self) -> float:
        with np.errstate(all="ignore"):
            in_bag, everywhere = self.metric.value(self.sums[1:] / self.totals[1:, :, None])
        return float(np.nanmean(everywhere - in_bag))


def bootstrap_error(
    model: Any,
    X: Any,
    y: Any,
    *,
    resamples: int = 200,
    metric: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    **options: Unpack[RunOptions],
) -> BootstrapError:
    """Estimate the performance of ``model`` trained on all rows, by the bootstrap.

    Declared groups are drawn whole, and so are copies of a row.
    """
    study = open_study(
        [model],
        X,
        y,
        cv=Bootstrap(resamples),
        metric=metric,
        groups=groups,
        time=time,
        sample_weight=sample_weight,
        options=options,
        keep_copies_together=True,
    )
    data, lead, (draws,) = study.data, study.metrics[0], study.schedule.rounds
    assert isinstance(draws, Draws)
    if lead.need.probes or len(study.metrics) > 1:
        raise OutfoldError("bootstrap_error takes one metric: a name, or a loss(y_true, y_pred).")
    recipe, sink = make_recipe(model, study), _DrawSink(study, draws.counts)
    need = Need(lead.need.predicted, lead.need.scores)
    rows, design = draws.rows, study.schedule.design
    full, _ = study.runner.drive(
        [
            recipe.assess(Schedule((Listed([rows], RowSets.of([rows])),), design), need),
            recipe.feed(Schedule((OnAllRows(draws, rows),), design), need, sink),
        ]
    )
    if not np.isfinite(sink.sums).all():
        raise FitError(f"{recipe.name} has no finite {lead.name} in some resamples. Fix the model.")
    everything = Cells(data.truth, data.weights, offsets_of([data.n]))
    means = (
        lead.tally(full.outputs, everything)[0, 0] / lead.cell_weights(everything)[0],
        sink.out_of_bag(),
        no_information_means(lead, full.outputs, everything),
    )
    apparent, out_of_bag, no_information = (float(lead.value(mean)) for mean in means)
    return BootstrapError(
        recipe.name,
        lead.name,
        apparent,
        out_of_bag,
        no_information,
        *_blend(lead, means),
        optimism_corrected=apparent + sink.optimism(),
        design=design.description,
        target=f"expected performance on {design.tested_on} after training on all {data.n:,} rows",
        engine=recipe.work.engine,
        explanation=recipe.work.explain(),
        findings=(*study.findings, *recipe.work.findings()),
        frame_kind=study.frame_kind,
        provenance=recipe.provenance(),
    )


def _blend(metric: Any, means: tuple[Array, ...]) -> tuple[float, float]:
    """.632 and .632+, formed from mean row losses where there are such, else from the values."""
    if metric.aggregation == "row":
        losses = [float(mean[0]) for mean in means]
        plain, plus = metric.value(np.array([[e632(*losses[:2])], [e632plus(*losses)]]))
        return float(plain), float(plus)
    losses = [metric.sign * float(metric.value(mean)) for mean in means]
    return metric.sign * e632(*losses[:2]), metric.sign * e632plus(*losses)
