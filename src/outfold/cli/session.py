"""What the commands that fit models share: the problem, the workers, checkpoints, the report."""

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from outfold.cli import choice
from outfold.cli.edges import worth_saying
from outfold.cli.files import Table
from outfold.cli.leaks import with_leaks
from outfold.cli.models import model_sentences
from outfold.cli.output import Output
from outfold.cli.problem import Problem, open_table, pose
from outfold.core.errors import OutfoldError
from outfold.report import check_folder, write_bundle
from outfold.run.store import checkpoint

_CONNECT_SECONDS = 10
# These change no fit, so a run that is repeated with others resumes all the same.
_INCIDENTAL = ("jobs", "scheduler", "timeout", "out", "json")


@dataclass(frozen=True, eq=False)
class Session:
    """``named`` holds the models that the user named. ``keywords`` suit any verb."""

    options: Namespace
    problem: Problem
    named: dict[str, Any]
    keywords: dict[str, Any]

    def call(self, verb: Any, model: Any, **more: Any) -> Any:
        problem = self.problem
        return verb(model, problem.X, problem.y, **problem.structure, **self.keywords, **more)

    def audited(self, result: Any, **changes: Any) -> Any:
        """The result with the audit's findings among its own."""
        own = list(worth_saying(result, changes.get("name")))
        findings = with_leaks(own, self.problem, self.options.seed)
        return replace(result, findings=findings, **changes)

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
        names = getattr(result, "evaluations", None) or [result.name]
        written = write_bundle(
            result,
            self.options.out,
            payload=output.json,
            assumptions=output.assumptions,
            title=problem.title,
            preface=model_sentences(names, problem),
        )
        return replace(output, written=written)


@contextmanager
def open_session(options: Namespace, table: Table | None = None) -> Iterator[Session]:
    """Refuse what can be refused before any fit. The checkpoint lasts until the block succeeds."""
    if options.out is not None:
        check_folder(options.out)
    named = choice.look_up(options.model)
    metrics = [name.strip().lower() for names in options.metric for name in names.split(",")]
    problem = pose(table or open_table(options), options, choice.implied_task(named, metrics))
    with _store(options) as store, _client(options.scheduler) as client:
        keywords = {
            # The Brier score is proper like log loss, and one confident error does not swamp it.
            "metric": metrics or ["brier" if problem.classifies else "mse"],
            "seed": options.seed,
            "n_jobs": options.jobs,
            "timeout": options.timeout,
            "store": store,
            "client": client,
        }
        try:
            yield Session(options, problem, named, keywords)
        except KeyboardInterrupt:
            is_kept = store is not None and os.path.isdir(store)
            raise KeyboardInterrupt("Run the same command again to resume." * is_kept) from None


def _store(options: Namespace) -> AbstractContextManager[Any]:
    if options.no_store and options.store:
        raise OutfoldError("--store and --no-store contradict each other. Pass one of them.")
    if options.no_store or options.store:
        return nullcontext(options.store)
    essential = {name: value for name, value in vars(options).items() if name not in _INCIDENTAL}
    return checkpoint(repr(sorted(essential.items())))


def _client(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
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
