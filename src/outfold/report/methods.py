"""The methods paragraph of each kind of result, written from the record of what ran."""

from functools import singledispatch

from outfold.api.compare import BASELINE, Comparison
from outfold.api.evaluate import Evaluation
from outfold.api.select import Selection
from outfold.core.result import Result
from outfold.report.prose import Methods, joined, space_words


def methods_of(result: Result) -> Methods:
    methods = Methods()
    _write(result, methods)
    return methods


@singledispatch
def _write(result: Result, methods: Methods) -> None:
    methods.say(result.summary().title)


@_write.register
def _(result: Evaluation, methods: Methods) -> None:
    methods.design(f"We evaluated {result.name}", result.provenance)
    methods.nesting({result.name: result.provenance})
    methods.metric(result.table.metric, result.target)
    if result.interval().has_interval:
        methods.intervals(result.table)
    methods.software(result.provenance, [result.engine])


@_write.register
def _(result: Selection, methods: Methods) -> None:
    run = result.provenance
    methods.design(f"We scored the candidates of {result.name}", run)
    methods.metric(result.tables[0].metric)
    if run.tuning is not None:
        methods.say(f"We searched {space_words(run.tuning)}, {methods.choice(run.tuning)}")
    if result.interval().has_interval:
        methods.say(
            "The reported score, with its 95% interval, allows for the optimism of that choice by "
            f"bootstrap bias-corrected cross-validation {methods.cite('tsamardinos')}; it "
            f"estimates the {result.target}"
        )
    methods.software(run, [result.engine])


@_write.register
def _(result: Comparison, methods: Methods) -> None:
    evaluations, best = result.evaluations, result.evaluations[result.best]
    names = ["a baseline" if name == BASELINE else name for name in evaluations]
    methods.design(f"We evaluated {joined(names)}", best.provenance)
    methods.nesting({name: one.provenance for name, one in evaluations.items()})
    methods.metric(best.table.metric, best.target)
    if any(one.interval().has_interval for one in evaluations.values()):
        methods.intervals(best.table)
    if any(difference.has_interval for difference in result.differences.values()):
        methods.say(
            "All models shared their splits, and were compared by two-sided paired tests with the "
            "same kind of variance. The p-values were adjusted over all pairs "
            f"{methods.cite('holm')}, the intervals of the differences were not, and the models "
            f"that cannot be told from the best form a 95% model confidence set "
            + methods.cite("hansen")
        )
    methods.software(best.provenance, [one.engine for one in evaluations.values()])
