"""``outfold bootstrap``: the .632+ estimate and its relatives."""

from argparse import Namespace

from outfold.api.bootstrap import bootstrap_error
from outfold.cli.designs import design_notes
from outfold.cli.models import one_model
from outfold.cli.output import Output
from outfold.cli.session import Session
from outfold.core.errors import OutfoldError

_FIELDS = ("apparent", "out_of_bag", "no_information", "e632", "e632plus", "optimism_corrected")


def run(options: Namespace) -> Output:
    if options.time:
        raise OutfoldError("A bootstrap would train on the future. With --time, use compare.")
    session = Session.open(options)
    problem = session.problem
    name, model = one_model(session.named, problem)
    with session.arguments() as arguments:
        result = bootstrap_error(
            model, problem.X, problem.y, resamples=options.resamples, **arguments
        )
    result = session.audited(result, name)
    fields = {field: getattr(result, field) for field in ("metric", "design", "estimate", *_FIELDS)}
    output = Output(result.summary(), {"model": name, **fields})
    return session.conclude(result, output, notes=design_notes(options, result.design))
