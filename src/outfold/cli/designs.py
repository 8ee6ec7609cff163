"""From ``--cv`` and the options of a rolling origin to a plan."""

import re
from argparse import Namespace
from typing import Any

from outfold.cli.problem import Problem
from outfold.core.errors import OutfoldError, require_count
from outfold.core.intake import read_structure
from outfold.plans import Holdout, KFold, LeaveOneOut, RollingOrigin, as_plan
from outfold.plans.choose import DEFAULT_FOLDS
from outfold.plans.rolling import default_rolling

_SPANS = ("initial", "horizon", "window", "gap")


def choose_plan(options: Namespace) -> Any:
    """What to pass as ``cv=``."""
    text = (options.cv or "").strip().lower()
    spans = {name: span for name in _SPANS if (span := getattr(options, name)) is not None}
    if text == "rolling" or (spans and not text and options.time):
        return _rolling(spans)
    if spans:
        raise OutfoldError(f"--{next(iter(spans))} shapes a rolling origin. Add --cv rolling.")
    if not text or text.isdecimal():
        return int(text) if text else None
    if text == "holdout":
        return Holdout()
    repeated = re.fullmatch(r"(\d+)\s*x\s*(\d+)", text)
    if not (repeated or text == "loo"):
        raise OutfoldError(
            f"Unknown --cv {options.cv!r}. Pass a number of folds, repeats x folds as in 5x10, "
            "loo, holdout or rolling."
        )
    if options.time:
        raise OutfoldError(
            f"With --time, --cv {text} would train on the future. Pass rolling, holdout or a "
            "number of splits."
        )
    return KFold(int(repeated[2]), int(repeated[1])) if repeated else LeaveOneOut()


def _rolling(spans: dict[str, Any]) -> RollingOrigin:
    if not spans:
        return default_rolling(DEFAULT_FOLDS)
    return RollingOrigin(**spans, splits=None if "horizon" in spans else DEFAULT_FOLDS)


def fewest_trained(problem: Problem, plan: Any, seed: int) -> int:
    require_count("--seed", seed, 0)
    groups, time = map(problem.structure.get, ("groups", "time"))
    structure = read_structure(problem.X, None, groups, time)
    return int(as_plan(plan).schedule(structure, seed).train_sizes.min())


def design_notes(options: Namespace, description: str) -> list[str]:
    notes = [f"Design: {description}, seed {options.seed}."]
    if description.startswith("rolling") and not options.time:
        return [*notes, "The rows are taken to be in order of time, as there is no --time."]
    if not (options.group or options.time):
        return [*notes, "The rows are taken to be independent. If not, pass --group or --time."]
    return notes
