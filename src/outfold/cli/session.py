"""What the commands that fit models share: the problem, the models, the workers and the report."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from outfold.cli import models
from outfold.cli.files import Table
from outfold.cli.leaks import with_leaks
from outfold.cli.output import Output
from outfold.cli.problem import Problem, open_table, pose
from outfold.core.errors import OutfoldError
from outfold.report import check_folder, write_bundle

_CONNECT_SECONDS = 10


@dataclass(frozen=True, eq=False)
class Session:
    """``named`` holds the models that the user named, and ``metrics`` has the leading one first."""

    options: Namespace
    problem: Problem
    named: dict[str, Any]
    metrics: list[str]

    @classmethod
    def open(cls, options: Namespace, table: Table | None = None) -> "Session":
        """Everything that can be refused is refused here, before any fit."""
        if options.out is not None:
            check_folder(options.out)
        named = models.look_up(options.model)
        metrics = [name.strip() for names in options.metric for name in names.split(",")]
        problem = pose(table or open_table(options), options, models.implied_task(named, metrics))
        # The Brier score is proper like log loss, and one confident error does not swamp it.
        return cls(options, problem, named, metrics or ["brier" if problem.classifies else "mse"])

    @contextmanager
    def arguments(self) -> Iterator[dict[str, Any]]:
        """The keywords of a verb, with a Dask client that stays open meanwhile."""
        options = self.options
        with ExitStack() as stack:
            yield {
                **self.problem.structure,
                "metric": self.metrics,
                "seed": options.seed,
                "n_jobs": options.jobs,
                "timeout": options.timeout,
                "store": _store(options),
                "client": options.scheduler and stack.enter_context(_connect(options.scheduler)),
            }

    def audited(self, result: Any, name: str) -> Any:
        """One model's result under its name here, with the audit's findings."""
        findings = with_leaks(result.findings, self.problem, self.options.seed)
        return replace(result, name=name, findings=findings)

    def conclude(self, result: Any, output: Output, notes: Sequence[str] = ()) -> Output:
        """The output with what is known of the problem, and written to ``--out``."""
        problem = self.problem
        output = replace(
            output,
            payload={**problem.payload(), **output.payload, "seed": self.options.seed},
            assumptions=[*problem.notes, *notes],
        )
        if self.options.out is None:
            return output
        written = write_bundle(
            result,
            self.options.out,
            payload=output.json,
            assumptions=output.assumptions,
            title=problem.title,
        )
        return replace(output, written=written)


def _store(options: Namespace) -> Any:
    if options.no_store and options.store:
        raise OutfoldError("--store and --no-store contradict each other. Pass one of them.")
    return None if options.no_store else options.store


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise OutfoldError("--scheduler needs Dask: pip install 'outfold[dask]'.") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise OutfoldError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Pass the address that "
            "'dask scheduler' prints, such as tcp://127.0.0.1:8786."
        ) from None
