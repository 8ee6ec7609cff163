"""Which pictures each kind of result has. The first is its default."""

from collections.abc import Callable, Mapping
from functools import partial, singledispatch

from outfold.api.bootstrap import BootstrapError
from outfold.api.compare import BASELINE, Comparison
from outfold.api.curve import LearningCurve
from outfold.api.evaluate import Evaluation
from outfold.api.permutation import PermutationTest
from outfold.api.select import Selection
from outfold.api.simulate import Simulation
from outfold.api.smoother import CriterionSelection, Smoother
from outfold.core.errors import OutfoldError, unknown
from outfold.core.result import Result
from outfold.report.plots import (
    curves,
    models,
    predictions,
    probabilities,
    resampling,
    scores,
    search,
    smoothers,
)
from outfold.report.plots.style import SERIES, Picture

Gallery = dict[str, Callable[[], Picture]]


def picture_of(result: Result, kind: str | None) -> Picture:
    gallery = pictures_of(result)
    if not gallery:
        raise OutfoldError(f"A {type(result).__name__} has no plot. Use to_frame().")
    if kind is not None and kind not in gallery:
        raise unknown("plot for this result", kind, gallery)
    return gallery[kind or next(iter(gallery))]()


@singledispatch
def pictures_of(result: Result) -> Gallery:
    """The pictures that this result's task, outputs and design allow, made on request."""
    return {}


@pictures_of.register
def _(result: Evaluation) -> Gallery:
    def by_split() -> Picture:
        return scores.split_scores("Score of each split", result.table, result.interval())

    return _of_predictions({result.name: result}) | {"scores": by_split}


@pictures_of.register
def _(result: Selection) -> Gallery:
    gallery: Gallery = {}
    if sweep := search.find_sweep(result.candidates, result.best_index):
        gallery["curve"] = partial(search.validation_curve, result, sweep)
    return gallery | {"candidates": partial(search.ranked_candidates, result)}


@pictures_of.register
def _(result: Comparison) -> Gallery:
    gallery: Gallery = {"models": partial(models.intervals, result)}
    if len(result.evaluations) > 1:
        gallery["differences"] = partial(models.differences, result)
    ranked = models.ranked(result)
    learners = {name: one for name, one in ranked.items() if name != BASELINE}
    return gallery | _of_predictions(learners or ranked)


@pictures_of.register
def _(result: LearningCurve) -> Gallery:
    return {"curve": partial(curves.learning_curve, result)}


@pictures_of.register
def _(result: BootstrapError) -> Gallery:
    return {"estimators": partial(resampling.bootstrap_estimators, result)}


@pictures_of.register
def _(result: PermutationTest) -> Gallery:
    return {"null": partial(resampling.null_distribution, result)}


@pictures_of.register
def _(result: Simulation) -> Gallery:
    return {
        "estimates": partial(resampling.simulated_estimates, result),
        "coverage": partial(resampling.simulated_intervals, result),
    }


@pictures_of.register
def _(result: Smoother) -> Gallery:
    return {"residuals": partial(smoothers.residuals_by_leverage, result)}


@pictures_of.register
def _(result: CriterionSelection) -> Gallery:
    gallery: Gallery = {}
    if sweep := search.find_sweep(result.candidates, result.best_index):
        gallery["curve"] = partial(smoothers.criterion_curve, result, sweep)
    return gallery | {"candidates": partial(smoothers.ranked_candidates, result)}


def _of_predictions(ranked: Mapping[str, Evaluation]) -> Gallery:
    """Curves for the leading models, and the predictions of the best."""
    name, best = next(iter(ranked.items()))
    table, gallery = best.table, _of_scores(ranked)
    whose = f" of {name}" if len(ranked) > 1 else ""
    if table.outputs.predicted is not None and table.layout.classes is None:
        title = f"Predictions{whose} against the truth"
        gallery["predictions"] = partial(predictions.predicted_against_true, title, table)
    elif table.outputs.predicted is not None and table.layout.truth.ndim == 1:
        gallery["confusion"] = partial(predictions.confusion, f"Confusion matrix{whose}", table)
    if scores.has_horizons(table):
        tables = _leading(ranked, lambda _: True)
        gallery["horizon"] = partial(scores.by_horizon, "Score by horizon", tables)
    return gallery


def _of_scores(ranked: Mapping[str, Evaluation]) -> Gallery:
    gallery: Gallery = {}
    scored = _leading(ranked, lambda one: one.table.outputs.scores is not None)
    if scored and len(probabilities.mixed_folds(next(iter(scored.values())))):
        gallery["roc"] = partial(probabilities.roc, "ROC curve", scored)
    if likely := {name: table for name, table in scored.items() if ranked[name].has_probabilities}:
        gallery["calibration"] = partial(probabilities.calibration, "Calibration", likely)
    return gallery


def _leading(ranked: Mapping[str, Evaluation], keep: Callable[[Evaluation], bool]) -> dict:
    """The tables of as many models as there are kinds of line."""
    return dict([(name, one.table) for name, one in ranked.items() if keep(one)][: len(SERIES)])
