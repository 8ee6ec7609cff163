"""The drop-in searches: scikit-learn's classes, with another ``fit``."""

import time
from collections.abc import Iterable
from typing import Any, Self

from sklearn import model_selection
from sklearn.base import clone, is_classifier
from sklearn.model_selection import ParameterGrid, ParameterSampler, check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import indexable
from sklearn.utils.validation import check_is_fitted

from outfold.api.searches import is_plain_search
from outfold.api.select import Selection
from outfold.sklearn.calls import is_for_the_runner
from outfold.sklearn.departures import refuse_blind_choice, refuse_ignored_groups
from outfold.sklearn.folds import Folds, draw_folds
from outfold.sklearn.scorers import named_scorers
from outfold.sklearn.selection import by_rerun, from_sheet
from outfold.sklearn.trial import Sheet, Trial


class _Search(BaseSearchCV):
    def _candidates(self) -> Iterable[dict[str, Any]]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate, then fit the best on all rows, as scikit-learn's ``fit`` does."""
        groups = params.get("groups")
        refuse_ignored_groups(self.cv, groups)
        is_usual = is_plain_search(self) and not hasattr(self, "_skl_callbacks")
        is_usual = is_usual and not self.verbose and params.keys() <= {"groups"}
        if is_usual and is_for_the_runner(self.estimator, X, y, groups, self.scoring):
            self._validate_params()
            X, y = indexable(X, y)
            self._fit(X, y, groups)
        else:
            super().fit(X, y, **params)
            self._selection = by_rerun(self, self.cv, X, y, params)
        return self

    @property
    def selection_(self) -> Selection:
        """Outfold's account of this search, with the winner's corrected estimate and interval."""
        check_is_fitted(self)
        return self._selection.get()

    def _fit(self, X: Any, y: Any, groups: Any) -> None:
        scorer, refit_metric = self._get_scorers()
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        candidates = list(self._candidates())
        folds = self._draw_folds(cv, X, y, groups, len(candidates))
        names = list(named_scorers(scorer))
        sheet = Trial(
            estimator=self.estimator,
            X=X,
            y=y,
            groups=groups,
            folds=folds,
            scorer=scorer,
            candidates=candidates,
            with_training=bool(self.return_train_score),
            lead=refit_metric if refit_metric in names else names[0],
            error_score=self.error_score,
            n_jobs=self.n_jobs,
            pre_dispatch=self.pre_dispatch,
        ).run()
        sheet.report_failures(self.error_score)
        self._conclude(candidates, sheet, scorer, refit_metric)
        if self.refit:
            self._refit(X, y)
        self._selection = (
            from_sheet(sheet, self)
            if sheet.correction
            else by_rerun(self, folds, X, y, {"groups": groups})
        )

    def _draw_folds(self, cv: Any, X: Any, y: Any, groups: Any, candidates: int) -> Folds:
        expected, folds = cv.get_n_splits(X, y, groups=groups), draw_folds(cv, X, y, groups)
        if len(folds) != expected:
            raise ValueError(
                "cv.split and cv.get_n_splits return inconsistent results. "
                f"Expected {expected} splits, got {len(folds)}"
            )
        if not candidates * expected:
            raise ValueError(
                "No fits were performed. Was the CV iterator empty? Were there no candidates?"
            )
        return folds

    def _conclude(self, candidates: list[Any], sheet: Sheet, scorer: Any, lead: Any) -> None:
        splits = sheet.missing.shape[1]
        # One entry that holds whole arrays is read as one entry per fit would be.
        times = {"fit_time": sheet.fit_time, "score_time": sheet.score_time}
        entry = {**times, "test_scores": sheet.test, "train_scores": sheet.train}
        results = self._format_results(candidates, splits, [entry])
        self.multimetric_ = isinstance(self.scoring, dict | list | tuple)
        if self.refit or not self.multimetric_:
            self.best_index_ = self._select_best_index(self.refit, lead, results)
            self.best_params_ = candidates[self.best_index_]
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{lead}"][self.best_index_]
        self.scorer_ = named_scorers(scorer) if self.multimetric_ else scorer
        self.cv_results_, self.n_splits_ = results, splits

    def _refit(self, X: Any, y: Any) -> None:
        winner = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        started = time.perf_counter()
        winner.fit(X, y)
        self.best_estimator_, self.refit_time_ = winner, time.perf_counter() - started
        if hasattr(winner, "feature_names_in_"):
            self.feature_names_in_ = winner.feature_names_in_

    @staticmethod
    def _select_best_index(refit: Any, refit_metric: Any, results: dict[str, Any]) -> int:
        means = [name for name in results if name.startswith("mean_test_")]
        deciding = means if callable(refit) else [f"mean_test_{refit_metric}"]
        refuse_blind_choice([results[name] for name in deciding])
        return BaseSearchCV._select_best_index(refit, refit_metric, results)


class GridSearchCV(_Search, model_selection.GridSearchCV):
    """``sklearn.model_selection.GridSearchCV``, with shortcuts and ``selection_``."""

    def _candidates(self) -> Iterable[dict[str, Any]]:
        return ParameterGrid(self.param_grid)


class RandomizedSearchCV(_Search, model_selection.RandomizedSearchCV):
    """``sklearn.model_selection.RandomizedSearchCV``, with shortcuts and ``selection_``."""

    def _candidates(self) -> Iterable[dict[str, Any]]:
        draws = self.n_iter
        return ParameterSampler(self.param_distributions, draws, random_state=self.random_state)
