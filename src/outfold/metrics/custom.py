"""The user's own row losses, and scikit-learn scorers."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError
from outfold.core.metric import Cells, Metric, Target
from outfold.core.outputs import Need, Outputs
from outfold.metrics.classification import SCORES
from outfold.metrics.rows import RowMetric


def _labels(values: Array, classes: Array | None) -> Array:
    return values if classes is None else classes[values]


def _name(function: Any) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    return "custom" if name == "<lambda>" else name


@dataclass(frozen=True, eq=False)
class UserLoss:
    function: Callable[[Array, Array], Any]
    classes: Array | None

    def __call__(self, truth: Array, predicted: Array) -> Array:
        labels = _labels(truth, self.classes)
        losses = [self.function(labels, _labels(said, self.classes)) for said in predicted]
        return np.array(losses, dtype=float)


def row_loss_metric(function: Callable[[Array, Array], Any], data: Target) -> Metric:
    loss = UserLoss(function, data.classes)
    sample = data.truth[:7]
    with np.errstate(all="ignore"):
        shape = loss(sample, sample[None]).shape
    if shape[1:2] != (len(sample),):
        raise OutfoldError(
            f"The metric {_name(function)} must return one loss per row. For a function that "
            "returns one score for all rows, pass sklearn.metrics.make_scorer(function)."
        )
    return RowMetric(name=_name(function), loss=loss, shape="signed", bounds=(-np.inf, np.inf))


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreFunction(Metric):
    """A scorer's function, applied within each fold to the kept outputs."""

    aggregation: Literal["fold"] = "fold"
    function: Callable[..., float]
    arguments: dict[str, Any]
    classes: Array | None

    def tally(self, outputs: Outputs, cells: Cells) -> Array:
        answers = self._answers(outputs)
        totals = cells.totals
        sums = np.zeros((len(answers), len(cells), 1))
        for cell in np.flatnonzero(totals):
            rows = slice(cells.offsets[cell], cells.offsets[cell + 1])
            truth = _labels(cells.truth[rows], self.classes)
            weights = {} if cells.weights is None else {"sample_weight": cells.weights[rows]}
            for member, said in enumerate(answers[:, rows]):
                sums[member, cell] = self.function(truth, said, **self.arguments, **weights)
        return sums * totals[:, None]

    def _answers(self, outputs: Outputs) -> Array:
        if not self.need.scores:
            assert outputs.predicted is not None
            return _labels(outputs.predicted, self.classes)
        assert outputs.scores is not None and self.classes is not None
        if len(self.classes) > 2:
            return outputs.scores
        return outputs.scores[..., int(self.arguments.get("pos_label") != self.classes[0])]


@dataclass(frozen=True, eq=False)
class _ScorerProbe:
    scorer: Callable[..., float]

    def __call__(self, fitted: Any, X: Any, y: Array, weights: Array | None) -> float:
        if weights is None:
            return self.scorer(fitted, X, y)
        return self.scorer(fitted, X, y, sample_weight=weights) if weights.any() else 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Probed(Metric):
    """A scorer that needs the fitted model. ``index`` is its place among the probes."""

    aggregation: Literal["fold"] = "fold"
    index: int

    def tally(self, outputs: Outputs, cells: Cells) -> Array:
        assert outputs.probed is not None
        return (outputs.probed[..., self.index] * cells.totals)[..., None]


def scorer_metric(scorer: Any, name: str | None, data: Target, probes_before: int) -> Metric:
    function = getattr(scorer, "_score_func", scorer)
    name = name or _name(function)
    if data.weights is not None and not _takes_weights(function):
        raise OutfoldError(
            f"The scorer {name} takes no sample_weight. Add that argument, or use another metric."
        )
    methods = getattr(scorer, "_response_method", None)
    if methods not in ("predict", "predict_proba"):
        need = Need(predicted=False, probes=(_ScorerProbe(scorer),))
        return Probed(name=name, need=need, greater_is_better=True, index=probes_before)
    return ScoreFunction(
        name=name.removeprefix("neg_"),
        need=Need() if methods == "predict" else SCORES,
        needs_probabilities=methods != "predict",
        greater_is_better=scorer._sign > 0,
        function=function,
        arguments=scorer._kwargs,
        classes=data.classes,
    )


def _takes_weights(function: Any) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)


def is_scorer(function: Any) -> bool:
    """Whether it is called as ``(estimator, X, y)``, where a loss takes two arguments."""
    if hasattr(function, "_score_func"):
        return True
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        return True
    except ValueError:  # A NumPy ufunc has no signature.
        return False
    return next(iter(inspect.signature(function).parameters)) in ("estimator", "model")
