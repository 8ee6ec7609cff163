"""``smoother`` and ``select_by``: score a linear smoother from one fit, without splits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from outfold.api.candidates import edge_findings, families_of
from outfold.api.search import Search, open_search
from outfold.api.study import Study, open_study
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError, plural, unknown
from outfold.core.estimate import number
from outfold.core.findings import Finding
from outfold.core.learner import Learner, describe, name_of
from outfold.core.outputs import Need
from outfold.core.provenance import Provenance
from outfold.core.result import Result, Summary
from outfold.engines.ridge.problem import rank_findings
from outfold.engines.smoothers.families import SmootherFamily, smoother_families
from outfold.engines.smoothers.fits import Fits
from outfold.plans import LeaveOneOut
from outfold.run.jobs import Job
from outfold.run.settings import RunOptions
from outfold.run.sinks import OutputSink
from outfold.stats.criteria import CRITERIA, criteria
from outfold.stats.rules import pick

_CANDIDATES_SHOWN = 5
_SINGULAR = "is singular to working precision. Raise its penalty, or standardise the features."


@dataclass(frozen=True, eq=False, repr=False)
class Smoother(Result):
    """One fit of a linear smoother. ``residuals`` are each row's under the fit without it.

    ``degrees_of_freedom`` is the sum of the leverages, the intercept's included.
    """

    name: str
    residuals: Array
    leverages: Array
    degrees_of_freedom: float
    loo: float
    gcv: float
    aic: float
    aicc: float
    bic: float
    findings: tuple[Finding, ...]
    frame_kind: str
    provenance: Provenance
    row_labels: Any = None

    def columns(self) -> dict[str, Any]:
        rows = np.arange(len(self.leverages)) if self.row_labels is None else self.row_labels
        residuals = {"residual": self.residuals}
        if self.residuals.ndim > 1:
            residuals = {f"residual_{i}": column for i, column in enumerate(self.residuals.T)}
        return {"row": np.asarray(rows), **residuals, "leverage": self.leverages}

    def summary(self) -> Summary:
        n = len(self.leverages)
        return Summary(
            f"{self.name}: {number(self.degrees_of_freedom)} degrees of freedom on {n:,} rows",
            ("criterion", "value"),
            [(name, number(getattr(self, name))) for name in CRITERIA],
            [
                f"loo and gcv estimate the squared error on new rows after training on {n - 1:,} "
                "rows. The others only rank models of the same targets, lowest first."
            ],
            self.findings,
        )


@dataclass(frozen=True, eq=False, repr=False)
class CriterionSelection(Result):
    """A search by one criterion. Arrays follow the order of ``candidates``."""

    name: str
    criterion: str
    candidates: tuple[dict[str, Any], ...]
    estimates: Array
    degrees_of_freedom: Array
    best_index: int
    findings: tuple[Finding, ...]
    frame_kind: str
    provenance: Provenance
    search: Search | None = None

    @property
    def best_params(self) -> dict[str, Any]:
        return dict(self.candidates[self.best_index])

    @cached_property
    def model(self) -> Any:
        """The winner, fitted on all rows."""
        if self.search is None:
            raise OutfoldError("A loaded result holds no model. Run the search again.")
        return self.search.fit_on_all_rows(self.best_index)

    def columns(self) -> dict[str, Any]:
        return {
            "candidate": [describe(params) or self.name for params in self.candidates],
            "estimate": self.estimates,
            "degrees_of_freedom": self.degrees_of_freedom,
            "chosen": np.arange(len(self.candidates)) == self.best_index,
        }

    def summary(self) -> Summary:
        ranked = [self.best_index, *np.argsort(self.estimates, kind="stable").tolist()]
        values = (self.estimates, self.degrees_of_freedom)
        rows = [
            (describe(self.candidates[i]) or self.name, *(number(own[i]) for own in values))
            for i in list(dict.fromkeys(ranked))[:_CANDIDATES_SHOWN]
        ]
        return Summary(
            f"{self.name}: {plural(len(self.candidates), 'candidate')}, by {self.criterion}",
            ("candidate", self.criterion, "degrees of freedom"),
            rows,
            [
                f"The best is {rows[0][0]}.",
                "Its score is optimistic for having been picked; outfold.select corrects for that.",
            ],
            self.findings,
        )


@np.errstate(all="ignore")
def smoother(
    model: Any, X: Any, y: Any, sample_weight: Any = None, **options: Unpack[RunOptions]
) -> Smoother:
    """Leave-one-out residuals, leverages, GCV, AIC, AICc and BIC from one fit.

    ``model`` is ``LinearRegression``, ``Ridge``, ``KernelRidge`` or ``NadarayaWatson``, alone or
    after steps that do not look at ``y``.

    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> fit = smoother(LinearRegression(), *load_diabetes(return_X_y=True))
    >>> round(fit.degrees_of_freedom), round(fit.loo)
    (11, 3002)
    """
    search = _open(model, {}, X, y, sample_weight, options)
    study = search.study
    ((_, fits, findings),) = _batches(search, left_out=True)
    if np.isnan(fits.leverages).any():
        raise OutfoldError(f"The system that {name_of(model)} solves {_SINGULAR}")
    return Smoother(
        name=name_of(model),
        residuals=fits.left_out[0].reshape(study.data.truth.shape),
        leverages=fits.leverages[0],
        degrees_of_freedom=float(fits.leverages.sum()),
        **{name: float(values[0]) for name, values in _criteria(fits, study).items()},
        findings=(*study.findings, *findings),
        frame_kind=study.frame_kind,
        provenance=Provenance.of(study.data, study.schedule.design, study.seed),
        row_labels=study.data.row_labels,
    )


@np.errstate(all="ignore")
def select_by(
    criterion: str,
    model: Any,
    grid: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    draws: int | None = None,
    **options: Unpack[RunOptions],
) -> CriterionSelection:
    """Pick a smoother's parameters by "loo", "gcv", "aic", "aicc" or "bic".

    ``grid`` is as for ``select``. All penalties share one decomposition.

    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> grid = {"alpha": [0.01, 1, 100]}
    >>> select_by("gcv", Ridge(), grid, *load_diabetes(return_X_y=True)).best_params
    {'alpha': 0.01}
    """
    if criterion not in CRITERIA:
        raise unknown("criterion", criterion, CRITERIA)
    search = _open(model, grid, X, y, sample_weight, options, draws)
    study, learners = search.study, search.roster.learners
    (estimates, freedom), remarks = np.empty((2, len(learners))), {}
    for positions, fits, findings in _batches(search, left_out=criterion == "loo"):
        freedom[positions] = fits.leverages.sum(axis=1)
        estimates[positions] = _criteria(fits, study)[criterion]
        remarks.update({finding.code: finding for finding in findings})
    estimates[np.isnan(freedom)] = np.nan
    if not np.isfinite(estimates).any():
        raise OutfoldError(
            f"No candidate has a finite {criterion}: each fits the rows exactly, or {_SINGULAR}"
        )
    best = int(pick(estimates))
    doubts = _doubts(criterion, freedom, best, study.data.n)
    return CriterionSelection(
        name=learners[best].name,
        criterion=criterion,
        candidates=tuple(dict(learner.params) for learner in learners),
        estimates=estimates,
        degrees_of_freedom=freedom,
        best_index=best,
        findings=(*study.findings, *remarks.values(), *doubts, *edge_findings(learners, [best])),
        frame_kind=study.frame_kind,
        provenance=Provenance.of(study.data, study.schedule.design, study.seed),
        search=search,
    )


def _open(
    model: Any,
    grid: Any,
    X: Any,
    y: Any,
    weights: Any,
    options: RunOptions,
    draws: int | None = None,
) -> Search:
    models = families_of(model)
    study = open_study(models, X, y, cv=LeaveOneOut(), sample_weight=weights, options=options)
    return open_search(study, model, grid, study.metrics, draws=draws)


def _batches(search: Search, left_out: bool) -> Iterator[tuple[Array, Fits, tuple[Finding, ...]]]:
    """Candidates' positions, fits and findings. With ``left_out``, those residuals are exact."""
    estimators = [learner.estimator for learner in search.roster.learners]
    for family in smoother_families(estimators, search.study.data):
        members = np.arange(len(family.positions))
        for fits in family.fits():
            own, members = np.split(members, [len(fits.exact)])
            if left_out and not fits.exact.all():
                fits.left_out[~fits.exact] = _left_out(search.study, family, own[~fits.exact])
            yield family.positions[own], fits, (*family.findings, *rank_findings(fits.dropped))


