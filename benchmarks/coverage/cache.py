"""Run each simulation once: trying another rule on its loss tables needs no refit."""

import pickle
import re
from pathlib import Path

import outfold as of
from benchmarks.coverage.scenarios import PLANS, Scenario


def simulations(scenario: Scenario, datasets: int, folder: Path) -> dict[str, of.Simulation]:
    folder.mkdir(parents=True, exist_ok=True)
    found = {}
    for name, model, law in scenario.runs():
        path = folder / re.sub(r"\W+", "-", f"{scenario.name} {name} {datasets}")
        if not path.exists():
            simulation = of.simulate(
                model,
                law,
                scenario.n,
                cv=PLANS[scenario.plan],
                metric=list(scenario.metrics),
                datasets=datasets,
                sizes=(),
                test_rows=max(1500, scenario.n * 2),
                n_jobs=1,
                progress=False,
            )
            path.with_suffix(".part").write_bytes(pickle.dumps(simulation))
            path.with_suffix(".part").rename(path)
        found[name] = pickle.loads(path.read_bytes())
    return found
