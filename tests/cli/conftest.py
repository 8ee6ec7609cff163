import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from outfold.cli import main


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def estimates(self):
        return {model["name"]: model["estimate"] for model in self.json["models"]}

    @property
    def codes(self):
        return [finding["code"] for finding in self.json["findings"]]


@pytest.fixture
def outfold(capsys, monkeypatch, tmp_path):
    """Run a command line in this process, in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OUTFOLD_CACHE", str(tmp_path / "cache"))

    def run(line, *more):
        fits = line.startswith(("compare", "curve", "bootstrap", "final"))
        try:
            status = main([*line.split(), *more, *["--jobs", "1"] * fits])
        except SystemExit as exit:
            status = exit.code
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture
def visits(tmp_path):
    """Writes visits.csv: gaps, labels, a counter and free text beside two real features."""
    rng = np.random.default_rng(0)
    n = 60
    dose, clinic = rng.normal(size=n).round(3), rng.choice(["north", "south", "west"], n)
    score = (2 * dose + (clinic == "west") + rng.normal(size=n)).round(3)
    table = pd.DataFrame(
        {
            "row": np.arange(1, n + 1),
            "Dose": np.where(np.arange(n) % 20 == 7, np.nan, dose),
            "clinic": clinic,
            "note": [f"seen by doctor {i}" for i in range(n)],
            "score": np.where(np.arange(n) % 30 == 3, np.nan, score),
        }
    )
    table.to_csv(tmp_path / "visits.csv", index=False)
    return table
