"""The sentences of a methods paragraph. Each says only what its arguments record."""

from collections.abc import Iterable, Mapping, Sequence

from outfold.api.coupling import with_coupling
from outfold.api.evaluate import Evaluation
from outfold.core.errors import plural
from outfold.core.losses import LossTable
from outfold.core.metric import Metric
from outfold.core.provenance import Provenance, Tuning
from outfold.core.schedule import Design
from outfold.report.sources import SOURCES, Source
from outfold.stats.default import default_method
from outfold.stats.effects import has_effects
from outfold.stats.inflation import inflation
from outfold.stats.serial import is_temporal
from outfold.stats.shapes import is_rate

_METRICS = {
    "mse": "mean squared error",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
    "mape": "mean absolute percentage error",
    "r2": "R²",
    "pinball": "pinball loss",
    "poisson_deviance": "mean Poisson deviance",
    "error": "error rate",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "brier": "Brier score",
    "auc": "area under the ROC curve",
    "average_precision": "average precision",
    "f1": "F1 score",
}
_AGGREGATION = {
    "row": "over all held-out rows",
    "pooled": "computed from the pooled held-out predictions",
    "fold": "computed within each test set and then averaged",
}
_DESIGN_SOURCES = {"kfold": "stone", "loo": "stone", "rolling": "tashman"}
CRITERIA = {
    "loo": ("the leave-one-out error", "stone"),
    "gcv": ("generalized cross-validation", "golub"),
    "aic": ("AIC", "akaike"),
    "aicc": ("AICc", "hurvich"),
    "bic": ("BIC", "schwarz"),
}
_MOST_NAMES = 12


def joined(items: Iterable[str]) -> str:
    *others, last = items
    if len(others) >= _MOST_NAMES:
        return f"{', '.join(others[:_MOST_NAMES])} and {len(others) + 1 - _MOST_NAMES:,} more"
    return f"{', '.join(others)} and {last}" if others else last


def metric_words(name: str) -> str:
    return _METRICS.get(name, name)


