"""``outfold final``: tune and fit one model on the training rows, then look at the test rows."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from outfold.api.evaluate import Evaluation, evaluate
from outfold.api.ledger import Ledger
from outfold.api.split import Part, SealedTest
from outfold.checks.copies import find_copies
from outfold.cli.choice import one_model
from outfold.cli.output import Output, estimate_payload
from outfold.cli.problem import Problem
from outfold.cli.sealed import LEDGER, Sealed
from outfold.cli.session import Session, open_session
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
    with open_session(_with_sealed_options(options, sealed), sealed.table) as session:
        if len(session.keywords["metric"]) > 1:
            raise OutfoldError("The test set gives one number. Pass one --metric.")
        is_test = sealed.is_test[session.problem.rows]
        test = _test_part(session.problem, is_test, folder)
        if not options.again:
            test.require_unseen()
        inside = _cross_validated(session, session.problem.subset(~is_test))
        score = test.score(inside.model, session.keywords["metric"], again=options.again)
        return session.conclude(inside, _output(inside, score, len(test)))


def _cross_validated(session: Session, train: Problem) -> Evaluation:
    """The model is readied for the gaps of all rows, and takes all else from the training rows."""
    name, model = one_model(session.named, replace(train, features=session.problem.features))
    session = replace(session, problem=train)
    return session.audited(session.call(evaluate, model), name=name)


def _with_sealed_options(options: Namespace, sealed: Sealed) -> Namespace:
    """The options of ``seal`` hold, and those of ``final`` add to them or name other features."""
    given = sealed.options
    if options.features:
        given = given | {"drop": []}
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


def _output(inside: Evaluation, score: Estimate, rows: int) -> Output:
    is_first, expected = "no longer" not in score.target, inside.interval()
    reuse = [] if is_first else [Finding("test-reused", score.note, serious=True)]
    summary = Summary(
        f"{inside.name}, on {rows:,} sealed rows",
        ("scored on", inside.metric, "95% interval"),
        [
            ("the test set", number(score.value), score.span),
            ("folds of the training set", number(expected.value), expected.span),
        ],
        [f"The first line is the {score.target}."],
        [*reuse, *inside.findings],
    )
    payload = {
        "model": inside.name,
        "metric": inside.metric,
        **estimate_payload(score),
        "is_test_estimate": is_first,
        "test_rows": rows,
        "cross_validation": estimate_payload(expected),
    }
    return Output(summary, payload)
