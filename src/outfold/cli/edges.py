"""When it matters that a built-in model was tuned to the end of its grid."""

import re
from collections.abc import Iterator
from dataclasses import replace

from outfold.api.compare import Comparison
from outfold.cli.models import NAMED
from outfold.core.findings import Finding
from outfold.core.result import Result

# These grids end at no penalty to speak of, or at one that leaves only the baseline.
_NATURAL_ENDS = re.compile(r"ridge: |logistic: |lasso: .* largest")


def worth_saying(result: Result, name: str | None = None) -> Iterator[Finding]:
    """The findings of a comparison, or of the one model of this ``name``, less idle grid edges."""
    for finding in result.findings:
        model = name or finding.message.partition(": ")[0]
        if finding.code != "grid-edge" or model not in NAMED:
            yield finding
        elif _lost_narrowly(result, model) and not _NATURAL_ENDS.match(finding.message):
            doubt = "It lost narrowly, and may do better beyond that. Extend"
            yield replace(finding, message=finding.message.replace("Extend", doubt))


def _lost_narrowly(result: Result, model: str) -> bool:
    """The verdict calls it worse, yet it scores within the best model's interval."""
    if not isinstance(result, Comparison) or model in result.best_set:
        return False
    best = result.evaluations[result.best].interval()
    return best.has_interval and best.low <= result.evaluations[model].estimate <= best.high
