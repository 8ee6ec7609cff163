"""``outfold curve``: a learning curve."""

from argparse import Namespace

from outfold.api.curve import learning_curve
from outfold.cli.designs import choose_plan, design_notes
from outfold.cli.models import one_model
from outfold.cli.output import Output, estimate_payload
from outfold.cli.session import Session


def run(options: Namespace) -> Output:
    plan = choose_plan(options)
    session = Session.open(options)
    problem = session.problem
    name, model = one_model(session.named, problem)
    with session.arguments() as arguments:
        curve = learning_curve(
            model, problem.X, problem.y, sizes=options.sizes, cv=plan, **arguments
        )
    curve = session.audited(curve, name)
    points = zip(curve.sizes, curve.train, curve.intervals, strict=True)
    payload = {
        "model": name,
        "metric": curve.metric,
        "design": curve.design,
        "points": [{"size": n, "train": own, **estimate_payload(new)} for n, own, new in points],
        "diagnosis": curve.diagnosis,
    }
    notes = design_notes(options, curve.design)
    return session.conclude(curve, Output(curve.summary(), payload), notes=notes)
