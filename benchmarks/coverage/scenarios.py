"""What is simulated. A setting is one scenario's law and plan, with one model and one metric.

``DEVELOPMENT`` set the constants in ``outfold.stats``. ``HELD_OUT`` shaped no rule: a setting that
prompts a change moves to ``DEVELOPMENT``, and a new one takes its place.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import outfold as of
from benchmarks.coverage.laws import Classes, Columns, Grouped, NestedTie, Numbers, Series

REGRESSORS = {
    "OLS": LinearRegression(),
    "ridge": Ridge(10.0),
    "weak ridge": Ridge(0.5),
    "lasso": Lasso(0.1),
    "1-NN": KNeighborsRegressor(1),
    "10-NN": KNeighborsRegressor(10),
    "tree": DecisionTreeRegressor(max_depth=5),
    "forest": RandomForestRegressor(6, max_features=0.5, min_samples_leaf=2),
    "SVM": SVR(),
    "tuned ridge": of.Tuned(Ridge(), {"alpha": np.logspace(-1, 3, 9)}),
    "tuned k-NN": of.Tuned(KNeighborsRegressor(), {"n_neighbors": [1, 3, 7, 15]}),
}
CLASSIFIERS = {
    "logistic": LogisticRegression(),
    "1-NN": KNeighborsClassifier(1),
    "10-NN": KNeighborsClassifier(10),
    "tree": DecisionTreeClassifier(max_depth=4),
    "forest": RandomForestClassifier(6, min_samples_leaf=2),
    "naive Bayes": GaussianNB(),
    "SVM": SVC(),
    "tuned k-NN": of.Tuned(KNeighborsClassifier(), {"n_neighbors": [1, 3, 7, 15]}),
}
PLANS = {
    "5-fold": 5,
    "10-fold": 10,
    "3 x 5-fold": of.KFold(5, repeats=3),
    "5 x 10-fold": of.KFold(10, repeats=5),
    "leave-one-out": of.LeaveOneOut(),
    "leave-5-out": of.LeavePOut(5, sample=40),
    "holdout": of.Holdout(0.3),
    "10 holdouts": of.Holdout(0.2, repeats=10),
    "bootstrap": of.Bootstrap(20),
    "rolling": None,
    "one step ahead": of.RollingOrigin(0.5),
    "purged": of.PurgedKFold(5, embargo=10),
}


@dataclass(frozen=True)
class Scenario:
    """Its models share data sets and splits, so each two of them also make a paired setting.

    A model may see other ``columns`` than the rest; the two are then ``tied`` in risk.
    """

    data: str
    law: Any
    n: int
    plan: str
    models: tuple[str, ...]
    metrics: tuple[str, ...] = ("mse",)
    columns: tuple[tuple[int, int], ...] = field(default=(), kw_only=True)

    @property
    def name(self) -> str:
        return f"{self.data}, n = {self.n}, {self.plan}"

    @property
    def tied(self) -> bool:
        return bool(self.columns)

    def runs(self) -> list[tuple[str, Any, Any]]:
        """The name, model and law of each simulation."""
        catalogue = CLASSIFIERS if "error" in self.metrics else REGRESSORS
        if not self.tied:
            return [(name, catalogue[name], self.law) for name in self.models]
        (name,) = self.models
        return [
            (f"{name} on {start}:{stop}", catalogue[name], Columns(self.law, start, stop))
            for start, stop in self.columns
        ]


S = Scenario
ALL, HARD, SOFT = ("error", "log_loss", "auc"), ("error",), ("error", "auc")
MAE, R2 = ("mse", "mae"), ("mse", "r2")
OTHERS = ("error", "f1", "balanced_accuracy", "brier", "average_precision")
HALVES = ((0, 2), (2, 4))

DEVELOPMENT = [
    S("linear", Numbers(4), 50, "10-fold", ("OLS", "tree"), R2),
    S("linear", Numbers(4), 200, "5-fold", ("OLS", "1-NN", "10-NN")),
    S("linear", Numbers(4), 2000, "5-fold", ("OLS",)),
    S("linear", Numbers(4), 50, "leave-one-out", ("OLS", "ridge")),
    S("p = 0.2n", Numbers(20), 100, "5 x 10-fold", ("OLS", "ridge")),
    S("p = 0.4n", Numbers(40, active=5), 100, "10-fold", ("OLS", "lasso", "tuned ridge")),
    S("p = 0.8n", Numbers(80), 100, "10-fold", ("OLS", "weak ridge")),
    S("p = 0.8n", Numbers(80), 100, "leave-one-out", ("OLS",)),
    S("p = 3n", Numbers(180, strength=2, active=5), 60, "5-fold", ("weak ridge", "lasso")),
    S("t5 noise", Numbers(4, "t5"), 100, "10-fold", ("OLS", "10-NN"), MAE),
    S("t3 noise", Numbers(4, "t3"), 500, "5-fold", ("OLS",), MAE),
    S("skewed noise", Numbers(4, "skewed"), 100, "5-fold", ("OLS",)),
    S("curved", Numbers(5, strength=2, curved=True), 150, "5-fold",
      ("tree", "forest", "tuned k-NN")),
    S("linear", Numbers(4), 200, "holdout", ("OLS", "tree")),
    S("p = 0.1n", Numbers(10), 100, "10 holdouts", ("OLS",)),
    S("20 groups", Grouped(10), 200, "5-fold", ("OLS", "10-NN")),
    S("40 uneven groups", Grouped(8, uneven=True), 320, "10-fold", ("OLS",)),
    S("AR 0.5", Series(0.5), 200, "rolling", ("OLS", "10-NN")),
    S("AR 0.9", Series(0.9), 400, "rolling", ("OLS", "ridge")),
    S("AR 0.8", Series(0.8), 100, "one step ahead", ("OLS",)),
    S("AR 0.9 volatility", Series(0.9, volatile=True), 1000, "rolling", ("OLS",)),
    S("AR 0.8", Series(0.8), 500, "purged", ("OLS",)),
    S("classes", Classes(4), 50, "5-fold", ("logistic", "tree"), SOFT),
    S("classes", Classes(4), 300, "10-fold", ("logistic",), ALL),
    S("weak classes", Classes(10, 0.5), 200, "5-fold", ("logistic", "1-NN", "10-NN"), SOFT),
    S("no signal", Classes(3, 0.0), 100, "5-fold", ("logistic",), ALL),
    S("rare class", Classes(4, 1.5, -3.8), 300, "5-fold", ("logistic",), ALL),
    S("classes, p = 0.4n", Classes(40, 3.0), 100, "5-fold", ("logistic",), ALL),
    S("classes, 25 groups", Grouped(8, classes=True), 200, "5-fold", ("logistic",), ALL),
    S("nested tie", NestedTie(2, 10, 180), 200, "10-fold", ("OLS",), columns=((0, 2), (0, 10))),
    S("nested tie", NestedTie(2, 4, 80), 100, "3 x 5-fold", ("OLS",), columns=((0, 2), (0, 4))),
    S("nested tie", NestedTie(2, 3, 450), 500, "10-fold", ("OLS",), columns=((0, 2), (0, 3))),
    S("nested tie", NestedTie(2, 40, 90), 100, "10-fold", ("OLS",), columns=((0, 2), (0, 40))),
    S("nested tie", NestedTie(2, 3, 99), 100, "leave-one-out", ("OLS",), columns=((0, 2), (0, 3))),
    S("tied, t5 noise", Numbers(4, "t5"), 60, "holdout", ("OLS",), columns=HALVES),
    S("tied, 20 groups", Grouped(10), 200, "5-fold", ("OLS",), columns=HALVES),
    S("tied, AR 0.8", Series(0.8), 200, "rolling", ("OLS",), columns=((0, 1), (1, 2))),
    S("tied classes", Classes(4), 100, "5-fold", ("tree",), SOFT, columns=HALVES),
    S("linear", Numbers(8, strength=0.5), 100, "5-fold", ("OLS", "lasso", "10-NN"), R2),
    S("p = 0.8n", Numbers(160, strength=2), 200, "10-fold", ("OLS", "tuned ridge")),
    S("p = 0.6n", Numbers(60, "t5"), 100, "3 x 5-fold", ("OLS", "ridge")),
    S("t5 noise", Numbers(10, "t5"), 2000, "10-fold", ("OLS",), MAE),
    S("skewed noise", Numbers(4, "skewed", curved=True), 400, "5-fold", ("OLS", "tree")),
    S("curved", Numbers(4, strength=2, curved=True), 60, "leave-one-out", ("OLS", "1-NN")),
    S("linear", Numbers(5), 100, "bootstrap", ("OLS",)),
    S("linear", Numbers(5), 80, "leave-5-out", ("OLS",)),
    S("12 groups", Grouped(15), 180, "leave-one-out", ("OLS", "tree")),
    S("AR 0.7", Series(0.7), 300, "rolling", ("OLS", "tree"), MAE),
    S("AR 0.7 panel", Series(0.7, units=10), 1200, "rolling", ("OLS",)),
    S("AR 0.95", Series(0.95), 2000, "rolling", ("OLS",)),
    S("AR 0.8 classes", Series(0.8, classes=True), 400, "rolling", ("logistic",), ALL),
    S("curved classes", Classes(5, 3.0, curved=True), 150, "5-fold",
      ("forest", "tuned k-NN"), SOFT),
    S("classes", Classes(6, 1.0), 80, "3 x 5-fold", ("logistic",), ALL),
    S("rare class", Classes(5, 2.0, -5.0), 1000, "5-fold", ("logistic",), ALL),
    S("classes", Classes(4, 3.0), 200, "holdout", ("logistic", "10-NN"), SOFT),
    S("nested tie", NestedTie(3, 6, 800), 1000, "5-fold", ("OLS",), columns=((0, 3), (0, 6))),
    S("tied", Numbers(4), 100, "10-fold", ("10-NN",), columns=HALVES),
    S("no signal", Numbers(5, strength=0), 150, "10-fold", ("OLS", "tuned ridge"), R2),
    S("weak signal", Numbers(12, strength=0.3), 300, "5-fold", ("ridge", "lasso"), R2),
    S("8 groups", Grouped(20), 160, "leave-one-out", ("ridge", "10-NN")),
    S("15 uneven groups", Grouped(12, uneven=True), 180, "5-fold", ("OLS",), R2),
    S("uneven classes", Classes(5, 1.5, -1.5), 200, "5-fold", ("logistic", "10-NN"), OTHERS),
    S("linear", Numbers(6, strength=1.5), 80, "10-fold", ("OLS", "10-NN"), R2),
    S("weak signal", Numbers(6, strength=0.4), 150, "10-fold", ("lasso", "tuned ridge"), R2),
    S("p = 0.8n", Numbers(120, "t5"), 150, "10-fold", ("OLS", "ridge"), MAE),
    S("p = 2n", Numbers(160, strength=1.5, active=3), 80, "10-fold", ("weak ridge", "lasso")),
    S("p = 0.3n", Numbers(18), 60, "3 x 5-fold", ("OLS", "ridge"), MAE),
    S("t3 noise", Numbers(6, "t3"), 200, "10-fold", ("ridge", "10-NN"), MAE),
    S("skewed noise", Numbers(8, "skewed"), 1500, "5-fold", ("OLS", "lasso"), MAE),
    S("curved", Numbers(4, strength=1.5, curved=True), 300, "5-fold", ("tree", "forest"), MAE),
    S("t5 noise", Numbers(6, "t5"), 70, "leave-one-out", ("OLS", "1-NN"), MAE),
    S("skewed noise", Numbers(6, "skewed"), 400, "holdout", ("ridge", "10-NN"), MAE),
    S("10 groups", Grouped(12), 120, "5-fold", ("OLS", "10-NN"), MAE),
    S("30 uneven groups", Grouped(10, uneven=True), 300, "leave-one-out", ("ridge",), R2),
    S("AR 0.6", Series(0.6), 150, "one step ahead", ("ridge",), MAE),
    S("AR 0.85", Series(0.85), 800, "rolling", ("OLS", "10-NN"), MAE),
    S("classes", Classes(8, 1.5), 120, "10-fold", ("logistic",), ALL),
    S("classes", Classes(5, 2.5), 1000, "5-fold", ("logistic",), ALL),
    S("curved classes", Classes(4, 2.0, curved=True), 250, "5-fold", ("tree", "10-NN"), SOFT),
    S("rare class", Classes(6, 2.0, -4.0), 500, "5-fold", ("logistic",), ALL),
    S("uneven classes", Classes(4, 2.0, -1.8), 300, "10-fold", ("logistic", "tree"), OTHERS),
    S("classes, 16 groups", Grouped(10, classes=True), 160, "5-fold", ("logistic",), ALL),
    S("nested tie", NestedTie(2, 8, 120), 150, "5-fold", ("OLS",), columns=((0, 2), (0, 8))),
    S("tied", Numbers(4, "skewed"), 200, "5-fold", ("tree",), MAE, columns=HALVES),
    S("tied, 12 groups", Grouped(10), 120, "leave-one-out", ("OLS",), columns=HALVES),
    S("tied classes", Classes(4, 1.0), 200, "10-fold", ("logistic",), ALL, columns=HALVES),
    S("nested tie", NestedTie(4, 6, 225), 250, "10-fold", ("OLS",), columns=((0, 4), (0, 6))),
    S("tied, t5 noise", Numbers(4, "t5"), 120, "5-fold", ("1-NN",), MAE, columns=HALVES),
    S("tied, AR 0.6", Series(0.6), 300, "rolling", ("OLS",), MAE, columns=((0, 1), (1, 2))),
    S("tied classes", Classes(4), 150, "5-fold", ("10-NN",), SOFT, columns=HALVES),
    S("uneven classes", Classes(5, 1.5, -1.5), 150, "5-fold", ("10-NN", "tree"), OTHERS),
    S("tied, p = 2n", Numbers(240, strength=2), 60, "10-fold", ("weak ridge",),
      columns=((0, 120), (120, 240))),
    S("tied, p = 0.7n", Numbers(140), 100, "10-fold", ("OLS",), MAE, columns=((0, 70), (70, 140))),
]  # fmt: skip


def drawn(rng: np.random.Generator, kind: str, extra: bool) -> Scenario:
    """A scenario that nobody chose. With ``extra``, it may have an SVM or naive Bayes."""

    def one(*options: Any) -> Any:
        return options[rng.integers(len(options))]

    def two(*models: str) -> tuple[str, ...]:
        return tuple(models[i] for i in sorted(rng.choice(len(models), 2, replace=False)))

    n, strength = one(60, 100, 160, 250, 400), one(0.5, 1, 2)
    plan = one("5-fold", "5-fold", "10-fold", "10-fold", "3 x 5-fold", "holdout")
    if kind == "classes":
        law = Classes(one(4, 8, 16), 1.5 * strength, one(0, 0, -2), curved=one(False, False, True))
        data = f"classes, p = {law.p}, signal {law.strength:g}" + ", uneven" * bool(law.offset)
        metrics = ("error", "auc", one("brier", "f1", "balanced_accuracy"))
        others = ("naive Bayes", "logistic" if "brier" in metrics else "SVM")
        models = two(*dict.fromkeys(("logistic", "10-NN", "tree", *others * extra)))
        return S(data + ", curved" * law.curved, law, n, plan, models, metrics)
    metrics, models = ("mse", one("mae", "r2")), two("OLS", "ridge", "10-NN", "tree")
    if kind == "groups":
        law = Grouped(one(5, 10), uneven=one(False, True))
        data = f"{(2 * n) // law.size} {'uneven ' * law.uneven}groups"
        return S(data, law, 2 * n, one("5-fold", "10-fold"), models, metrics)
    if kind == "time":
        law = Series(one(0.3, 0.55, 0.75, 0.88))
        return S(f"AR {law.rho}", law, 2 * n, "rolling", models, metrics)
    noise, width = one("normal", "normal", "t5", "skewed"), one(4, 8, n // 5, n // 2)
    law = Numbers(width, noise, strength, one(None, 3), curved=one(False, False, True))
    data = f"{'curved' if law.curved else 'linear'}, p = {width}, signal {strength}, {noise} noise"
    models = two("OLS", "ridge", "lasso", "tuned ridge", "10-NN", "tree", *["SVM"] * extra)
    return S(data, law, n, plan, models, metrics)


def several(seed: int, kinds: list[str], known: list[Scenario], extra: bool) -> list[Scenario]:
    """One drawn scenario of each kind, all with names of their own."""
    rng, names, found = np.random.default_rng(seed), {one.name for one in known}, []
    for kind in kinds:
        while (scenario := drawn(rng, kind, extra)).name in names:
            pass
        names.add(scenario.name)
        found.append(scenario)
    return found


NUMBERS, CLASSES, DEPENDENT = ["numbers"], ["classes"], ["groups", "time"]
DEVELOPMENT += several(1, NUMBERS * 11 + CLASSES * 7 + DEPENDENT * 3, DEVELOPMENT, False)
DEVELOPMENT += several(2, NUMBERS * 16 + CLASSES * 20, DEVELOPMENT, True)
# Of the next two draws, those that prompted a change. The rest of the first are spent too.
_SEEN = several(3, NUMBERS * 26 + CLASSES * 18 + DEPENDENT * 5, DEVELOPMENT, True)
DEVELOPMENT += [_SEEN[i] for i in (3, 6, 9, 10, 12, 18, 19, 20, 23, 33, 35, 41, 53)]
_LATEST = several(4, NUMBERS * 30 + CLASSES * 21 + DEPENDENT * 5, DEVELOPMENT + _SEEN, True)
DEVELOPMENT += [_LATEST[37], _LATEST[48]]
HELD_OUT = [
    *(scenario for scenario in _LATEST if scenario not in DEVELOPMENT),
    *several(5, CLASSES * 4, DEVELOPMENT + _SEEN + _LATEST, True),
    S("nested tie", NestedTie(3, 15, 240), 300, "5-fold", ("OLS",), columns=((0, 3), (0, 15))),
    S("nested tie", NestedTie(1, 3, 630), 700, "10-fold", ("OLS",), columns=((0, 1), (0, 3))),
    S("tied, p = 0.5n", Numbers(80), 80, "10-fold", ("ridge",), MAE, columns=((0, 40), (40, 80))),
    S("tied, skewed noise", Numbers(4, "skewed"), 90, "10-fold", ("SVM",), MAE, columns=HALVES),
    S("tied, 25 groups", Grouped(8), 200, "5-fold", ("tree",), MAE, columns=HALVES),
    S("tied, AR 0.7", Series(0.7), 400, "rolling", ("10-NN",), MAE, columns=((0, 1), (1, 2))),
    S("tied, weak classes", Classes(8, 0.6), 250, "5-fold", ("naive Bayes",), SOFT,
      columns=((0, 4), (4, 8))),
]  # fmt: skip
