"""Turn the ``metric=`` option into metrics bound to one data set."""

from collections.abc import Sequence
from typing import Any

from outfold.core.errors import OutfoldError, unknown
from outfold.core.fitting import final_step
from outfold.core.metric import Metric, Target
from outfold.metrics.classification import classification_metric
from outfold.metrics.custom import is_scorer, row_loss_metric, scorer_metric
from outfold.metrics.ranking import Ranking
from outfold.metrics.regression import Pinball, regression_metric
from outfold.metrics.rows import RowMetric

REGRESSION = ("mse", "rmse", "mae", "mape", "r2", "pinball", "poisson_deviance")
RANKING = ("auc", "average_precision")
CLASSIFICATION = ("error", "accuracy", "balanced_accuracy", "log_loss", "brier", "f1", *RANKING)
METRIC_NAMES = REGRESSION + CLASSIFICATION

# Scorer names and score functions that have a twin here, which aggregates rightly.
_TWINS = {
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "mean_absolute_error": "mae",
    "mean_absolute_percentage_error": "mape",
    "mean_poisson_deviance": "poisson_deviance",
    "zero_one_loss": "error",
    "brier_score_loss": "brier",
    "roc_auc": "auc",
    "roc_auc_ovr": "auc",
}


def resolve_metrics(spec: Any, data: Target, models: Sequence[Any] = ()) -> tuple[Metric, ...]:
    """The metrics that ``spec`` names, the leading one first."""
    if spec is None:
        spec = "mse" if data.classes is None else "error"
    specs = list(spec) if isinstance(spec, list | tuple) else [spec]
    if not specs:
        raise OutfoldError("metric is an empty list. Name at least one metric.")
    metrics: list[Metric] = []
    for one in specs:
        probes = sum(len(metric.need.probes) for metric in metrics)
        metrics.append(_resolve(one, data, models, probes))
    return tuple(metrics)


def _resolve(spec: Any, data: Target, models: Sequence[Any], probes: int) -> Metric:
    if isinstance(spec, Metric):
        return spec
    if isinstance(spec, Pinball):
        _require_task("pinball", data)
        return RowMetric(name="pinball", loss=spec)
    if (name := _own_name(spec)) is not None:
        return _named(name, data, models)
    if isinstance(spec, str):
        from sklearn.metrics import get_scorer, get_scorer_names

        if spec not in get_scorer_names():
            raise unknown("metric", spec, METRIC_NAMES)
        return scorer_metric(get_scorer(spec), spec, data, probes)
    if not callable(spec):
        raise OutfoldError(
            f"metric is {spec!r}. Pass a name, a scorer, a loss(y_true, y_pred), or a list of them."
        )
    if is_scorer(spec):
        return scorer_metric(spec, None, data, probes)
    return row_loss_metric(spec, data)


def _own_name(spec: Any) -> str | None:
    if not isinstance(spec, str):
        function = getattr(spec, "_score_func", spec)
        from_sklearn = getattr(function, "__module__", "").startswith("sklearn.metrics")
        if not from_sklearn or getattr(spec, "_kwargs", None):
            return None
        spec = getattr(function, "__name__", "")
    name = spec.lower().removeprefix("neg_").removesuffix("_score")
    name = _TWINS.get(name, name)
    return name if name in METRIC_NAMES else None


def _named(name: str, data: Target, models: Sequence[Any]) -> Metric:
    _require_task(name, data)
    if name == "pinball":
        return RowMetric(name=name, loss=Pinball(_fitted_quantile(models)))
    if data.classes is None:
        return regression_metric(name, data.truth, data.weights)
    if data.truth.ndim > 1 and name not in ("error", "accuracy"):
        raise OutfoldError(f"{name} needs one label per row. Use error, accuracy or a scorer.")
    return Ranking(name=name) if name in RANKING else classification_metric(name, len(data.classes))


def _require_task(name: str, data: Target) -> None:
    is_numeric = data.classes is None
    task, fitting = ("regression", REGRESSION) if is_numeric else ("classification", CLASSIFICATION)
    if name not in fitting:
        raise OutfoldError(f"{name} is no metric for {task}. Choose from: {', '.join(fitting)}.")


def _fitted_quantile(models: Sequence[Any]) -> float:
    """The quantile that the models forecast; the median if none says."""
    quantiles = set()
    for model in models:
        params = final_step(getattr(model, "model", model)).get_params(deep=False)
        if params.get("quantile") is not None and params.get("loss", "quantile") == "quantile":
            quantiles.add(params["quantile"])
        elif "quantile" in (params.get("loss"), params.get("objective")):
            quantiles.add(params.get("alpha", 0.9))
    if len(quantiles) > 1:
        raise OutfoldError(
            f"The models forecast different quantiles, {sorted(quantiles)}. "
            "Say which to score with metric=outfold.Pinball(q)."
        )
    return quantiles.pop() if quantiles else 0.5
