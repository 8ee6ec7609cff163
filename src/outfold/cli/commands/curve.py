"""``outfold curve``: a learning curve."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from outfold.api.curve import LearningCurve, learning_curve
from outfold.cli.choice import one_model
from outfold.cli.designs import choose_plan, design_notes, fewest_trained
from outfold.cli.output import Output, estimate_payload
from outfold.cli.session import open_session


def run(options: Namespace) -> Output:
    plan = choose_plan(options)
    with open_session(options) as session:
        most = fewest_trained(session.problem, plan, options.seed)
        fewest = min(n if isinstance(n, int) else n * most for n in options.sizes or [0.1])
        name, model = one_model(session.named, replace(session.problem, fewest_trained=fewest))
        curve = session.call(learning_curve, model, sizes=options.sizes, cv=plan)
        curve = session.audited(curve, name=name)
        output = Output(curve.summary(), _payload(curve))
        return session.conclude(curve, output, design_notes(options, curve.design))


def _payload(curve: LearningCurve) -> dict[str, Any]:
    points = zip(curve.sizes, curve.train, curve.intervals, strict=True)
    return {
        "model": curve.name,
        "metric": curve.metric,
        "design": curve.design,
        "points": [{"size": n, "train": own, **estimate_payload(new)} for n, own, new in points],
        "diagnosis": curve.diagnosis,
    }
