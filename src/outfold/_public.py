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


def _export_the_other_verbs() -> None:
    import importlib
    import pkgutil

    from outfold import api

    for found in pkgutil.iter_modules(api.__path__):
        module = importlib.import_module(f"outfold.api.{found.name}")
        for name in getattr(module, "__all__", ()):
            globals()[name] = getattr(module, name)
            __all__.append(name)


_export_the_other_verbs()
