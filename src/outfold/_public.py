"""The names that ``outfold`` exports."""

from outfold.api.evaluate import Evaluation, evaluate
from outfold.api.select import Selection, select
from outfold.api.tuned import Tuned
from outfold.core.errors import FitError, OutfoldError
from outfold.core.estimate import Estimate
from outfold.core.findings import Finding
from outfold.metrics import Pinball
from outfold.plans import (
    Bootstrap,
    Holdout,
    KFold,
    LeaveOneOut,
    LeavePOut,
    PurgedKFold,
    RollingOrigin,
    Splits,
)

__all__ = [
    "Bootstrap",
    "Estimate",
    "Evaluation",
    "Finding",
    "FitError",
    "Holdout",
    "KFold",
    "LeaveOneOut",
    "LeavePOut",
    "OutfoldError",
    "Pinball",
    "PurgedKFold",
    "RollingOrigin",
    "Selection",
    "Splits",
    "Tuned",
    "evaluate",
    "select",
]
