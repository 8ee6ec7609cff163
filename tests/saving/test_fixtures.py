"""Files saved by earlier releases must load in every later one. Never regenerate them.

To add the files of a new format or a new kind of result, run this module:

    PYTHONPATH=tests python tests/saving/test_fixtures.py
"""

import json
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from specimens import MAKERS, specimen

import outfold as of
from outfold.api.saving.archive import VERSION
from outfold.report import json_text
from outfold.report.methods import methods_of

FIXTURES = Path(__file__).parent / "fixtures"
FACTS = "estimate estimates best best_index validation p_value truth"


def facts(result):
    """Numbers that no better method of a later release would change."""
    found = {name: getattr(result, name) for name in FACTS.split() if hasattr(result, name)}
    if isinstance(result, of.Evaluation):
        found["losses"] = result.predictions.loss[:3].tolist()
    return json.loads(json_text(found))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/*.outfold")), ids=lambda path: path.stem)
def test_an_old_file_still_loads_prints_and_plots(path):
    result = of.load(path)
    found = facts(result)
    for name, value in json.loads(path.with_suffix(".json").read_text()).items():
        assert found[name] == pytest.approx(value)
    assert str(result) and len(result.to_frame())
    assert "Outfold 0." in methods_of(result).paragraph
    assert result.plot(ax=Figure().subplots()).has_data()


def test_the_present_format_has_a_file_for_every_specimen():
    assert {path.stem for path in FIXTURES.glob(f"format-{VERSION}/*.outfold")} == set(MAKERS)


if __name__ == "__main__":
    for name in MAKERS:
        if not (path := FIXTURES / f"format-{VERSION}" / f"{name}.outfold").exists():
            specimen(name).save(path)
            path.with_suffix(".json").write_text(json_text(facts(specimen(name))))
