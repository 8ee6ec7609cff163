"""Resampling designs, one to a file."""

from outfold.plans.bootstrap import Bootstrap
from outfold.plans.choose import as_plan
from outfold.plans.holdout import Holdout
from outfold.plans.kfold import KFold
from outfold.plans.leave_out import LeaveOneOut, LeavePOut
from outfold.plans.plan import Plan
from outfold.plans.purged import PurgedKFold
from outfold.plans.rolling import RollingOrigin
from outfold.plans.splits import Splits

__all__ = [
    "Bootstrap",
    "Holdout",
    "KFold",
    "LeaveOneOut",
    "LeavePOut",
    "Plan",
    "PurgedKFold",
    "RollingOrigin",
    "Splits",
    "as_plan",
]
