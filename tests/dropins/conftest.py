import pytest

from outfold.run.runner import Runner


@pytest.fixture
def runs(monkeypatch):
    """The account of each job that reaches the runner during a test."""
    works, run = [], Runner.run

    def recorded(runner, jobs):
        works.extend(job.roster.work for job in jobs)
        return run(runner, jobs)

    monkeypatch.setattr(Runner, "run", recorded)
    return works
