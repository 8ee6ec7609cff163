"""scikit-learn's scorers as metrics that need only a model's outputs, and so reach shortcuts.

A score that Outfold computes itself is one that cannot change a tie: a continuous loss, or a
count. Every other one is left to the scorer's own function, called on each fold's outputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.metrics._scorer import _MultimetricScorer, _PassthroughScorer, _Scorer

from outfold.api.searches import default_score
from outfold.core.arrays import Array, encode
from outfold.core.data import Dataset
from outfold.core.fitting import final_step
from outfold.core.metric import Cells, Metric
from outfold.core.outputs import Need, Outputs
from outfold.core.schedule import Schedule
from outfold.core.scores import ScoreTable
from outfold.core.tables import is_table, table_kind
from outfold.metrics import resolve_metrics
from outfold.metrics.catalogue import CLASSIFICATION
from outfold.metrics.classification import SCORES
from outfold.sklearn.vetting import library_of

_OWN = {
    metrics.mean_squared_error: "mse",
    metrics.root_mean_squared_error: "rmse",
    metrics.mean_absolute_error: "mae",
    metrics.r2_score: "r2",
    metrics.accuracy_score: "accuracy",
    metrics.log_loss: "log_loss",
}
_RANKINGS = (metrics.roc_auc_score, metrics.average_precision_score)
# Their probability is the logistic function of their decision, so both rank rows alike...
_LOGISTIC = (
    "LogisticRegression",
    "GradientBoostingClassifier",
    "HistGradientBoostingClassifier",
    "LGBMClassifier",
)
# ...until it is this close to 0 or 1, where rounding makes ties.
_SATURATED = 1e-6
_NARROW = ("float16", "float32", "halffloat", "float")  # The last two are Arrow's names.


@dataclass(frozen=True, eq=False, kw_only=True)
class FoldScore(Metric):
    """A scorer's function on each fold. Infinity marks a fold that needs the fitted model."""

    scorer: Any
    classes: Array | None
    column: int | slice
    stands_in: bool = False

    def cell_weights(self, cells: Cells) -> Array:
        return np.ones(len(cells))

    def tally(self, outputs: Outputs, cells: Cells) -> Array:
        answers = outputs.scores if self.need.scores else outputs.predicted
        assert answers is not None
        folds = [slice(*cells.offsets[cell : cell + 2]) for cell in range(len(cells))]
        scores = [[self._score(cells.truth[rows], one[rows]) for rows in folds] for one in answers]
        return np.array(scores, dtype=float)[..., None]

    def _score(self, truth: Array, answers: Array) -> float:
        if self.stands_in and answers[np.arange(len(truth)), truth].min() < _SATURATED:
            return np.inf
        if self.classes is not None:
            truth = self.classes[truth]
            answers = answers[:, self.column] if self.need.scores else self.classes[answers]
        try:
            return float(self.scorer._score_func(truth, answers, **self.scorer._kwargs))
        except Exception:
            return np.inf


def named_scorers(scorer: Any) -> dict[str, Any]:
    return scorer._scorers if isinstance(scorer, _MultimetricScorer) else {"score": scorer}


def reads_outputs(scorer: Any, y: Any) -> bool:
    """Whether it looks at predictions only. The user's own function may want y as a Series."""
    if type(scorer) is not _Scorer:
        return type(scorer) is _PassthroughScorer
    is_builtin = getattr(scorer._score_func, "__module__", "").startswith("sklearn.metrics.")
    return is_builtin or isinstance(y, np.ndarray)


def as_metric(scorer: Any, models: Sequence[Any], data: Dataset, folds: Schedule) -> Metric | None:
    """The metric that gives the scorer's numbers for all these models, if there is one."""
    if isinstance(scorer, _PassthroughScorer):
        names = {default_score(model) for model in models}
        usual = "r2" if data.classes is None else "accuracy"
        return resolve_metrics(usual, data)[0] if names == {usual} else None
    method, *others = {_method_used(scorer, model) for model in models}
    if method is None or others:
        return None
    needs_all_digits = method == "predict_proba" and scorer._score_func not in _RANKINGS
    if needs_all_digits and is_single_precision(models, data):
        return None
    return _own_metric(scorer, method, data, folds) or _fold_score(scorer, method, data)


