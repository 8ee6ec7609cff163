"""``outfold final``: tune and fit one model on the training rows, then look at the test rows."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from outfold.api.evaluate import evaluate
from outfold.api.ledger import Ledger
from outfold.api.split import Part, SealedTest
from outfold.checks.copies import find_copies
from outfold.cli.leaks import find_leaks
from outfold.cli.models import one_model
from outfold.cli.output import Output, estimate_payload, serious_first
from outfold.cli.problem import Problem
from outfold.cli.sealed import LEDGER, Sealed
from outfold.cli.session import Session
from outfold.core.arrays import Array, encode
from outfold.core.errors import OutfoldError
from outfold.core.estimate import Estimate, number
from outfold.core.findings import Finding
from outfold.core.result import Summary
from outfold.core.tables import fingerprint


def run(options: Namespace) -> Output:
    if not options.model:
        raise OutfoldError("Name the one model to score with --model. Choose it with 'compare'.")
    folder = Path(options.folder).expanduser()
    sealed = Sealed.read(folder)
    session = Session.open(_with_sealed_options(options, sealed), sealed.table)
    if len(session.metrics) > 1:
        raise OutfoldError("The test set gives one number. Pass one --metric.")
    problem, is_test = session.problem, sealed.is_test[session.problem.rows]
    test, train = _test_part(problem, is_test, folder), problem.subset(~is_test)
    # The model is readied for the gaps of all rows, and takes its grid from the training rows.
    name, model = one_model(session.named, replace(train, features=problem.features))
    with replace(session, problem=train).arguments() as arguments:
        inside = evaluate(model, train.X, train.y, **arguments)
        fitted = inside.model
    findings = find_leaks(train, options.seed)
    score = test.score(fitted, session.metrics[0], again=options.again)
    is_first = "no longer" not in score.target
    findings += [] if is_first else [Finding("test-reused", score.note, serious=True)]
    summary = _summary(name, inside.metric, score, inside.interval(), len(test))
    payload = {
        "model": name,
        "metric": inside.metric,
        **estimate_payload(score),
        "is_test_estimate": is_first,
        "train_rows": len(train.y),
        "test_rows": len(test),
        "cross_validation": estimate_payload(inside.interval()),
    }
    output = Output(replace(summary, findings=serious_first(findings)), payload)
    return session.conclude(inside, output)


def _with_sealed_options(options: Namespace, sealed: Sealed) -> Namespace:
    """The options of ``seal`` hold, and those of ``final`` add to them."""
    given = sealed.options
    added = {name: given[name] + getattr(options, name) for name in ("drop", "categorical")}
    features = options.features or given["features"]
    return Namespace(**{**vars(options), **given, **added, "features": features, "out": None})


def _test_part(problem: Problem, is_test: Array, folder: Path) -> SealedTest:
    ledger = Ledger(folder.absolute() / LEDGER)
    ledger.require_usable()
    test = problem.subset(is_test)
    groups, time, weights = map(test.structure.get, ("groups", "time", "sample_weight"))
    if groups is None and time is None:
        groups = find_copies(test.X, encode(test.y)[1])
    part = Part(test.X, test.y, groups, time, weights, np.flatnonzero(is_test))
    return SealedTest(part, fingerprint(test.rows), len(problem.y) - len(test.y), ledger)


def _summary(name: str, metric: str, score: Estimate, inside: Estimate, rows: int) -> Summary:
    return Summary(
        f"{name}, on {rows:,} sealed rows",
        ("scored on", metric, "95% interval"),
        [
            ("the test set", number(score.value), score.span),
            ("folds of the training set", number(inside.value), inside.span),
        ],
        [f"The first line is the {score.target}."],
    )
