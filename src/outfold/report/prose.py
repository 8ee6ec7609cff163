"""The sentences of a methods paragraph. Each says only what its arguments record."""

from collections.abc import Iterable, Mapping, Sequence

from outfold.core.errors import plural
from outfold.core.losses import LossTable
from outfold.core.metric import Metric
from outfold.core.provenance import Provenance, Tuning
from outfold.core.schedule import Design
from outfold.report.sources import SOURCES, Source
from outfold.stats.serial import is_temporal
from outfold.stats.shapes import is_rate
from outfold.stats.spread import overlap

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
        return SOURCES[key].citation

    def design(self, action: str, run: Provenance) -> None:
        """``action`` opens the sentence, as in "We evaluated ridge"."""
        source = _DESIGN_SOURCES.get(run.design.kind)
        if run.design.kind == "rolling" and run.design.folds == 1:
            source = None
        cited = f" {self.cite(source)}" if source else ""
        # Two brackets in a row read badly, so the design's own details become a clause.
        name, _, details = run.design.description.partition(" (")
        details = f", {details.removesuffix(')')}" if details else ""
        self.say(f"{action} on {_data_words(run)} by {name}{cited}{details}")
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
                ways.setdefault(way, []).append(f"{name} ({space_words(run.tuning)})")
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

    def intervals(self, table: LossTable) -> None:
        self.say(f"The 95% intervals rest on {self._variance(table)}")
        if is_rate(table):
            self.say(f"They take the form of a score interval {self.cite('wilson')}")
        elif table.metric.shape == "positive" or table.metric.bounds[1] < float("inf"):
            self.say("They are formed on a logarithmic scale, which keeps them in range")

    def _variance(self, table: LossTable) -> str:
        layout, metric = table.layout, table.metric
        by_split = metric.aggregation == "fold" and metric.name != "auc"
        if by_split and len(layout.tested) == 1:
            return "a jackknife over blocks of the test set"
        if is_temporal(layout):
            return (
                "an equal-weighted cosine estimate of variance, which allows for serial "
                f"dependence {self.cite('lazarus')}"
            )
        words = "the variance of the splits' scores" if by_split else self._row_variance(table)
        if factor := overlap(layout):
            words += (
                f", multiplied by {1 + factor:.2f} because training sets overlap, a factor "
                f"adapted from the corrected resampled t-test {self.cite('nadeau')}"
            )
        return words

    def _row_variance(self, table: LossTable) -> str:
        words = "the variance of the held-out rows' losses"
        if table.metric.aggregation != "row":
            words = "the variance of the held-out rows' influence on the metric"
        if table.metric.name == "auc":
            words += f" {self.cite('ledell')}"
        if table.layout.groups is not None:
            words += f", clustered by group {self.cite('liang')}"
        return words

    def software(self, run: Provenance, engines: Sequence[str] = ()) -> None:
        if any(engine != "refit" for engine in engines):
            self.say("Where a shortcut gives the same predictions as refitting, it was used")
        versions = joined(f"{name} {version}" for name, version in run.versions.items())
        self.say(f"The analysis ran with seed {run.seed} on {versions}")


def space_words(tuning: Tuning) -> str:
    over = f" for {joined(tuning.parameters)}" if tuning.parameters else ""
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
