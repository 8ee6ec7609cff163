"""``outfold folds``: the folds that ``compare`` would use, as CSV with a line per row."""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from outfold.api.study import open_study
from outfold.cli.designs import choose_plan, design_notes
from outfold.cli.output import Output, serious_first
from outfold.cli.problem import Problem, open_table, pose
from outfold.core.errors import OutfoldError
from outfold.core.result import Summary
from outfold.core.schedule import Schedule
from outfold.report import check_file, csv_text, write_csv

MAX_CELLS = 100_000_000


def run(options: Namespace) -> Output:
    plan = choose_plan(options)
    if options.out is not None:
        check_file(options.out)
    problem = pose(open_table(options), options)
    study = open_study(
        [DummyClassifier() if problem.classifies else DummyRegressor()],
        problem.X if problem.features.names else problem.rows[:, None],
        problem.y,
        cv=plan,
        options={"seed": options.seed},
        **problem.structure,
    )
    design, columns = study.schedule.design.description, _columns(study.schedule, problem)
    payload = {**problem.payload(), "design": design, "seed": options.seed}
    if options.json:
        payload["folds"] = {name: _listed(values) for name, values in columns.items()}
    summary = Summary(f"Folds for {design}", findings=serious_first(study.findings))
    notes = [*problem.table.notes, *problem.target_notes, *design_notes(options, design)]
    if options.out is None:
        return Output(summary, payload, notes, plain=csv_text(columns))
    return Output(summary, payload, notes, [write_csv(columns, options.out)])


def _columns(schedule: Schedule, problem: Problem) -> dict[str, Any]:
    """A fold number per repeat where folds divide the rows, else train or test per split."""
    columns: dict[str, Any] = {"row": np.arange(1, len(problem.table) + 1)}
    if schedule.design.kind not in ("kfold", "loo"):
        return columns | _sides(schedule, problem)
    for repeat, round in enumerate(schedule.rounds):
        tested = round.tested(range(len(round)))
        folds = np.full(len(problem.table), -1)
        folds[problem.rows[tested.rows]] = np.repeat(np.arange(len(round)), round.cell_sizes)
        name = "fold" if len(schedule.rounds) == 1 else f"fold_{repeat}"
        columns[name] = pd.arrays.IntegerArray(folds, folds < 0)
    return columns


def _sides(schedule: Schedule, problem: Problem) -> dict[str, Any]:
    if len(schedule) * len(problem.table) > MAX_CELLS:
        raise OutfoldError(
            f"{len(schedule):,} splits of {len(problem.table):,} rows are more than the limit of "
            f"{MAX_CELLS:,} cells. Use a longer --horizon."
        )
    columns = {}
    for split, (train, test) in enumerate(schedule):
        sides = np.full(len(problem.table), -1, dtype=np.int8)
        sides[problem.rows[train]], sides[problem.rows[test]] = 0, 1
        columns[f"split_{split}"] = pd.Categorical.from_codes(sides, ["train", "test"])
    return columns


def _listed(values: Any) -> list[Any]:
    return pd.Series(values).astype(object).where(~pd.isna(values), None).tolist()
