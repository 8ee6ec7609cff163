"""What each named method takes for granted, and the refusal when it does not hold."""

import re
from collections.abc import Callable, Iterable
from numbers import Real
from typing import NamedTuple

from outfold.core.errors import OutfoldError, unknown
from outfold.core.losses import LossTable
from outfold.stats.serial import is_temporal


class Condition(NamedTuple):
    holds: Callable[[LossTable], bool]
    wanted: str


def _is_five_by_two(table: LossTable) -> bool:
    design = table.layout.design
    return (design.kind, design.folds, design.repeats) == ("kfold", 2, 5)


UNORDERED = Condition(lambda t: not is_temporal(t.layout), "rows that are not ordered in time")
FORWARD = Condition(lambda t: t.layout.design.kind == "rolling", "a plan such as RollingOrigin")
UNGROUPED = Condition(lambda t: t.layout.groups is None, "independent rows, without groups")
UNWEIGHTED = Condition(lambda t: t.layout.weights is None, "rows without sample weights")
ONE_SPLIT = Condition(lambda t: len(t.layout.tested) == 1, "one model on one test set (Holdout)")
SPLITS = Condition(lambda t: (t.split_weights > 0).sum() > 1, "a score from two or more splits")
FOLDS = Condition(lambda t: t.layout.design.kind in ("kfold", "loo"), "K-fold or leave-one-out")
FIVE_BY_TWO = Condition(_is_five_by_two, "cv=KFold(2, repeats=5)")
ROW_LOSS = Condition(lambda t: t.metric.aggregation == "row", "a metric with one loss per row")
RIGHT_OR_WRONG = Condition(lambda t: t.metric.shape == "binary", "the metric error or accuracy")
TWO_CLASS_AUC = Condition(
    lambda t: t.metric.name == "auc" and t.layout.truth.max() == 1, "the metric auc on two classes"
)
COUNTED = (ONE_SPLIT, RIGHT_OR_WRONG, UNORDERED, UNGROUPED, UNWEIGHTED)


def require(table: LossTable, method: str, conditions: Iterable[Condition]) -> None:
    for condition in conditions:
        if not condition.holds(table):
            raise OutfoldError(
                f"The method {method!r} needs {condition.wanted}, but this is {table.metric.name} "
                f"by {table.layout.design.description}. Use method='auto'."
            )


def method_named(name: object, known: Iterable[str], kind: str) -> str:
    """The method that ``name`` spells, whatever its case and punctuation."""
    by_letters = {_letters(method): method for method in known}
    if _letters(name) not in by_letters:
        raise unknown(kind, name, by_letters.values())
    return by_letters[_letters(name)]


def _letters(name: object) -> str:
    return re.sub(r"[-_ ]", "", str(name).lower())


def require_level(level: object) -> None:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise OutfoldError(f"level must lie between 0 and 1, as 0.95 does, not {level!r}.")