def _own_metric(scorer: Any, method: str, data: Dataset, folds: Schedule) -> Metric | None:
    name = _OWN.get(scorer._score_func)
    if name is None or scorer._kwargs or (name in CLASSIFICATION) != (data.classes is not None):
        return None
    if method != ("predict_proba" if name == "log_loss" else "predict"):
        return None
    # scikit-learn takes a root per target, and fails on a fold that lacks a class.
    if (name == "rmse" and data.truth.ndim > 1) or (name == "log_loss" and _has_gaps(data, folds)):
        return None
    metric = resolve_metrics(name, data)[0]
    return metric if metric.sign == -scorer._sign else None


def _has_gaps(data: Dataset, folds: Schedule) -> bool:
    tested, classes = folds.tested, int(data.truth.max()) + 1
    keys = data.truth[tested.rows] + classes * np.repeat(np.arange(len(tested)), tested.sizes)
    return len(encode(keys)[0]) < classes * len(tested)


def _method_used(scorer: Any, model: Any) -> str | None:
    """The method that the scorer would call, if outputs hold its answer or can stand in for it."""
    wanted = scorer._response_method
    options = [wanted] if isinstance(wanted, str) else wanted
    method = next((name for name in options if hasattr(model, name)), None)
    if method == "decision_function" and hasattr(model, "predict_proba"):
        ranks_alike = type(final_step(model)).__name__ in _LOGISTIC
        return "stand-in" if ranks_alike and scorer._score_func in _RANKINGS else None
    return None if method == "predict_log_proba" else method


def _fold_score(scorer: Any, method: str, data: Dataset) -> Metric | None:
    labels = [] if data.classes is None else data.classes.tolist()
    positive = scorer._get_pos_label()
    is_binary = len(labels) == 2
    if is_binary and positive is not None and positive not in labels:
        return None
    if (method != "predict" and not labels) or (method == "stand-in" and not is_binary):
        return None
    return FoldScore(
        name=getattr(scorer._score_func, "__name__", "score").removesuffix("_score"),
        aggregation="fold",
        need=Need() if method == "predict" else SCORES,
        greater_is_better=scorer._sign > 0,
        scorer=scorer,
        classes=data.classes,
        column=int(positive != labels[0]) if is_binary else slice(None),
        stands_in=method == "stand-in",
    )


def is_single_precision(models: Sequence[Any], data: Dataset) -> bool:
    """Whether the models may answer in float32."""
    X = data.X
    if table_kind(X) == "pyarrow" and is_table(X):
        types = X.schema.types
    else:
        types = X.dtypes if is_table(X) else [getattr(X, "dtype", None)]
    is_narrow = any(str(kind).lower() in _NARROW for kind in {*types, data.y.dtype})
    return is_narrow or any(library_of(final_step(model)) == "xgboost" for model in models)


def signed_scores(table: ScoreTable) -> tuple[Array, Array]:
    """(candidates, cells) scores, higher for better, and which of them need the fitted model."""
    metric = table.metric
    if isinstance(metric, FoldScore):
        return -metric.sign * table.sums[..., 0], np.isinf(table.sums[..., 0])
    scores = -metric.sign * table.cell_scores
    if metric.name == "accuracy":
        # Hits over rows, to the last bit: ties between candidates depend on it.
        scores = (table.weights - table.sums[..., 0]) / table.weights
    unsound = ~np.isfinite(scores)
    if metric.name == "r2":
        # The variance of a nearly constant fold is lost in the sums.
        _, first, second = np.split(table.sums / table.weights[:, None], 3, axis=-1)
        unsound |= (second - first**2 < 1e-6 * second).any(axis=-1)
    return scores, unsound
