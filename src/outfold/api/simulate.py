"""``simulate``: try a design on data whose law is known."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from outfold.api.coupling import with_coupling
from outfold.api.evaluate import Evaluation, evaluate
from outfold.api.recipe import make_recipe
from outfold.api.select import run_selection
from outfold.api.study import Study, open_study
from outfold.core.arrays import Array, RowSets
from outfold.core.data import Dataset
from outfold.core.errors import OutfoldError, require_count, unknown
from outfold.core.estimate import Estimate, number
from outfold.core.findings import Finding
from outfold.core.fitting import answer, fit_rows, prechecked
from outfold.core.intake import read_dataset
from outfold.core.learner import describe
from outfold.core.metric import Cells, Metric
from outfold.core.outputs import Need
from outfold.core.provenance import Provenance
from outfold.core.result import Result, Summary
from outfold.metrics import resolve_metrics
from outfold.run.perform import global_generator_kept
from outfold.run.settings import RunOptions, Settings
from outfold.stats.components import Components, variance_components
from outfold.stats.serial import is_temporal

Generator = Callable[[int, np.random.Generator], Any]
_ROLES = ("groups", "time", "sample_weight")
_FEWEST_FRESH_ROWS = 2000
# The truth is itself measured. From this many times the tested rows, its noise costs an interval
# under half a point of coverage.
_FRESH_PER_TESTED = 30


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Result):
    """One design on many data sets.

    For each metric, ``truths`` holds what each data set's interval should cover, and ``risks``
    the true performance by training size.
    """

    evaluations: tuple[Evaluation, ...]
    truths: dict[str, Array]
    risks: dict[str, dict[int, float]]
    findings: tuple[Finding, ...]
    frame_kind: str
    provenance: Provenance

    @property
    def metric(self) -> str:
        return self.evaluations[0].metric

    def rescore(self, metric: str) -> "Simulation":
        """The simulation under another of the metrics that it was given."""
        if metric not in self.truths:
            raise unknown("simulated metric", metric, self.truths)
        position = list(self.truths).index(metric)
        rescored = (replace(e, table=e.table.under(e.metrics[position])) for e in self.evaluations)
        return replace(self, evaluations=tuple(rescored))

    @cached_property
    def estimates(self) -> Array:
        return np.array([evaluation.estimate for evaluation in self.evaluations])

    @property
    def truth(self) -> float:
        """The true value of what the design estimates."""
        return float(self.truths[self.metric].mean())

    @property
    def risk(self) -> dict[int, float]:
        """The true performance by training size. Empty for data ordered in time."""
        return self.risks[self.metric]

    @property
    def bias(self) -> float:
        """The mean estimate minus the true performance after training on all rows, if that was
        measured, and else minus ``truth``."""
        whole = self.risk.get(self.evaluations[0].table.layout.n, self.truth)
        return float(self.estimates.mean()) - whole

    @property
    def variance(self) -> float:
        return float(self.estimates.var())

    @property
    def components(self) -> Components:
        """The parts of the variance of one repeat's mean loss."""
        table = self.evaluations[0].table
        if table.layout.design.kind not in ("kfold", "loo") or table.row_losses is None:
            raise OutfoldError(
                "The components need K-fold or leave-one-out, and a metric with one loss per row."
            )
        return variance_components([evaluation.table for evaluation in self.evaluations])

    @property
    def selected(self) -> dict[str, float]:
        """The share of all training sets in which a ``Tuned`` chose each candidate."""
        counts = Counter(describe(params) for e in self.evaluations for params in e.chosen or ())
        return {choice: count / counts.total() for choice, count in counts.most_common()}

    def intervals(self, level: float = 0.95, method: str = "auto") -> list[Estimate]:
        return [evaluation.interval(level, method) for evaluation in self.evaluations]

    def coverage(self, level: float = 0.95, method: str = "auto") -> float:
        """The share of intervals that hold the truth. A withheld interval counts as a miss."""
        low, high = np.array([(e.low, e.high) for e in self.intervals(level, method)]).T
        truths = self.truths[self.metric]
        return float(np.mean((low <= truths) & (truths <= high)))

    def columns(self) -> dict[str, Any]:
        intervals = self.intervals()
        ends = {end: [getattr(one, end) for one in intervals] for end in ("low", "high")}
        return {"estimate": self.estimates, **ends, "truth": self.truths[self.metric]}

    def summary(self) -> Summary:
        first = self.evaluations[0]
        rows = [(f"true {self.metric} at {n:,} rows", number(v)) for n, v in self.risk.items()]
        rows.append(("mean estimate", number(float(self.estimates.mean()))))
        if not is_temporal(first.table.layout):
            rows.append(("bias", number(self.bias)))
        rows += [
            ("standard deviation", number(self.variance**0.5)),
            ("coverage of the 95% interval", f"{self.coverage():.1%}"),
        ]
        rows += [(f"chose {c}", f"{share:.1%}") for c, share in list(self.selected.items())[:5]]
        title = f"{first.name}, by {first.design}, on {len(self.evaluations):,} simulated data sets"
        return Summary(title, ("quantity", "value"), rows, (), self.findings)


