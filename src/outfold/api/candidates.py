"""Turn a model and a grid into candidates, and say which of them are simpler."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.errors import OutfoldError, listing, require_count, unknown
from outfold.core.findings import Finding
from outfold.core.fitting import final_step
from outfold.core.learner import Learner, make_learners, name_of

MAX_CANDIDATES = 100_000
DEFAULT_DRAWS = 30

# For each common parameter, the sign that makes a larger value a more complex model.
_COMPLEXITY = {
    **dict.fromkeys(
        "C degree depth gamma k learning_rate max_depth max_features max_iter max_leaf_nodes "  # noqa: SIM905
        "max_leaves n_bins n_components n_estimators n_features_to_select n_knots "
        "n_nonzero_coefs num_leaves percentile".split(),
        1,
    ),
    **dict.fromkeys(
        "alpha bandwidth ccp_alpha epsilon l2_regularization min_child_samples "  # noqa: SIM905
        "min_child_weight min_impurity_decrease min_samples_leaf min_samples_split n_neighbors "
        "radius reg_alpha reg_lambda reg_param shrinkage var_smoothing".split(),
        -1,
    ),
}

# Parameters that take a count or a share, so that 2 and 0.5 have no order.
_COUNT_OR_SHARE = ("min_samples_", "max_features", "max_samples", "n_components", "n_features_to")
# Values past which a grid cannot go, besides 0 and a smallest count of 1.
_LIMITS = {
    **dict.fromkeys(("max_leaf_nodes", "min_samples_split", "n_bins", "n_knots", "num_leaves"), 2),
    **dict.fromkeys(
        ("colsample_bytree", "l1_ratio", "max_features", "max_samples", "subsample"), 1
    ),
    "percentile": 100,
}


def families_of(model: Any) -> list[Any]:
    return list(model.values()) if isinstance(model, Mapping) else [model]


def make_candidates(
    model: Any, grid: Any, draws: int | None, seed: int, name: str | None = None
) -> list[Learner]:
    """Candidates in ``ParameterGrid`` order. A dict of models takes a dict of grids."""
    if not isinstance(model, Mapping):
        return make_learners(model, seed, name, _settings(grid, draws, seed))
    if not model or not isinstance(grid, Mapping):
        raise OutfoldError("Pass a dict of named models, and a dict of grids under those names.")
    for family in grid:
        if family not in model:
            raise unknown("model", family, model)
    return [
        Learner(one.estimator, name or name_of(member), {"model": family, **one.params})
        for family, member in model.items()
        for one in make_candidates(member, grid.get(family, {}), draws, seed, str(family))
    ]


def _settings(grid: Any, draws: int | None, seed: int) -> list[dict[str, Any]]:
    from sklearn.model_selection import ParameterGrid, ParameterSampler

    parts = [grid] if isinstance(grid, Mapping) else grid
    if not (isinstance(parts, Sequence) and parts and all(isinstance(p, Mapping) for p in parts)):
        raise OutfoldError(
            f"The grid is {grid!r}. Pass a dict from parameter names to values, or a list of dicts."
        )
    parts = [{name: _values(name, values) for name, values in part.items()} for part in parts]
    is_random = any(hasattr(values, "rvs") for part in parts for values in part.values())
    if draws is not None:
        require_count("draws", draws)
    size = (draws or DEFAULT_DRAWS) if is_random else ParameterGrid(parts).__len__()
    count = min(size, draws or size)
    if count > MAX_CANDIDATES:
        raise OutfoldError(
            f"The search has {count:,} candidates, and the limit is {MAX_CANDIDATES:,}. "
            "Try some of them at random with draws=100."
        )
    if is_random or count < size:
        return list(ParameterSampler(parts, count, random_state=seed))
    return list(ParameterGrid(parts))


def _values(name: str, values: Any) -> Any:
    if hasattr(values, "rvs"):
        if getattr(values, "numargs", 0):
            raise OutfoldError(
                f"The distribution for {name} lacks its arguments. Call it: loguniform(1, 10)."
            )
        return values
    if getattr(values, "ndim", None) == 0:
        values = values.item()
    if isinstance(values, str) or not hasattr(values, "__len__") or hasattr(values, "fit"):
        raise OutfoldError(f"The grid gives {name} as {values!r}. Put its values in a list.")
    if not len(values):
        raise OutfoldError(f"The grid has no values for {name}. Give at least one.")
    return values.tolist() if getattr(values, "ndim", 0) == 1 else list(values)


def varied(learners: Sequence[Learner]) -> list[str]:
    """The parameters that differ between candidates."""
    names = dict.fromkeys(name for learner in learners for name in learner.params)
    return [
        name
        for name in names
        if len({repr(learner.params.get(name, ...)) for learner in learners}) > 1
    ]


def edge_findings(learners: Sequence[Learner], winners: Sequence[int]) -> list[Finding]:
    """A finding for each numeric parameter whose grid ends where most winners lie."""
    if not len(winners):
        return []
    # Two families may share a parameter's name, but not its grid.
    family, _ = Counter(_family(learners[winner]) for winner in winners).most_common(1)[0]
    rivals = [learner for learner in learners if _family(learner) == family]
    chosen = [learners[winner].params for winner in winners if _family(learners[winner]) == family]
    findings = []
    for name in varied(rivals):
        tried = [learner.params[name] for learner in rivals if name in learner.params]
        if not all(isinstance(value, Real) for value in tried) or len(set(tried)) < 3:
            continue
        if _mixes_counts_and_shares(name, tried) or name.endswith("random_state"):
            continue
        for side, edge in (("smallest", min(tried)), ("largest", max(tried))):
            count = sum(params.get(name) == edge for params in chosen)
            is_floor = edge == 0 or (side == "smallest" and edge == 1 and isinstance(edge, int))
            is_limit = is_floor or edge == _LIMITS.get(_short(name))
            if 2 * count > len(winners) and not is_limit:
                message = f"The chosen {name}, {edge:.4g}, is the {side} tried. Extend the grid."
                findings.append(Finding("grid-edge", message))
    return findings


def _family(learner: Learner) -> str | None:
    family = learner.params.get("model")
    return family if isinstance(family, str) else None


def _short(name: str) -> str:
    return name.rpartition("__")[2]


def _mixes_counts_and_shares(name: str, values: Sequence[Any]) -> bool:
    kinds = {isinstance(value, Integral) for value in values if isinstance(value, Real)}
    return len(kinds) > 1 and _short(name).startswith(_COUNT_OR_SHARE)


def complexity(learners: Sequence[Learner], simpler: Callable[[Any], Any] | None) -> Array:
    """Each candidate's rank, lowest for the simplest."""
    if simpler is None:
        keys = [
            _known_complexity(learner, name) for name in _sole(learners) for learner in learners
        ]
        return _ranks(keys or [0] * len(learners))
    try:
        return _ranks([simpler(dict(learner.params)) for learner in learners])
    except (TypeError, KeyError) as error:
        raise OutfoldError(
            "simpler must be a function that turns each candidate's parameters into a key that "
            f"can be sorted, such as a number or a tuple of numbers. It gave {error!r}."
        ) from error


