"""Score candidates on folds: by the runner where it can, and by scikit-learn for what is left."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection._validation import _fit_and_score, _warn_or_raise_about_fit_failures
from sklearn.utils.parallel import Parallel, delayed

from outfold.api.correction import Correction
from outfold.api.search import Search
from outfold.core.arrays import Array, RowSets
from outfold.core.errors import OutfoldError
from outfold.core.fitting import prechecked
from outfold.core.outputs import Outputs
from outfold.core.schedule import Schedule
from outfold.core.scores import ScoreTable
from outfold.run.jobs import Job, Sink
from outfold.run.sinks import ScoreSink
from outfold.sklearn import running
from outfold.sklearn.folds import Folds
from outfold.sklearn.running import Unfit
from outfold.sklearn.scorers import as_metric, named_scorers, reads_outputs, signed_scores

# Scoring training rows lists them for all splits at once. Past this, scikit-learn's loop is leaner.
_MAX_TRAINING_ROWS = 30_000_000


class Sheet:
    """Everything that scikit-learn reports of each (candidate, split)."""

    def __init__(self, names: Sequence[str], candidates: int, splits: int) -> None:
        shape = (candidates, splits)
        self.test = {name: np.full(shape, np.nan) for name in names}
        self.train = {name: np.full(shape, np.nan) for name in names}
        self.fit_time, self.score_time = np.zeros(shape), np.zeros(shape)
        self.missing = np.ones(shape, dtype=bool)
        self.fit_errors: list[str] = []
        self.correction: Correction | None = None
        self.tables: dict[str, ScoreTable] = {}

    def enter(self, candidate: int, split: int, result: dict[str, Any]) -> None:
        """Take one result of scikit-learn's ``_fit_and_score``."""
        for columns, scores in ((self.test, "test_scores"), (self.train, "train_scores")):
            found = result.get(scores, np.nan)
            for name, column in columns.items():
                column[candidate, split] = found[name] if isinstance(found, dict) else found
        self.fit_time[candidate, split] = result["fit_time"]
        self.score_time[candidate, split] = result["score_time"]
        if result["fit_error"] is not None:
            self.fit_errors.append(result["fit_error"])

    def report_failures(self, error_score: Any) -> None:
        if self.fit_errors:
            failed = [{"fit_error": error} for error in self.fit_errors]
            sound = [{"fit_error": None}] * (self.missing.size - len(failed))
            _warn_or_raise_about_fit_failures([*failed, *sound], error_score)


@dataclass(frozen=True)
class _Clerk:
    """Passes results on, and spreads the time that each batch took over its fits."""

    sheet: Sheet
    sinks: Sequence[Sink]

    def add(self, members: Array, splits: range, tested: RowSets, outputs: Outputs) -> None:
        started, cells = time.perf_counter(), (members, slice(splits.start, splits.stop))
        with prechecked():
            for sink in self.sinks:
                sink.add(members, splits, tested, outputs)
        self.sheet.score_time[cells] = (time.perf_counter() - started) / len(members) / len(splits)
        self.sheet.missing[cells] = False

    def time(self, members: Array, splits: range, seconds: float) -> None:
        share = seconds / len(members) / len(splits)
        self.sheet.fit_time[members, splits.start : splits.stop] = share


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial:
    """The arguments of scikit-learn's loop. ``lead`` names the score that a selection needs."""

    estimator: Any
    X: Any
    y: Any
    folds: Folds
    scorer: Any
    candidates: Sequence[dict[str, Any]] = ({},)
    groups: Any = None
    with_training: bool = False
    lead: str | None = None
    error_score: Any
    n_jobs: int | None
    pre_dispatch: Any

    def run(self) -> Sheet:
        sheet = Sheet(list(named_scorers(self.scorer)), len(self.candidates), len(self.folds))
        # A single fit shares nothing, and would not repay setting the runner up.
        if isinstance(self.folds, Schedule) and sheet.missing.size > 1:
            with suppress(Unfit):
                self._by_the_runner(sheet, self.folds)
        if sheet.missing.any():
            self._by_scikit_learn(sheet)
        return sheet

    def _by_the_runner(self, sheet: Sheet, folds: Schedule) -> None:
        scorers = named_scorers(self.scorer)
        names = sorted(scorers, key=lambda name: name != self.lead)
        search = self._open([scorers[name] for name in names], folds)
        schedule = folds.with_training() if self.with_training else folds
        sink = ScoreSink(len(self.candidates), schedule, search.study.data, search.metrics, True)
        correction = Correction(search) if self.lead else None
        listener = correction.listener() if correction and not self.with_training else None
        clerk = _Clerk(sheet, [sink, listener] if listener else [sink])
        running.run(search, Job(search.roster, schedule, search.need, clerk, timer=clerk.time))
        failed, step = sheet.missing.sum(), schedule.cells_per_split
        for index, name in enumerate(names):
            sums = ScoreTable(search.metrics[index], sink.sums[index], sink.weights[index])
            scores, unsound = signed_scores(sums)
            sheet.test[name], sheet.train[name] = (
                scores[:, ::step],
                scores[:, step - 1 :: step].copy(),
            )
            sheet.missing |= unsound.reshape(*sheet.missing.shape, step).any(axis=2)
            sheet.tables[name] = sink.table(index).subset(slice(None, None, step))
        sheet.correction = correction if sheet.missing.sum() == failed else None

    def _open(self, scorers: Sequence[Any], folds: Schedule) -> Search:
        if not all(reads_outputs(scorer, self.y) for scorer in scorers):
            raise Unfit
        if self.with_training and folds.train_sizes.sum() > _MAX_TRAINING_ROWS:
            raise Unfit
        learners = running.read_learners(self.estimator, self.candidates)
        data = running.read_data(self.estimator, self.X, self.y, self.groups)
        models = [learner.estimator for learner in learners]
        try:
            metrics = tuple(as_metric(scorer, models, data, folds) for scorer in scorers)
        except OutfoldError as error:
            raise Unfit from error
        if None in metrics:
            raise Unfit
        return running.open_run(learners, data, folds, metrics, self.n_jobs)

    def _by_scikit_learn(self, sheet: Sheet) -> None:
        """Failures come here too, so that errors, warnings and ``error_score`` are its own."""
        wanted = np.count_nonzero(sheet.missing, axis=0)
        pairs = {split: pair for split, pair in enumerate(self.folds) if wanted[split]}
        cells = np.argwhere(sheet.missing).tolist()
        calls = (
            self._call(self.candidates[candidate], *pairs[split]) for candidate, split in cells
        )
        results = Parallel(n_jobs=self.n_jobs, pre_dispatch=self.pre_dispatch)(calls)
        for (candidate, split), result in zip(cells, results, strict=True):
            sheet.enter(candidate, split, result)

    def _call(self, params: dict[str, Any], train: Any, test: Any) -> Any:
        return delayed(_fit_and_score)(
            clone(self.estimator),
            self.X,
            self.y,
            scorer=self.scorer,
            train=train,
            test=test,
            verbose=0,
            parameters=params or None,
            fit_params=None,
            score_params=None,
            return_train_score=self.with_training,
            return_times=True,
            error_score=self.error_score,
        )
