"""``outfold compare``: tuned models on the same folds, beside a baseline, after an audit."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from outfold.api.compare import BASELINE, Comparison, compare
from outfold.api.evaluate import Evaluation
from outfold.cli.choice import build, default_models
from outfold.cli.designs import choose_plan, design_notes, fewest_trained
from outfold.cli.output import Output, estimate_payload
from outfold.cli.problem import Problem
from outfold.cli.session import Session, open_session
from outfold.core.errors import OutfoldError, listing
from outfold.core.estimate import number
from outfold.core.result import Summary

_BESIDE = {"regression": ("rmse", "r2"), "classification": ("accuracy", "auc")}


def run(options: Namespace) -> Output:
    plan = choose_plan(options)
    with open_session(options) as session:
        models, notes = _models(session, plan)
        comparison = session.call(compare, models, cv=plan)
        comparison = session.audited(comparison, evaluations=_dressed(comparison, session.problem))
        ranked = comparison.columns()["model"]
        estimates = {name: comparison.evaluations[name].estimates for name in ranked}
        output = Output(_summary(comparison, estimates), _payload(comparison, estimates))
        notes += design_notes(options, comparison.design) + _nesting_notes(comparison)
        return session.conclude(comparison, output, notes)


def _nesting_notes(comparison: Comparison) -> list[str]:
    tuned = [name for name, evaluation in comparison.evaluations.items() if evaluation.chosen]
    return [f"Tuned within each training set (nested): {listing(tuned)}."] if tuned else []


def _models(session: Session, plan: Any) -> tuple[dict[str, Any], list[str]]:
    named, notes = (session.named, []) if session.named else default_models(session.problem)
    if len(named) > 1:  # Then ``compare`` adds the baseline that suits the metric.
        named = {name: model for name, model in named.items() if name != BASELINE}
    fewest = fewest_trained(session.problem, plan, session.options.seed)
    return build(named, replace(session.problem, fewest_trained=fewest)), notes


def _dressed(comparison: Comparison, problem: Problem) -> dict[str, Evaluation]:
    """The evaluations with rows numbered as in the file, where some may have had no target."""
    numbers = problem.rows + 1
    evaluations = {n: replace(e, row_labels=numbers) for n, e in comparison.evaluations.items()}
    return _with_more_metrics(evaluations, _BESIDE[problem.task])


def _with_more_metrics(
    evaluations: dict[str, Evaluation], names: Sequence[str]
) -> dict[str, Evaluation]:
    """Each of these metrics is added if the design and every model's predictions allow it."""
    for name in names:
        if all(name != metric.name for metric in next(iter(evaluations.values())).metrics):
            with suppress(OutfoldError):
                evaluations = {
                    model: replace(one, metrics=(*one.metrics, *one.rescore(name).metrics))
                    for model, one in evaluations.items()
                }
    return evaluations


def _summary(comparison: Comparison, estimates: dict[str, dict[str, float]]) -> Summary:
    """The comparison's own table, with the other metrics in place of the paired intervals."""
    summary = comparison.summary()
    others = list(estimates[comparison.best])[1:]
    rows = [
        (*row[:3], *(number(estimates[row[0]][name]) for name in others), row[3], row[-1])
        for row in summary.rows
    ]
    header = (
        *summary.header[:3],
        *others,
        f"{comparison.metric} {summary.header[3]}",
        summary.header[-1],
    )
    return replace(summary, header=header, rows=rows)


def _payload(comparison: Comparison, estimates: dict[str, dict[str, float]]) -> dict[str, Any]:
    return {
        "metric": comparison.metric,
        "design": comparison.design,
        "models": [
            _model_payload(name, comparison.evaluations[name], metrics)
            for name, metrics in estimates.items()
        ],
        "best": comparison.best,
        "best_set": comparison.best_set,
        "differences": [
            {"name": name, **estimate_payload(difference), "p_value": difference.p_value}
            for name, difference in comparison.differences.items()
        ],
        "verdict": comparison.verdict,
    }


def _model_payload(name: str, evaluation: Evaluation, metrics: dict[str, float]) -> dict[str, Any]:
    chosen = evaluation.chosen and [
        {key.removeprefix("model__"): value for key, value in params.items()}
        for params in evaluation.chosen
    ]
    return {
        "name": name,
        **estimate_payload(evaluation.interval()),
        "metrics": metrics,
        "engine": evaluation.engine,
        "chosen": chosen,
    }