def _left_out(study: Study, family: SmootherFamily, members: Array) -> Array:
    """Where the hat formula fails, cross-validation gives the residuals."""
    data, estimators = family.data, [family.estimators[member] for member in members]
    runner = replace(study.runner, data=data)
    roster = runner.roster([Learner(estimator, name_of(estimator)) for estimator in estimators])
    sink = OutputSink(study.schedule, data, Need(), len(members))
    runner.run([Job(roster, study.schedule, Need(), sink)])
    assert sink.outputs.predicted is not None
    return (data.truth - sink.outputs.predicted).reshape(len(members), data.n, -1)


def _criteria(fits: Fits, study: Study) -> dict[str, Array]:
    return criteria(fits.residuals, fits.left_out, fits.leverages.sum(axis=1), study.data.weights)


def _doubts(criterion: str, freedom: Array, best: int, n: int) -> Iterator[Finding]:
    if singular := int(np.isnan(freedom).sum()):
        message = f"{plural(singular, 'candidate')} could not win, because the system {_SINGULAR}"
        yield Finding("fits-failed", message)
    if criterion in ("aic", "bic") and freedom[best] > n / 2:
        message = (
            f"The winner has {number(freedom[best])} degrees of freedom on {n:,} rows, and "
            f"{criterion} falls without bound as a fit nears the targets. Use aicc or loo."
        )
        yield Finding("near-interpolation", message, serious=True)
