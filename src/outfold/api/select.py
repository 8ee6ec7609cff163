"""``select``: which of these candidates should I use, and how well will it do?"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from outfold.api.candidates import edge_findings, families_of, varied
from outfold.api.correction import Correction
from outfold.api.search import Search, open_search
from outfold.api.study import open_study
from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError, plural
from outfold.core.estimate import Estimate, number
from outfold.core.findings import Finding
from outfold.core.learner import describe
from outfold.core.losses import Layout
from outfold.core.provenance import Provenance
from outfold.core.result import Result, Summary
from outfold.core.scores import ScoreTable
from outfold.run.settings import RunOptions
from outfold.stats.rules import TIE
from outfold.stats.shapes import without_interval
from outfold.stats.suitable import require_level

_CANDIDATES_SHOWN = 5
# With four units or fewer, more of the draws than this leave out only the best, or only the worst.
_MOST_AT_AN_END = 0.1
_RACED = "The correction sees only the survivors of the race, so a little optimism remains."


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Result):
    """A search and its winner. Arrays follow the order of ``candidates``.

    ``tables`` has one entry per metric. A candidate that failed or was dropped from a race has
    NaN estimates. ``correction`` holds the search; a result loaded from a file has none.
    """

    name: str
    candidates: tuple[dict[str, Any], ...]
    tables: tuple[ScoreTable, ...]
    best_index: int
    rule: str
    design: str
    target: str
    engine: str
    explanation: str
    findings: tuple[Finding, ...]
    frame_kind: str
    provenance: Provenance
    correction: Correction | None = None

    @property
    def metric(self) -> str:
        return self.tables[0].metric.name

    @property
    def best_params(self) -> dict[str, Any]:
        return dict(self.candidates[self.best_index])

    @property
    def estimates(self) -> Array:
        """Each candidate's own score. The best of them is optimistic: report ``estimate``."""
        return self.tables[0].estimates.copy()

    @property
    def standard_errors(self) -> Array:
        return self.tables[0].standard_errors.copy()

    @property
    def estimate(self) -> float:
        """The winner's performance, corrected for having been picked."""
        return self.interval().value

    def interval(self, level: float = 0.95) -> Estimate:
        """The corrected estimate, with the percentile interval of its bootstrap."""
        require_level(level)
        draws, method = self.winner_draws, "BBC-CV"
        if not len(draws):
            note = "These test sets cannot correct the winner's score. Use K-fold."
            return Estimate(np.nan, np.nan, np.nan, np.nan, method, self.target, level, note=note)
        is_alone = np.isfinite(self.estimates).sum() == 1
        value = self.estimates[self.best_index] if is_alone else draws.mean()
        if min(np.mean(draws == end) for end in (draws.min(), draws.max())) > _MOST_AT_AN_END:
            why = "the scores do not vary, or come from too few groups, folds or times"
            return without_interval(float(value), why, method, self.target, level)
        low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2]).tolist()
        tuning = self.provenance.tuning
        note = _RACED if tuning and tuning.race and np.isnan(self.estimates).any() else ""
        se = float(draws.std())
        return Estimate(float(value), se, low, high, method, self.target, level, note=note)

    @cached_property
    def winner_draws(self) -> Array:
        return self._live().draws()

    @cached_property
    def training(self) -> Array:
        """Each candidate's score on its own training rows, for the validation curve."""
        return self._live().search.training_scores()

    @cached_property
    def model(self) -> Any:
        """The winner, fitted on all rows."""
        return self._live().search.fit_on_all_rows(self.best_index)

    def _live(self) -> Correction:
        if self.correction is None:
            raise OutfoldError("A loaded result holds no model. Run the search again.")
        return self.correction

    def explain(self) -> str:
        """Which engines ran, how many real fits they took, and why a shortcut declined."""
        return self.explanation

    def columns(self) -> dict[str, Any]:
        names = dict.fromkeys(name for params in self.candidates for name in params)
        columns = {name: _plain([params.get(name) for params in self.candidates]) for name in names}
        return {
            **columns,
            "estimate": self.estimates,
            "se": self.standard_errors,
            **{table.metric.name: table.estimates.copy() for table in self.tables[1:]},
            "chosen": np.arange(len(self.candidates)) == self.best_index,
        }

    def summary(self) -> Summary:
        ranked = np.argsort(self.tables[0].metric.sign * self.estimates, kind="stable").tolist()
        shown = _distinct(self.candidates, [self.best_index, *ranked])[:_CANDIDATES_SHOWN]
        rows = [
            (
                describe(self.candidates[i]) or self.name,
                *(number(t.estimates[i]) for t in self.tables),
            )
            for i in shown
        ]
        corrected = str(self.interval()).removesuffix(".")
        rule = "The simplest within one standard error" if self.rule == "1se" else "The best"
        return Summary(
            f"{self.name}: {plural(len(self.candidates), 'candidate')}, by {self.design}",
            ("candidate", *(table.metric.name for table in self.tables)),
            rows,
            [
                f"{rule} is {rows[0][0]}.",
                f"Corrected for having been picked, its {self.metric} is {corrected}.",
                f"This is the {self.target}.",
            ],
            self.findings,
        )