class Methods:
    """A paragraph being written, and the sources that it has cited."""

    def __init__(self) -> None:
        self._sentences: list[str] = []
        self._cited: set[Source] = set()

    @property
    def paragraph(self) -> str:
        return " ".join(self._sentences)

    @property
    def references(self) -> list[str]:
        return [str(source) for source in sorted(self._cited)]

    def say(self, sentence: str) -> None:
        self._sentences.append(f"{sentence}.")

    def cite(self, key: str) -> str:
        self._cited.add(SOURCES[key])
        return f"({SOURCES[key].citation})"

    def design(self, action: str, run: Provenance) -> None:
        """``action`` opens the sentence, as in "We evaluated ridge"."""
        source = _DESIGN_SOURCES.get(run.design.kind)
        if run.design.kind == "rolling" and run.design.folds == 1:
            source = None
        cited = f" {self.cite(source)}" if source else ""
        design = f"{run.design.description}{cited}"
        if " (" in run.design.description:  # Its details and the citation share one bracket.
            design = design.replace(") (", "; ")
        self.say(f"{action} on {_data_words(run)} by {design}")
        self._weights(run)

    def criteria(self, subject: str, run: Provenance, names: Iterable[str]) -> None:
        scores = joined(
            f"{words} {self.cite(key)}" for words, key in map(CRITERIA.__getitem__, names)
        )
        self.say(
            f"We fitted {subject} to all {run.rows:,} rows, and scored it from the residuals and "
            f"the diagonal of the smoother matrix by {scores}"
        )
        self._weights(run)

    def _weights(self, run: Provenance) -> None:
        if run.weighted:
            self.say("Sample weights entered both the fits and the metric")

    def metric(self, metric: Metric, target: str | None = None) -> None:
        how = _AGGREGATION[metric.aggregation]
        aim = f"; it estimates the {target}" if target else ""
        self.say(f"The metric was the {metric_words(metric.name)}, {how}{aim}")

    def nesting(self, runs: Mapping[str, Provenance]) -> None:
        """One sentence for each way in which models were tuned inside the training sets."""
        ways: dict[str, list[str]] = {}
        for name, run in runs.items():
            if run.tuning is not None and run.tuning.inner is not None:
                way = f"{_inner_words(run.tuning.inner, run)}, {self.choice(run.tuning)}"
                model = name.removeprefix("tuned ")
                ways.setdefault(way, []).append(f"{model} ({space_words(run.tuning)})")
        for way, names in ways.items():
            self.say(f"Within each training set, we tuned {joined(names)} by {way}")
        if ways:
            cited = self.cite("varma")
            self.say(f"This nesting kept every test set out of the tuning that it scored {cited}")

    def choice(self, tuning: Tuning) -> str:
        metric = metric_words(tuning.metric)
        words = f"taking the candidate with the best {metric}"
        if tuning.rule == "1se":
            words = (
                f"taking the simplest candidate within one standard error of the best {metric} "
                + self.cite("breiman")
            )
        if tuning.race:
            words += f", in a race that may drop clearly worse ones early {self.cite('kuhn')}"
        return words

    def intervals(self, evaluations: Iterable[Evaluation]) -> None:
        """How the default intervals of these evaluations, which share their splits, were made."""
        tables = [
            with_coupling(e.table, e.recipe) for e in evaluations if e.interval().has_interval
        ]
        if not tables:
            return
        table, method = tables[0], default_method(tables[0])
        if method == "wilson":
            self.say(f"The 95% intervals are binomial score intervals {self.cite('wilson')}")
            return
        factor = self._factor(tables) if has_effects(table) else ""
        self.say(f"The 95% intervals (method “{method}”) rest on {self._variance(table)}{factor}")
        if is_rate(table):
            self.say(f"They take the form of a score interval {self.cite('wilson')}")
        elif _is_logarithmic(table):
            self.say("They are formed on a logarithmic scale, and lengthened towards a heavy tail")

    def _variance(self, table: LossTable) -> str:
        if not has_effects(table) and len(table.layout.tested) == 1:
            return "a jackknife over blocks of the test set"
        if is_temporal(table.layout):
            return (
                f"an equal-weighted cosine estimate of variance {self.cite('lazarus')}, after "
                "taking out a first-order autoregression, to allow for serial dependence"
            )
        if not has_effects(table):
            return (
                f"the variance of the splits' scores, corrected for overlap {self.cite('nadeau')}"
            )
        what = "losses" if table.metric.aggregation == "row" else "influence on the metric"
        words = f"the variance of the held-out rows' {what}"
        if table.metric.name == "auc":
            words += f" {self.cite('ledell')}"
        if table.layout.groups is not None:
            words += f", clustered by group {self.cite('liang')}"
        return words

    def _factor(self, tables: Sequence[LossTable]) -> str:
        low, high = (f"{pick(map(inflation, tables)):.2f}" for pick in (min, max))
        if high == "1.00":
            return ""
        size = low if low == high else f"{low} to {high}, depending on the model,"
        if is_temporal(tables[0].layout):
            return f", multiplied by {size} for the error that one fit's forecasts share"
        return (
            f", multiplied by {size} because overlapping training sets make it too small "
            f"{self.cite('nadeau')}; the rule for that factor is Outfold's own, set by simulation"
        )

    def paired_tests(self, table: LossTable) -> None:
        as_ratio = has_effects(table) and _is_logarithmic(table)
        scale = " of the log ratio of their errors" if as_ratio else ""
        self.say(
            f"All models shared their splits, and were compared by two-sided paired tests{scale}, "
            "with the same kind of variance"
        )
        self.say(
            "Each p-value against the best model is the larger of its step-down adjustment "
            f"{self.cite('holm')} and its value in the model confidence set "
            f"{self.cite('hansen')}; the intervals of the differences are not adjusted. A model "
            "counted as tied with the best if that p-value exceeded 0.05"
        )

    def software(self, run: Provenance, engines: Sequence[str] = ()) -> None:
        if any(engine != "refit" for engine in engines):
            self.say("Fits were shared or derived wherever that gives the same result as refitting")
        versions = joined(f"{name} {version}" for name, version in run.versions.items())
        self.say(f"The analysis ran with seed {run.seed} on {versions}")


def space_words(tuning: Tuning) -> str:
    names = [name.rpartition("__")[2] for name in tuning.parameters]
    over = f" for {joined(names)}" if names else ""
    return plural(tuning.candidates, "candidate") + over


def _data_words(run: Provenance) -> str:
    counts = {"classes": run.classes, "groups": run.groups, "distinct times": run.times}
    details = [f"{count:,} {noun}" for noun, count in counts.items() if count is not None]
    return plural(run.rows, "row") + (f" with {joined(details)}" if details else "")


def _inner_words(inner: Design, run: Provenance) -> str:
    """The inner design, without the details that hold for one training set only."""
    if inner.description == "the other outer folds":
        return f"cross-validation over the other {inner.folds} outer folds"
    words = f"inner {inner.description.partition(' (')[0]}"
    return words if run.groups is None else f"{words} that kept groups whole"


def _is_logarithmic(table: LossTable) -> bool:
    metric = table.metric
    return not is_rate(table) and (metric.shape == "positive" or metric.bounds[1] < float("inf"))
