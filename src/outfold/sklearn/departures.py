"""The two answers of scikit-learn that the drop-ins refuse to give."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.model_selection._split import GroupsConsumerMixin

from outfold.core.arrays import Array, encode
from outfold.core.errors import FitError, OutfoldError
from outfold.core.tables import to_array

_REMEDY = (
    "Pass cv=GroupKFold(5), StratifiedGroupKFold(5) or outfold.KFold(5), which keep groups "
    "whole, or leave groups out."
)


def refuse_ignored_groups(cv: Any, groups: Any) -> None:
    """With metadata routing on, scikit-learn itself refuses groups that nothing asks for."""
    if groups is None or get_config()["enable_metadata_routing"]:
        return
    is_builtin = type(cv).__module__ == "sklearn.model_selection._split" and hasattr(cv, "split")
    is_blind = is_builtin and not isinstance(cv, GroupsConsumerMixin)
    if hasattr(cv, "test_fold") or isinstance(cv, list | tuple):
        _refuse_cut_groups(cv.split() if hasattr(cv, "split") else cv, to_array(groups))
    elif cv is None or isinstance(cv, Integral) or is_blind:
        raise OutfoldError(
            f"groups is given, but cv={cv!r} ignores it, so rows of one group would be on both "
            f"sides of a split. {_REMEDY}"
        )


def _refuse_cut_groups(pairs: Any, groups: Array) -> None:
    """Splits that are fixed beforehand cannot read the groups, but may well respect them."""
    names, codes = encode(groups)
    for number, (train, test) in enumerate(pairs):
        if max(np.max(rows, initial=0) for rows in (train, test)) >= len(codes):
            raise OutfoldError(
                f"groups has {len(codes):,} entries, but X has more rows. Pass one for each."
            )
        if len(cut := np.intersect1d(codes[train], codes[test])):
            raise OutfoldError(
                f"groups is given, but split {number} of cv has rows of group "
                f"{str(names[cut[0]])!r} on both sides. {_REMEDY}"
            )


def refuse_blind_choice(mean_scores: list[Array]) -> None:
    if np.isnan(mean_scores).all():
        raise FitError(
            "Every candidate's mean score is NaN, so none of them is the best. Pass "
            "error_score='raise' to see a failure, or use folds on which the score is defined "
            "(r2 needs two test rows, roc_auc two classes)."
        )
