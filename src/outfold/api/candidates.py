"""Turn a model and a grid into candidates, and say which of them are simpler."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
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
        return values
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
    findings = []
    for name in varied(learners) if len(winners) else ():
        tried = [learner.params[name] for learner in learners if name in learner.params]
        if not all(isinstance(value, Real) for value in tried) or len(set(tried)) < 3:
            continue
        for side, edge in (("smallest", min(tried)), ("largest", max(tried))):
            count = sum(learners[winner].params.get(name) == edge for winner in winners)
            is_floor = edge == 0 or (side == "smallest" and edge == 1 and isinstance(edge, int))
            if 2 * count > len(winners) and not is_floor:
                message = f"The chosen {name}, {edge:.4g}, is the {side} tried. Extend the grid."
                findings.append(Finding("grid-edge", message))
    return findings


def complexity(learners: Sequence[Learner], simpler: Callable[[Any], Any] | None) -> Array:
    """Each candidate's rank, lowest for the simplest."""
    if simpler is None:
        keys = [
            _known_complexity(learner, name) for name in _sole(learners) for learner in learners
        ]
    else:
        keys = [simpler(dict(learner.params)) for learner in learners]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return np.array([ranks[key] for key in keys] or [0] * len(learners))


def _sole(learners: Sequence[Learner]) -> list[str]:
    if len(names := varied(learners)) > 1:
        raise _cannot_tell(f"when {listing(names)} all vary", names[0])
    return names


def _known_complexity(learner: Learner, name: str) -> float:
    short, value = name.rpartition("__")[2], learner.params.get(name, "absent")
    if value is None and short.startswith(("max_", "n_components")):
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
