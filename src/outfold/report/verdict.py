"""The sentence that a page leads with."""

from functools import singledispatch

from outfold.api.evaluate import Evaluation
from outfold.api.select import Selection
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


def _ended(text: str) -> str:
    return text.removesuffix(".") + "."
