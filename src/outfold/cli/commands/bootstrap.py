"""``outfold bootstrap``: the .632+ estimate and its relatives."""

from argparse import Namespace

from outfold.api.bootstrap import bootstrap_error
from outfold.cli.choice import one_model
from outfold.cli.designs import design_notes
from outfold.cli.output import Output
from outfold.cli.session import open_session
from outfold.core.errors import OutfoldError

_FIELDS = ("apparent", "out_of_bag", "no_information", "e632", "e632plus", "optimism_corrected")


def run(options: Namespace) -> Output:
    if options.time:
        raise OutfoldError("A bootstrap would train on the future. With --time, use compare.")
    with open_session(options) as session:
        name, model = one_model(session.named, session.problem)
        result = session.call(bootstrap_error, model, resamples=options.resamples)
        result = session.audited(result, name=name)
        fields = {key: getattr(result, key) for key in ("metric", "design", "estimate", *_FIELDS)}
        output = Output(result.summary(), {"model": name, **fields})
        return session.conclude(result, output, design_notes(options, result.design))
