"""The command line: its default comparison, and how soon its help appears."""

import io
import json
import os
import subprocess
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.harness import Contest, Peer, Timed, Workload
from outfold.api.tuned import Tuned
from outfold.cli import choice, main
from outfold.cli.parser import make_parser
from outfold.cli.problem import open_table, pose

FOLDS = 10


def _plain(model, numeric, text, scoring, splitter):
    """One of the command's models as a scikit-learn user writes it, with the same inner folds."""
    inner = model.model if isinstance(model, Tuned) else model
    own = dict(getattr(inner, "steps", [("model", inner)]))
    steps = [(name, own[name]) for name in ("scale", "model") if name in own]
    columns = make_column_transformer(
        (SimpleImputer(strategy="median"), numeric),
        (OneHotEncoder(drop="first", handle_unknown="ignore", sparse_output=False), text),
    )
    pipeline = Pipeline([("columns", columns), *steps])
    if not isinstance(model, Tuned):
        return pipeline
    grid = {f"model__{name.split('__')[-1]}": values for name, values in model.grid.items()}
    return GridSearchCV(pipeline, grid, scoring=scoring, cv=splitter(model.cv or FOLDS - 1))


def _comparison(file: str, target: str, outer_splits: int):
    """The peer runs ``outer_splits`` of the ten, and is scaled up."""

    def prepare(n_jobs: int) -> Contest:
        path = str(Path(os.environ["OUTFOLD_REFERENCE_DATA"], file))
        arguments = ["compare", path, "--target", target, "--json", "--jobs", str(n_jobs)]
        options = make_parser().parse_args(arguments)
        problem = pose(open_table(options), options)
        models = choice.build(choice.default_models(problem)[0], problem)
        models["baseline"] = DummyClassifier() if problem.classifies else DummyRegressor()
        scoring = "neg_brier_score" if problem.classifies else "neg_mean_squared_error"

        def splitter(folds: int):
            kind = StratifiedKFold if problem.classifies else KFold
            return kind(folds, shuffle=True, random_state=0)

        def ours() -> dict[str, float]:
            with redirect_stdout(io.StringIO()) as printed:
                main(arguments)
            return {m["name"]: m["estimate"] for m in json.loads(printed.getvalue())["models"]}

        def theirs() -> dict[str, float]:
            table = pd.read_csv(path).dropna(subset=target)
            X, y = table.drop(columns=target), table[target]
            numeric = list(X.select_dtypes("number"))
            text = [name for name in X if name not in numeric]
            cv = list(splitter(FOLDS).split(X, y))[:outer_splits]
            plain = {n: _plain(m, numeric, text, scoring, splitter) for n, m in models.items()}
            return {
                name: -cross_val_score(model, X, y, cv=cv, scoring=scoring, n_jobs=n_jobs).mean()
                for name, model in plain.items()
            }

        def agrees(mine: dict[str, float], other: dict[str, float]) -> bool:
            """The folds differ, so each error need only be near, on the baseline's scale."""
            gaps = [mine[name] - other[name] for name in mine]
            return bool(np.abs(gaps).max() < 0.1 * mine["baseline"])

        scale = FOLDS / outer_splits
        return Contest(ours, [Peer("scikit-learn", theirs, 3, scale, agrees=agrees)])

    return prepare


def _process(*arguments: str) -> Timed:
    started = time.perf_counter()
    status = subprocess.run([sys.executable, *arguments], capture_output=True).returncode
    return Timed(time.perf_counter() - started, status)


def _help(n_jobs: int) -> Contest:
    importing = ("-c", "import sklearn.model_selection")
    peer = Peer("import of model_selection", lambda: _process(*importing), target=2.5)
    return Contest(lambda: _process("-m", "outfold", "--help"), [peer])


WORKLOADS = [Workload("cli-help", "outfold --help in a new process", _help)]
if "OUTFOLD_REFERENCE_DATA" in os.environ:
    WORKLOADS += [
        Workload(
            "cli-penguins",
            "the default outfold compare, 344 rows, 3 classes",
            _comparison("penguins.csv", "species", 2),
        ),
        Workload(
            "cli-housing",
            "the default outfold compare, 20,640 rows (minutes)",
            _comparison("housing.csv", "median_house_value", 2),
        ),
    ]
