"""The sentence that a page leads with."""

from functools import singledispatch

from outfold.api.bootstrap import BootstrapError
from outfold.api.curve import LearningCurve
from outfold.api.evaluate import Evaluation
from outfold.api.permutation import PermutationTest
from outfold.api.select import Selection
from outfold.api.simulate import Simulation
from outfold.api.smoother import CriterionSelection, Smoother
from outfold.core.estimate import number
from outfold.core.learner import describe
from outfold.core.result import Result


@singledispatch
def verdict_of(result: Result) -> str:
    summary = result.summary()
    return getattr(result, "verdict", None) or next(iter(summary.notes), summary.title)


@verdict_of.register
def _(result: Evaluation) -> str:
    return _ended(f"On held-out rows, the {result.metric} of {result.name} is {result.interval()}")


@verdict_of.register
def _(result: Selection) -> str:
    choice = describe(result.best_params) or result.name
    corrected = f"Corrected for having been picked, its {result.metric} is {result.interval()}"
    return _ended(f"The search chose {choice}. {corrected}")


@verdict_of.register
def _(result: LearningCurve) -> str:
    return result.diagnosis


@verdict_of.register
def _(result: BootstrapError) -> str:
    return (
        f"By the .632+ bootstrap, the {result.metric} of {result.name} on new data is "
        f"{number(result.e632plus)}. On its own training rows it is {number(result.apparent)}."
    )


@verdict_of.register
def _(result: PermutationTest) -> str:
    does = "does" if result.p_value <= 0.05 else "cannot be shown to do"
    return (
        f"With {result.metric} {number(result.estimate)}, {result.evaluation.name} {does} better "
        f"than it would by chance (p = {result.p_value:.3g})."
    )


@verdict_of.register
def _(result: Simulation) -> str:
    bias = f"a bias of {number(result.bias)} and " if result.risk else ""
    return (
        f"On {len(result.evaluations):,} simulated data sets, the estimate of {result.metric} had "
        f"{bias}a standard deviation of {number(result.variance**0.5)}. "
        "Its 95% interval held the truth in "
        f"{result.coverage():.1%} of them."
    )


@verdict_of.register
def _(result: Smoother) -> str:
    return (
        f"With {number(result.degrees_of_freedom)} degrees of freedom, {result.name} has a "
        f"leave-one-out mean squared error of {number(result.loo)}."
    )


@verdict_of.register
def _(result: CriterionSelection) -> str:
    return f"By {result.criterion}, the best is {describe(result.best_params) or result.name}."


def _ended(text: str) -> str:
    return text.removesuffix(".") + "."