def _distinct(candidates: Sequence[Mapping[str, Any]], indices: Iterable[int]) -> list[int]:
    """The first of ``indices`` for each setting. A random search can draw one several times."""
    firsts: dict[frozenset, int] = {}
    for index in indices:
        setting = candidates[index].items()
        key = frozenset((name, repr(v) if np.isscalar(v) else id(v)) for name, v in setting)
        firsts.setdefault(key, index)
    return list(firsts.values())


def _plain(values: list[Any]) -> list[Any]:
    """Values that any kind of table can hold in one column."""
    present = [value for value in values if value is not None]
    if all(isinstance(value, int | float) for value in present):
        whole = all(isinstance(value, int) for value in present)
        return [value if whole or value is None else float(value) for value in values]
    return [None if value is None else str(value) for value in values]


def run_selection(search: Search, known: Any = None) -> Selection:
    study, correction = search.study, Correction(search)
    scoring = search.score(study.schedule, also=correction.listener(), known=known)
    (sink,) = study.runner.drive([scoring])
    return selection_of(correction, tuple(sink.table(m) for m in range(len(search.metrics))))


def selection_of(correction: Correction, tables: tuple[ScoreTable, ...]) -> Selection:
    search = correction.search
    study, learners, work = search.study, search.roster.learners, search.roster.work
    correction.table = tables[0]
    best = search.choose(tables[0])
    remarks = [*_ties(search, tables[0], best), *edge_findings(learners, [best])]
    return Selection(
        name=learners[best].name,
        candidates=tuple(dict(learner.params) for learner in learners),
        tables=tables,
        best_index=best,
        rule=search.rule,
        design=study.schedule.design.description,
        target=Layout.of(study.schedule, study.data).target,
        engine=work.engine,
        explanation=work.explain(),
        findings=(*study.findings, *work.findings(), *remarks),
        frame_kind=study.frame_kind,
        provenance=search.provenance(),
        correction=correction,
    )


def _ties(search: Search, table: ScoreTable, best: int) -> list[Finding]:
    equal = np.flatnonzero(np.isclose(table.estimates, table.estimates[best], rtol=TIE, atol=0))
    tied = len(_distinct([learner.params for learner in search.roster.learners], equal.tolist()))
    if tied < 2 or search.complexity is not None or not varied(search.roster.learners):
        return []
    message = (
        f"{tied} candidates tie for the best {search.metric.name}, and the first was taken. "
        "A finer metric or rule='1se' would decide on merit."
    )
    return [Finding("tied-winner", message)]


def select(
    model: Any,
    grid: Any,
    X: Any,
    y: Any,
    *,
    rule: str = "min",
    simpler: Callable[[dict[str, Any]], Any] | None = None,
    draws: int | None = None,
    race: bool = False,
    cv: Any = None,
    metric: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    **options: Unpack[RunOptions],
) -> Selection:
    """Pick parameters for ``model`` from ``grid``.

    ``grid`` maps names to lists or SciPy distributions (``draws`` random candidates are then
    tried). To choose between families, pass a dict of models and a dict of their grids.
    ``rule="1se"`` takes the simplest candidate within one standard error of the best, and
    ``simpler(params)`` is a key that is lowest for the simplest. ``race`` drops hopeless
    candidates early.

    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> select(Ridge(), {"alpha": [0.1, 10, 1000]}, *load_diabetes(return_X_y=True)).best_params
    {'alpha': 0.1}
    """
    study = open_study(
        families_of(model),
        X,
        y,
        cv=cv,
        metric=metric,
        groups=groups,
        time=time,
        sample_weight=sample_weight,
        options=options,
    )
    choices: dict[str, Any] = {"rule": rule, "simpler": simpler, "draws": draws, "race": race}
    return run_selection(open_search(study, model, grid, study.metrics, **choices))
