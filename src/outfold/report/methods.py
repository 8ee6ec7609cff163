"""The methods paragraph of each kind of result, written from the record of what ran."""

from collections.abc import Sequence
from functools import singledispatch

from outfold.api.bootstrap import BootstrapError
from outfold.api.compare import BASELINE, Comparison
from outfold.api.curve import LearningCurve
from outfold.api.evaluate import Evaluation
from outfold.api.permutation import PermutationTest
from outfold.api.select import Selection
from outfold.api.simulate import Simulation
from outfold.api.smoother import CriterionSelection, Smoother
from outfold.core.errors import plural
from outfold.core.result import Result
from outfold.report.prose import CRITERIA, Methods, joined, metric_words, space_words


def methods_of(result: Result, preface: Sequence[str] = ()) -> Methods:
    methods = Methods()
    for sentence in preface:
        methods.say(sentence)
    _write(result, methods)
    return methods


@singledispatch
def _write(result: Result, methods: Methods) -> None:
    methods.say(result.summary().title)


@_write.register
def _(result: Evaluation, methods: Methods) -> None:
    _evaluated(result, methods)
    methods.intervals([result])
    methods.software(result.provenance, [result.engine])


def _evaluated(result: Evaluation, methods: Methods, action: str = "We evaluated") -> None:
    methods.design(f"{action} {result.name}", result.provenance)
    methods.nesting({result.name: result.provenance})
    methods.metric(result.table.metric, result.target)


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
    methods.intervals(evaluations.values())
    if any(difference.has_interval for difference in result.differences.values()):
        methods.paired_tests(best.table)
    methods.software(best.provenance, [one.engine for one in evaluations.values()])


@_write.register
def _(result: LearningCurve, methods: Methods) -> None:
    run = result.provenance
    methods.design(f"We traced the learning curve of {result.name}", run)
    kept = "the latest rows" if run.times else "whole groups" if run.groups else "random rows"
    methods.say(
        f"Each training set was cut to nested subsets of {kept}, on average "
        f"{joined(f'{size:,}' for size in result.sizes)} rows, while the test sets stayed the same"
    )
    methods.nesting({result.name: run})
    methods.say(
        f"The metric was the {metric_words(result.metric)}, on the subset itself and on the test "
        "set, the latter with Outfold's default 95% interval at each size"
    )
    methods.software(run, [result.engine])


@_write.register
def _(result: BootstrapError, methods: Methods) -> None:
    methods.design(f"We evaluated {result.name}", result.provenance)
    methods.nesting({result.name: result.provenance})
    methods.say(
        f"We report the .632+ estimate of the {metric_words(result.metric)} "
        f"{methods.cite('efron')}, which weighs the apparent against the out-of-bag score by the "
        f"degree of overfitting; it estimates the {result.target}"
    )
    methods.say(
        f"The .632 and optimism-corrected estimates {methods.cite('optimism')} are beside it"
    )
    methods.software(result.provenance, [result.engine])


@_write.register
def _(result: PermutationTest, methods: Methods) -> None:
    _evaluated(result.evaluation, methods)
    methods.say(
        f"For a permutation test {methods.cite('ojala')}, we repeated the whole procedure "
        f"{len(result.null):,} times with the target {result.scheme}. The p-value is the share of "
        "all runs, the real one included, that scored at least as well as it"
    )
    methods.software(result.evaluation.provenance, [result.evaluation.engine])


@_write.register
def _(result: Simulation, methods: Methods) -> None:
    first = result.evaluations[0]
    _evaluated(first, methods, f"In each of {len(result.evaluations):,} simulations, we evaluated")
    methods.intervals(result.evaluations)
    truth = "measured on fresh rows from the same law" if result.risk else "the mean estimate"
    methods.say(f"The truth was {truth}")
    methods.software(result.provenance, [first.engine])


@_write.register
def _(result: Smoother, methods: Methods) -> None:
    methods.criteria(result.name, result.provenance, CRITERIA)
    methods.software(result.provenance)


@_write.register
def _(result: CriterionSelection, methods: Methods) -> None:
    subject = f"each of {plural(len(result.candidates), 'candidate')} of {result.name}"
    methods.criteria(subject, result.provenance, [result.criterion])
    methods.say("We chose the lowest, and did not correct its score for that choice")
    methods.software(result.provenance)
