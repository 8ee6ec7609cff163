"""The runner: what the verbs hand their jobs to."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from outfold.core.data import Dataset
from outfold.core.dispatch import Dispatch
from outfold.core.engine import Engine
from outfold.core.learner import Learner
from outfold.run.jobs import Job, Procedure, Roster, together
from outfold.run.session import Session, session_for
from outfold.run.settings import Settings
from outfold.run.stage import Stage, report
from outfold.run.work import Failure


@dataclass(frozen=True, eq=False)
class Runner:
    data: Dataset
    engines: Sequence[Engine]
    settings: Settings

    def roster(self, learners: Sequence[Learner]) -> Roster:
        estimators = [learner.estimator for learner in learners]
        return Roster(learners, Dispatch(self.engines, estimators, self.data))

    def session(self) -> AbstractContextManager[Session]:
        """Inside this, all runners with these settings share workers, a bar and finished fits."""
        return session_for(self.settings)

    def drive(self, procedures: Sequence[Procedure[Any]]) -> list[Any]:
        stages = together(procedures)
        with self.session():
            while True:
                try:
                    jobs = next(stages)
                except StopIteration as finished:
                    return list(finished.value)
                self.run(jobs)

    def run(self, jobs: Sequence[Job]) -> None:
        with self.session() as session:
            Stage(session).run(jobs)

    def report(self, failure: Failure, roster: Roster) -> None:
        report(failure, roster, self.settings, None)