def _ranks(keys: Sequence[Any]) -> Array:
    ordered = sorted(keys)
    return np.array([bisect_left(ordered, key) for key in keys])


def _sole(learners: Sequence[Learner]) -> list[str]:
    if len(names := varied(learners)) > 1:
        raise _cannot_tell(f"when {listing(names)} all vary", names[0])
    for name in names:
        if _mixes_counts_and_shares(name, [learner.params.get(name) for learner in learners]):
            raise _cannot_tell(f"when {name} is given both as counts and as shares", name)
    return names


def _known_complexity(learner: Learner, name: str) -> float:
    short, value = _short(name), learner.params.get(name, "absent")
    # "No limit" is None in scikit-learn, 0 in XGBoost, and -1 in LightGBM and libsvm.
    is_unlimited = value is None or (isinstance(value, Integral) and int(value) <= 0)
    if is_unlimited and short.startswith(("max_", "n_components")):
        value = np.inf
    if short not in _COMPLEXITY or not isinstance(value, Real):
        raise _cannot_tell(f"from {name}={value!r}", name)
    # In XGBoost, gamma is a penalty on each split, not the sharpness of a kernel.
    is_penalty = short == "gamma" and name_of(final_step(learner.estimator)).startswith("XGB")
    return float(value) * (-1 if is_penalty else _COMPLEXITY[short])


def _cannot_tell(circumstance: str, name: str) -> OutfoldError:
    return OutfoldError(
        f"rule='1se' takes the simplest good candidate, but cannot tell which is simpler "
        f"{circumstance}. Pass a key that is lowest for the simplest, such as "
        f"simpler=lambda params: params[{name!r}]."
    )