@dataclass(frozen=True, eq=False)
class _Trial:
    """One data set's evaluation, and each metric on fresh rows by the size trained on."""

    evaluation: Evaluation
    own: Array | None
    by_size: dict[int, Array]


def _draw(generate: Generator, n: int, rng: np.random.Generator) -> dict[str, Any]:
    drawn = generate(n, rng)
    roles = drawn[2] if isinstance(drawn, tuple | list) and len(drawn) == 3 else {}
    is_sound = isinstance(drawn, tuple | list) and len(drawn) in (2, 3)
    if not (is_sound and isinstance(roles, Mapping) and set(roles) <= set(_ROLES)):
        raise OutfoldError(
            "generate(n, rng) must return (X, y), or (X, y, roles) where roles is a dict of "
            "groups, time or sample_weight."
        )
    if hasattr(drawn[1], "__len__") and not n / 2 <= len(drawn[1]) <= 2 * n:
        raise OutfoldError(
            f"generate(n, rng) gave {len(drawn[1]):,} rows for n = {n:,}. Draw n rows."
        )
    return {"X": drawn[0], "y": drawn[1], **roles}


def _on_fresh_rows(fitted: Any, fresh: Dataset, metrics: Sequence[Metric]) -> Array:
    rows = np.arange(fresh.n)
    tested = RowSets.of([rows])
    outputs = answer(fitted, fresh, rows, tested, Need.union(metric.need for metric in metrics))
    cells = Cells(fresh.truth, fresh.weights, tested.offsets)
    means = (m.tally(outputs, cells)[0, 0] / m.cell_weights(cells)[0] for m in metrics)
    return np.array([m.value(mean) for m, mean in zip(metrics, means, strict=True)])


@dataclass(frozen=True, eq=False)
class _Design:
    model: Any
    generate: Generator
    n: int
    cv: Any
    metric: Any
    sizes: Sequence[int]
    datasets: int
    test_rows: int | None
    options: RunOptions

    def trials(self) -> Iterator[_Trial]:
        for index in range(self.datasets):
            try:
                yield self._trial(index)
            except OutfoldError as error:
                raise type(error)(f"In simulated data set {index}: {error}") from error

    def _fresh(self, study: Study, rng: np.random.Generator) -> Dataset:
        # A single split has a truth of its own. Any other truth is a mean over all data sets.
        is_single, classes = len(study.schedule) == 1, study.data.classes
        tested = len(study.schedule.tested.rows) if is_single else self.n // self.datasets
        rows = self.test_rows or max(_FEWEST_FRESH_ROWS, _FRESH_PER_TESTED * tested)
        fresh = read_dataset(classify=classes is not None, **_draw(self.generate, rows, rng))
        if classes is not None and not np.isin(classes, np.asarray(fresh.classes)).all():
            raise OutfoldError(f"The {rows:,} fresh rows lack a class. Raise test_rows.")
        return fresh

    def _trial(self, index: int) -> _Trial:
        rng = np.random.default_rng([self.options.get("seed", 0), index])
        options: RunOptions = {**self.options, "seed": int(rng.integers(2**32))}
        drawn = _draw(self.generate, self.n, rng)
        evaluation = evaluate(self.model, cv=self.cv, metric=self.metric, **drawn, **options)
        assert evaluation.recipe is not None
        recipe, study = evaluation.recipe, evaluation.recipe.study
        kept = replace(evaluation, table=with_coupling(evaluation.table, recipe), recipe=None)
        if is_temporal(evaluation.table.layout):
            return _Trial(kept, None, {})
        # The procedure's own work on one training set, a different one in each trial.
        split = index % len(study.schedule)
        learner = recipe.search.roster.learners[recipe.picks[split] if recipe.picks else 0]
        train = study.schedule.train(split)
        fresh = self._fresh(study, rng)
        metrics = resolve_metrics(self.metric, fresh, [self.model])
        with global_generator_kept(), prechecked():
            own = _on_fresh_rows(fit_rows(learner.estimator, study.data, train), fresh, metrics)
        by_size = {
            size: _on_fresh_rows(self._fitted(size, rng, options), fresh, metrics)
            for size in self.sizes
        }
        return _Trial(kept, own, by_size)

    def _fitted(self, size: int, rng: np.random.Generator, options: RunOptions) -> Any:
        drawn = _draw(self.generate, size, rng)
        study = open_study([self.model], metric=self.metric, options=options, **drawn)
        recipe = make_recipe(self.model, study)
        if recipe.is_tuned:
            return run_selection(recipe.final_search()).model
        return recipe.search.fit_on_all_rows(0)


