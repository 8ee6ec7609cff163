"""Intervals for an evaluation, including those that need more fits."""

from dataclasses import replace

import numpy as np

from outfold.api.coupling import with_coupling
from outfold.api.recipe import Recipe
from outfold.core.errors import OutfoldError
from outfold.core.estimate import Estimate
from outfold.core.losses import LossTable
from outfold.core.rounds import HeldOut
from outfold.core.schedule import Design, Schedule
from outfold.plans import Holdout, KFold
from outfold.plans.plan import require_units
from outfold.stats import refitted
from outfold.stats import suitable as needs
from outfold.stats.default import default_interval
from outfold.stats.published import INTERVALS, about
from outfold.stats.shapes import in_metric_units, without_interval
from outfold.stats.spread import NoInterval, Spread

_HALVINGS, _HOLDOUTS = 10, 15
_BATES_FOLDS, _BATES_REPEATS = 5, 20


def interval(table: LossTable, recipe: Recipe | None, level: float, method: str) -> Estimate:
    """Only "conservative-z" and "bates" fit the model again."""
    needs.require_level(level)
    name = needs.method_named(method, ("auto", *INTERVALS, *_REFITTING), "interval method")
    if name == "auto":
        return default_interval(with_coupling(table, recipe), level)
    try:
        if name in _REFITTING:
            return _by_refitting(table, recipe, level, name)
        span, conditions = INTERVALS[name]
        needs.require(table, name, conditions)
        estimate = in_metric_units(table, *span(table, level), name, level)
    except NoInterval as why:
        return without_interval(table.estimate, why, name, table.layout.target, level)
    return replace(estimate, **_CAVEATS.get(name, {}))


_FITTED_MODELS = {"target": "mean performance on new data of the models that the splits fitted"}
_CAVEATS: dict[str, dict] = {
    "naive": {"note": "It treats the splits as independent, so it is too narrow."},
    "cv-clt": _FITTED_MODELS,
    "auc-influence": _FITTED_MODELS,
}


def _by_refitting(table: LossTable, recipe: Recipe | None, level: float, name: str) -> Estimate:
    measure, conditions = _REFITTING[name]
    needs.require(table, name, conditions)
    if recipe is None:
        raise OutfoldError(
            f"The method {name!r} fits the model again, and this result holds none. "
            "Evaluate the model anew, or use method='auto'."
        )
    require_units(recipe.study.data.structure, 10, f"The method {name!r}", "Use method='auto'.")
    centre, spread, target = measure(table, recipe)
    estimate = in_metric_units(table, *about(centre, spread, level), name, level)
    if table.metric.aggregation == "row":
        floor = -np.inf if table.metric.shape == "signed" else 0.0
        centre = float(table.metric.value(np.array([max(centre, floor)])))
    return replace(estimate, value=float(np.clip(centre, *table.metric.bounds)), target=target)


def _conservative_z(table: LossTable, recipe: Recipe) -> tuple[float, Spread, str]:
    structure = recipe.study.data.structure
    rng, count = np.random.default_rng(recipe.study.seed), structure.n_units
    subsets = [np.arange(structure.n)]
    for _ in range(_HALVINGS):
        half = (rng.permutation(count) // (count // 2))[structure.units]
        subsets += [np.flatnonzero(half == side) for side in (0, 1)]
    plan = Holdout(max(round(count / 10), 1), repeats=_HOLDOUTS)
    runs = [
        plan.schedule(structure.subset(rows), int(rng.integers(2**32))).within(rows)
        for rows in subsets
    ]
    schedule = Schedule(tuple(round for run in runs for round in run.rounds), runs[0].design)
    fitted = recipe.table_on(schedule).under(table.metric)
    if not fitted.metric.cell_weights(fitted.layout.cells).reshape(len(runs), -1).any(axis=1).all():
        raise NoInterval(f"a tenth of the rows is too few to have {table.metric.name}")
    target = replace(fitted.layout, train_sizes=runs[0].train_sizes).target
    return *refitted.conservative_z(fitted, _HOLDOUTS), target


def _bates(table: LossTable, recipe: Recipe) -> tuple[float, Spread, str]:
    plan = KFold(_BATES_FOLDS, _BATES_REPEATS)
    outer = plan.schedule(recipe.study.data.structure, recipe.study.seed)
    pairs = np.column_stack(np.triu_indices(_BATES_FOLDS, 1))
    rounds = tuple(
        HeldOut(one.partition, pairs) for one in outer.rounds if isinstance(one, HeldOut)
    )
    inner = Schedule(rounds, Design("custom", "each two folds left out"))
    tables = (recipe.table_on(schedule).under(table.metric) for schedule in (outer, inner))
    target = f"performance on new data of the one model trained on all {table.layout.n:,} rows"
    return *refitted.bates(*tables), target


_REFITTING = {
    "conservative-z": (_conservative_z, (needs.UNORDERED,)),
    "bates": (_bates, (needs.UNORDERED, needs.ROW_LOSS)),
}
