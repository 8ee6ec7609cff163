"""Turn the ``cv=`` option into a plan."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

from outfold.core.data import Structure
from outfold.core.errors import OutfoldError, require_count
from outfold.core.schedule import Schedule
from outfold.plans.kfold import KFold
from outfold.plans.plan import Plan
from outfold.plans.rolling import INNER_SPLITS, RollingOrigin, default_rolling
from outfold.plans.splits import FromSplitter, Splits

DEFAULT_FOLDS = 10


@dataclass(frozen=True, repr=False)
class Automatic(Plan):
    """Splits of the right kind for what was declared: ``folds`` of them, or up to ``most``."""

    respects_time: ClassVar[bool] = True

    folds: int | None = None
    most: int = DEFAULT_FOLDS

    def _build(self, structure: Structure, seed: int) -> Schedule:
        plan: Plan
        if structure.times is None:
            plan = KFold(self.folds or max(min(self.most, structure.n_units), 2))
        else:
            plan = RollingOrigin(splits=self.folds) if self.folds else default_rolling(self.most)
        return plan.schedule(structure, seed)


@dataclass(frozen=True, repr=False, eq=False)
class Inside(Plan):
    """The splits of a search that is fitted on the training rows ``structure``, in a pipeline."""

    respects_time: ClassVar[bool] = True

    plan: Plan
    structure: Structure

    def _build(self, structure: Structure, seed: int) -> Schedule:
        return self.plan.schedule(self.structure, seed)


def inner_plan(cv: Any, structure: Structure) -> Plan:
    """The plan for tuning on a training set. Unless one is named, it keeps the outer rules."""
    plan, ruled = as_plan(cv), structure.inner_plan
    if not isinstance(plan, Automatic):
        return plan
    if ruled is None:
        return Automatic(plan.folds, INNER_SPLITS)
    return ruled.inner(plan.folds) if plan.folds else ruled


def as_plan(cv: Any) -> Plan:
    if cv is None:
        return Automatic()
    if isinstance(cv, Plan):
        return cv
    if isinstance(cv, Integral):
        require_count("The number of folds", cv, 2)
        return Automatic(int(cv))
    if not isinstance(cv, str | type):
        if hasattr(cv, "split") and hasattr(cv, "get_n_splits"):
            return FromSplitter(cv)
        if isinstance(cv, Iterable):
            return Splits(cv)
    raise OutfoldError(
        f"cv is {cv!r}. Pass a number of folds, a plan such as outfold.LeaveOneOut(), "
        "a scikit-learn splitter, or a list of (train, test) pairs."
    )
