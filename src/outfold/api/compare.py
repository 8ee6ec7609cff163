"""``compare``: which of these models is best, and can the data tell?"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Unpack

import numpy as np

from outfold.api.coupling import with_coupling
from outfold.api.evaluate import Evaluation, estimate_columns, evaluate_all
from outfold.api.recipe import make_recipe
from outfold.api.study import Study, open_study
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError, listing, unknown
from outfold.core.estimate import Estimate, number
from outfold.core.findings import Finding
from outfold.core.learner import name_of
from outfold.core.result import Result, Summary
from outfold.run.settings import RunOptions
from outfold.stats.multiple import confidence_set_p_values, holm
from outfold.stats.paired import difference
from outfold.stats.rules import pick

BASELINE = "baseline"
_ALPHA = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Several models on the same splits. All else is derived from ``evaluations``."""

    evaluations: dict[str, Evaluation]
    findings: tuple[Finding, ...]
    frame_kind: str

    @property
    def estimates(self) -> dict[str, float]:
        return {name: one.estimate for name, one in self.evaluations.items()}

    @property
    def metric(self) -> str:
        return self._first.metric

    @property
    def design(self) -> str:
        return self._first.design

    @property
    def best(self) -> str:
        """The model with the best estimate. Whether its lead is real, ``verdict`` says."""
        return self._names[int(pick(self._losses))]

    @cached_property
    def best_set(self) -> tuple[str, ...]:
        """The models that cannot be told from the best, best first: a 95% Model Confidence Set."""
        kept = {name: (gap.p_value or 0) > _ALPHA for name, gap in self._differences.items()}
        if BASELINE in kept:
            kept[BASELINE] = not self._skilled
        return tuple(name for name in self._ranked if kept.get(name, True))

    def difference(
        self,
        a: str,
        b: str,
        method: str = "auto",
        *,
        level: float = 0.95,
        rope: float | None = None,
    ) -> Estimate:
        """``a`` minus ``b`` in the metric's units, with a two-sided p-value for this one pair.

        For ``method="bayesian"``, ``rope`` is the largest difference that does not matter.
        """
        first, second = (with_coupling(e.table, e.recipe) for e in map(self._evaluation, (a, b)))
        return difference(first, second, method, level, rope)

    @property
    def differences(self) -> dict[str, Estimate]:
        """Each other model minus the best.

        A p-value is Holm-adjusted for these comparisons and, because the data picked the best,
        is at least that of the Model Confidence Set. Each interval is that of its pair alone.
        """
        return dict(self._differences)

    @cached_property
    def _differences(self) -> dict[str, Estimate]:
        errors, p_values = self._square("se", 0.0), self._square("p_value", 1.0)
        others = [self._names.index(name) for name in self._ranked[1:]]
        adjusted = np.maximum(
            holm(p_values[self._names.index(self.best), others]),
            confidence_set_p_values(self._losses, errors, p_values)[others],
        )
        return {
            name: replace(self._pairs[name, self.best], p_value=float(p_value))
            for name, p_value in zip(self._ranked[1:], adjusted, strict=True)
        }

    @property
    def verdict(self) -> str:
        """What the comparison shows, in one or two sentences."""
        if self._pairs and not any(pair.has_interval for pair in self._pairs.values()):
            return f"{self.best} has the best {self.metric}, but this design cannot test its lead."
        return " ".join(filter(None, (self._on_the_models(), self._on_the_baseline())))

    def _on_the_models(self) -> str:
        others = [name for name in self._ranked[1:] if name != BASELINE]
        if self.best == BASELINE or not others:
            return "" if len(self._names) > 1 else f"{self.best} is the only model."
        lead = f"{self.best} has the best {self.metric}"
        if tied := [name for name in others if name in self.best_set]:
            return f"{lead}, but these data cannot tell it from {listing(tied)}."
        return f"{lead}, and its lead over {listing(others)} is more than chance explains."

    def _on_the_baseline(self) -> str:
        if BASELINE not in self.evaluations or len(self._names) == 1:
            return ""
        if not self._skilled:
            return "No model beats the baseline by more than chance explains."
        if len(self._skilled) == len(self._names) - 1 > 1:
            return "Every model beats the baseline."
        return f"{listing(self._skilled)} beat{'s' * (len(self._skilled) == 1)} the baseline."

    @cached_property
    def _skilled(self) -> list[str]:
        """The models that beat the baseline, allowing for how many tried."""
        ahead = self._ranked[: self._ranked.index(BASELINE)]
        behind = len(self._names) - 1 - len(ahead)
        p_values = [self._pairs[BASELINE, name].p_value for name in ahead] + [1.0] * behind
        adjusted = holm(np.array(p_values))
        return [name for name, p in zip(ahead, adjusted, strict=False) if p <= _ALPHA]

    @cached_property
    def _pairs(self) -> dict[tuple[str, str], Estimate]:
        """The worse minus the better of each two models."""
        return {(a, b): self.difference(a, b) for b, a in combinations(self._ranked, 2)}

    def _square(self, field: str, diagonal: float) -> Array:
        square = np.full((len(self._names),) * 2, diagonal)
        for pair, estimate in self._pairs.items():
            a, b = map(self._names.index, pair)
            square[a, b] = square[b, a] = getattr(estimate, field)
        return square

    @property
    def _first(self) -> Evaluation:
        return next(iter(self.evaluations.values()))

    @property
    def _names(self) -> list[str]:
        return list(self.evaluations)

    @property
    def _losses(self) -> Array:
        return self._first.table.metric.sign * np.array(list(self.estimates.values()))

    @cached_property
    def _ranked(self) -> list[str]:
        ordered = [self._names[index] for index in np.argsort(self._losses, kind="stable")]
        return [self.best, *(name for name in ordered if name != self.best)]

    def _evaluation(self, name: str) -> Evaluation:
        if name not in self._names:
            raise unknown("model", name, self.evaluations)
        return self.evaluations[name]

    def columns(self) -> dict[str, Any]:
        names, differences = self._ranked, self.differences
        columns: dict[str, Any] = {"model": names}
        columns |= estimate_columns([self.evaluations[name].interval() for name in names])
        fields = {"difference": "value", "difference_low": "low", "difference_high": "high"}
        for column, field in (fields | {"p_value": "p_value"}).items():
            columns[column] = [np.nan, *(getattr(differences[name], field) for name in names[1:])]
        return columns | {"in_best_set": [name in self.best_set for name in names]}

    def summary(self) -> Summary:
        differences = self.differences
        intervals = {name: self.evaluations[name].interval() for name in self._ranked}
        rows = [
            (name, number(own.value), own.span, *_against_best(differences.get(name)))
            for name, own in intervals.items()
        ]
        return Summary(
            f"{self.metric}, by {self.design}",
            ("model", self.metric, "95% interval", "minus best", "95% interval", "adjusted p"),
            rows,
            [self.verdict, *_by_model({name: [own.note] for name, own in intervals.items()})],
            self.findings,
        )


