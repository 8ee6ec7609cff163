"""The settings of ``LogisticRegression``, whose names differ between scikit-learn's versions."""

import math
from typing import Any


def inverse_penalty(model: Any) -> float:
    """C. From version 1.10 it is given as ``alpha``, unless the user has set ``C``."""
    if getattr(model, "penalty", "") is None:
        return math.inf
    if not isinstance(C := getattr(model, "C", ""), str):
        return float(C)
    return 1 / float(model.alpha) if model.alpha else math.inf


def is_l2(model: Any) -> bool:
    """Whether the penalty is L2, or there is none."""
    if (penalty := getattr(model, "penalty", "deprecated")) != "deprecated":
        return penalty in ("l2", None)
    return not model.l1_ratio or math.isinf(inverse_penalty(model))


def solver_of(model: Any) -> str:
    return "lbfgs" if model.solver == "auto" and is_l2(model) else model.solver