def _mean(values: Any, name: str) -> float:
    """RMSE is the root of an expected loss, not an expected root."""
    return float(np.sqrt(np.mean(np.square(values))) if name == "rmse" else np.nanmean(values))


def _gather(trials: Sequence[_Trial], seed: int) -> Simulation:
    first = trials[0].evaluation
    truths: dict[str, Array] = {}
    risks: dict[str, dict[int, float]] = {}
    for position, name in enumerate(metric.name for metric in first.metrics):
        if trials[0].own is None:
            own = np.array([trial.evaluation.estimates[name] for trial in trials])
            truths[name], risks[name] = np.full(len(trials), _mean(own, name)), {}
            continue
        own = np.array([trial.own for trial in trials])[:, position]
        is_single = len(first.table.layout.tested) == 1
        truths[name] = own if is_single else np.full(len(trials), _mean(own, name))
        risk = {
            size: _mean([trial.by_size[size][position] for trial in trials], name)
            for size in trials[0].by_size
        }
        # A resample of n rows has copies among them, and is worth fewer than n.
        if first.table.layout.design.kind != "bootstrap":
            risk[first.table.layout.train_size] = _mean(own, name)
        risks[name] = dict(sorted(risk.items()))
    evaluations = tuple(trial.evaluation for trial in trials)
    provenance = replace(first.provenance, seed=seed)
    return Simulation(evaluations, truths, risks, (), first.frame_kind, provenance)


def simulate(
    model: Any,
    generate: Generator,
    n: int,
    *,
    cv: Any = None,
    metric: Any = None,
    datasets: int = 200,
    sizes: Sequence[int] | None = None,
    test_rows: int | None = None,
    **options: Unpack[RunOptions],
) -> Simulation:
    """Evaluate ``model`` on many data sets of ``n`` rows, and measure the truth on fresh rows.

    ``generate(n, rng)`` draws ``(X, y)`` from one fixed law, or ``(X, y, {"groups": ...})``.
    The true performance is measured at the plan's training size and at ``sizes`` (by default
    ``n``), on ``test_rows`` fresh rows: by default 2,000, or more if the estimate is precise.
    Two simulations with one generator and seed share their data sets and splits.

    >>> from sklearn.dummy import DummyRegressor
    >>> noise = lambda n, rng: (rng.normal(size=(n, 1)), rng.normal(size=n))
    >>> list(simulate(DummyRegressor(), noise, 10, cv=2, datasets=20).risk)
    [5, 10]
    """
    if roles := [role for role in _ROLES if role in options]:
        raise OutfoldError(
            f"{roles[0]} comes from generate. Return (X, y, {{{roles[0]!r}: values}})."
        )
    seed = Settings.of(options).seed
    if not callable(generate):
        raise OutfoldError("generate must be a function (n, rng) that returns (X, y).")
    sizes = [n] if sizes is None else list(np.atleast_1d(sizes).tolist())
    require_count("n", n, 2)
    require_count("datasets", datasets, 2)
    if test_rows is not None:
        require_count("test_rows", test_rows, 2)
    for size in sizes:
        require_count("Each size", size, 2)
    design = _Design(model, generate, n, cv, metric, sizes, datasets, test_rows, options)
    return _gather(list(design.trials()), seed)