def _against_best(gap: Estimate | None) -> tuple[str, str, str]:
    if gap is None:
        return "", "", ""
    p_value = gap.p_value or 0.0
    return number(gap.value), gap.span, f"{p_value:.3f}".replace("0.000", "<0.001")


def _by_model(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """Each note once, with the models that it concerns."""
    models: dict[str, list[str]] = {}
    for name, own in notes.items():
        for note in filter(None, own):
            models.setdefault(note, []).append(name)
    return [f"{listing(names)}: {note}" for note, names in models.items()]


def _named(models: Any) -> dict[str, Any]:
    if isinstance(models, list | tuple):
        names = [name_of(getattr(model, "first_model", model)) for model in models]
        counts = Counter(names)
        numbered = [
            f"{n} {names[: i + 1].count(n)}" if counts[n] > 1 else n for i, n in enumerate(names)
        ]
        models = dict(zip(numbered, models, strict=True))
    if not isinstance(models, Mapping) or not models:
        raise OutfoldError("compare needs models. Pass a dict of them by name, or a list.")
    if not all(isinstance(name, str) for name in models):
        raise OutfoldError("The names of the models must be texts, as in {'ridge': Ridge()}.")
    return dict(models)


def baseline_for(study: Study) -> Any:
    """The constant prediction that does best under the leading metric."""
    from sklearn.dummy import DummyClassifier, DummyRegressor

    metric, classes = study.metrics[0], study.data.classes
    if classes is None:
        quantile = getattr(getattr(metric, "loss", None), "quantile", None)
        if quantile is not None:
            return DummyRegressor(strategy="quantile", quantile=quantile)
        return DummyRegressor(strategy="median" if metric.name in ("mae", "mape") else "mean")
    if metric.name == "f1" and len(classes) == 2:
        return DummyClassifier(strategy="constant", constant=classes[1:])
    return DummyClassifier(strategy="prior")


def _with_one_label(baseline: Evaluation) -> Evaluation:
    """The class-share baseline, predicting the commonest class of all rows in every split.

    Where classes are about even, the commonest class of a training set is the one that its test
    set lacks. Leave-one-out would find it always wrong, and any model would beat it.
    """
    table, layout = baseline.table, baseline.table.layout
    if layout.design.kind == "rolling" or len(layout.tested) == 1 or layout.truth.ndim > 1:
        return baseline
    assert table.outputs.predicted is not None
    commonest = np.bincount(layout.truth, layout.weights).argmax()
    outputs = replace(table.outputs, predicted=np.full_like(table.outputs.predicted, commonest))
    return replace(baseline, table=replace(table, outputs=outputs))


def _findings(comparison: Comparison, study: Study, own_baseline: bool) -> tuple[Finding, ...]:
    findings = list(study.findings)
    for name, evaluation in comparison.evaluations.items():
        own = (finding for finding in evaluation.findings if finding not in study.findings)
        findings += [replace(finding, message=f"{name}: {finding.message}") for finding in own]
    if len(comparison.evaluations) > 1 and BASELINE in comparison.best_set:
        message = "No model does clearly better than the baseline."
        if not own_baseline:
            message += (
                " The features may say little about the target, or there may be too few rows to "
                "show it."
            )
        findings.append(Finding("no-skill", message))
    return tuple(findings)


def compare(
    models: Mapping[str, Any] | Sequence[Any],
    X: Any,
    y: Any,
    *,
    baseline: bool = True,
    cv: Any = None,
    metric: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Evaluate several models on the same splits, beside a baseline that ignores the features.

    A model of your own that is named "baseline" takes its place.

    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> compare({"ridge": Ridge(alpha=0.1)}, *load_diabetes(return_X_y=True)).verdict
    'ridge beats the baseline.'
    """
    named = _named(models)
    if not isinstance(baseline, bool | np.bool_):
        raise OutfoldError("baseline is True or False. To use your own, name a model 'baseline'.")
    study = open_study(
        list(named.values()),
        X,
        y,
        cv=cv,
        metric=metric,
        groups=groups,
        time=time,
        sample_weight=sample_weight,
        options=options,
    )
    own_baseline = BASELINE in named
    if baseline and not own_baseline:
        named[BASELINE] = baseline_for(study)
    recipes = [make_recipe(model, study, name) for name, model in named.items()]
    evaluations = dict(zip(named, evaluate_all(recipes, study), strict=True))
    if baseline and not own_baseline and named[BASELINE].strategy == "prior":
        evaluations[BASELINE] = _with_one_label(evaluations[BASELINE])
    comparison = Comparison(evaluations, (), study.frame_kind)
    # The findings need the paired tests, which a copy would have to run again.
    object.__setattr__(comparison, "findings", _findings(comparison, study, own_baseline))
    return comparison
