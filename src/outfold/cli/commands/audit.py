"""``outfold audit``: the leak checks alone."""

from argparse import Namespace

from outfold.cli.leaks import find_leaks
from outfold.cli.output import Output, serious_first
from outfold.cli.problem import open_table, pose
from outfold.core.errors import plural
from outfold.core.result import Summary


def run(options: Namespace) -> Output:
    problem = pose(open_table(options), options)
    problem.features.require_some()
    findings = serious_first(find_leaks(problem, options.seed))
    serious = sum(finding.serious for finding in findings)
    count = f"{plural(len(findings), 'finding')}, {serious} serious" if findings else "no findings"
    caution = "No audit can tell whether each feature is known when a prediction is needed."
    summary = Summary(f"Audit of {problem.title}, {count}", findings=findings)
    return Output(summary, problem.payload(), [*problem.notes, caution])
