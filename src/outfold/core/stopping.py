"""Early stopping on a part of the training rows that respects their groups and times."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.data import Dataset, Structure
from outfold.core.engine import is_exactly
from outfold.core.errors import OutfoldError

BOOSTER_SHARE = 0.1
# Above this many rows, histogram boosting stops early unless told otherwise.
_AUTOMATIC_ROWS = 10_000
_LIGHTGBM_PATIENCE = (
    "early_stopping_round",
    "early_stopping_rounds",
    "early_stopping",
    "n_iter_no_change",
)


@dataclass(frozen=True, eq=False)
class StoppingSet:
    """The rows whose loss tells a model when to stop, as its ``fit`` is to see them."""

    X: Any
    y: Array
    weights: Array | None


def descends_from(estimator: Any, library: str, name: str) -> bool:
    """``isinstance``, without importing the library."""
    kinds = type(estimator).__mro__
    return any(kind.__name__ == name and kind.__module__.startswith(library) for kind in kinds)


def is_histogram_booster(estimator: Any) -> bool:
    names = ("HistGradientBoostingClassifier", "HistGradientBoostingRegressor")
    return is_exactly(estimator, "sklearn.ensemble", *names)


def needs_stopping_set(estimator: Any, data: Dataset, size: int) -> bool:
    """Whether, on ``size`` rows, it cannot stop without one, or would cut through the structure."""
    if is_histogram_booster(estimator):
        setting, structure = estimator.early_stopping, data.structure
        stops = size > _AUTOMATIC_ROWS if setting == "auto" else setting
        is_declared = structure.group_names is not None or structure.times is not None
        return bool(stops and is_declared and estimator.validation_fraction is not None)
    if descends_from(estimator, "xgboost", "XGBModel"):
        callbacks = estimator.callbacks or ()
        watches = any(descends_from(one, "xgboost", "EarlyStopping") for one in callbacks)
        return watches or bool(estimator.early_stopping_rounds)
    if descends_from(estimator, "lightgbm", "LGBMModel"):
        params = estimator.get_params(deep=False)
        return any((params.get(name) or 0) > 0 for name in _LIGHTGBM_PATIENCE)
    return False


def part_for_stopping(estimator: Any, data: Dataset, rows: Array) -> tuple[Array, Array] | None:
    """Training rows parted into those to fit on and those to stop on; None to fit on them all."""
    if not needs_stopping_set(estimator, data, len(rows)):
        return None
    structure, has_own = data.structure.subset(rows), is_histogram_booster(estimator)
    share = estimator.validation_fraction if has_own else BOOSTER_SHARE
    share = share / len(rows) if share >= 1 else share
    seed = estimator.random_state if isinstance(estimator.random_state, Integral) else 0
    labels = data.truth[rows] if data.classes is not None and data.truth.ndim == 1 else None
    if structure.times is None:
        held = stops = _some_units(structure, labels, share, abs(int(seed)))
    else:
        held = _latest(structure.times.ranks, share)
        stops = held if labels is None else held & np.isin(labels, labels[~held])
    if stops.any() and not held.all():
        return rows[~held], rows[stops]
    if has_own:
        return None
    raise OutfoldError(
        "Early stopping holds out some groups or times of each training set, and this one has "
        "too few. Turn early stopping off, or use a plan with larger training sets."
    )


def _latest(ranks: Array, share: float) -> Array:
    return ranks >= max(np.quantile(ranks, 1 - share, method="higher"), 1)


def _some_units(structure: Structure, labels: Array | None, share: float, seed: int) -> Array:
    """Random groups or rows, spread over the classes, that leave every class some rows."""
    units, count = structure.units, structure.n_units
    order = np.random.default_rng(seed).permutation(count)
    if labels is not None:
        label_of = np.empty(count, labels.dtype)
        label_of[units] = labels
        order = order[np.argsort(label_of[order], kind="stable")]
    wanted = max(round(share * count), 1)
    held = np.isin(units, order[((np.arange(wanted) + 0.5) * count / wanted).astype(int)])
    if labels is not None:
        held &= ~np.isin(units, units[~np.isin(labels, labels[~held])])
    return held


def stopping_arguments(estimator: Any, stopping: StoppingSet) -> dict[str, Any]:
    """The keywords under which the estimator's ``fit`` takes a stopping set."""
    if is_histogram_booster(estimator):
        return {"X_val": stopping.X, "y_val": stopping.y, "sample_weight_val": stopping.weights}
    pairs = [(stopping.X, stopping.y)]
    weights = None if stopping.weights is None else [stopping.weights]
    if descends_from(estimator, "xgboost", "XGBModel"):
        return {"eval_set": pairs, "sample_weight_eval_set": weights, "verbose": False}
    arguments = {"eval_set": pairs, "eval_sample_weight": weights}
    # The loss that stops the fit weighs the classes as the loss that drives it does.
    by_class = {"eval_class_weight": [estimator.class_weight]} if estimator.class_weight else {}
    return arguments | by_class
