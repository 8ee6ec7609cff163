"""What is written, and what is never overwritten."""

import csv
import errno
import io
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from specimens import LABELS, specimen

import outfold as of
from outfold.report import check_folder, csv_text, json_text, write_bundle, write_csv

NAMES = ["predictions.csv", "report.html", "result.json"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name[0] != "."}


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr("outfold.report.page.pictures_of", lambda result: {})


def test_the_predictions_reproduce_the_comparison(tmp_path):
    result = specimen("comparison")
    assert result.report(tmp_path / "new" / "out") == tmp_path / "new" / "out" / "report.html"
    assert sorted(contents(tmp_path / "new" / "out")) == NAMES
    table = pd.read_csv(tmp_path / "new" / "out" / "predictions.csv")
    assert (table.truth == LABELS[table.row]).all()
    errors = (table.truth != table.prediction).groupby(table.model).mean()
    assert errors.to_dict() == pytest.approx(result.estimates)
    assert table.p_yes[table.model == "ridge"].isna().all()
    written = json.loads((tmp_path / "new" / "out" / "result.json").read_text())
    assert written["verdict"] == result.verdict
    assert written["table"]["estimate"] == sorted(result.estimates.values())


def test_an_html_path_gets_the_page_alone(tmp_path):
    specimen("regression").report(tmp_path / "page.html")
    assert list(contents(tmp_path)) == ["page.html"]


def test_a_rerun_replaces_its_own_files_and_drops_stale_predictions(tmp_path):
    write_bundle(specimen("regression"), tmp_path, payload={"run": 1})
    write_bundle(specimen("selection"), tmp_path, payload={"run": 2})
    assert json.loads((tmp_path / "result.json").read_text()) == {"run": 2}
    assert sorted(contents(tmp_path)) == ["report.html", "result.json"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("was_ours", [False, True])
def test_a_foreign_or_edited_file_stops_everything(tmp_path, name, was_ours):
    if was_ours:
        write_bundle(specimen("regression"), tmp_path)
    with (tmp_path / name).open("a") as file:
        file.write("my notes")
    before = contents(tmp_path)
    with pytest.raises(of.OutfoldError, match=name):
        check_folder(tmp_path)
    with pytest.raises(of.OutfoldError, match="did not write it or it was changed"):
        write_bundle(specimen("binary"), tmp_path)
    assert contents(tmp_path) == before


def test_single_files_follow_the_same_rule(tmp_path):
    write_csv({"fold": [1]}, tmp_path / "folds.csv")
    write_csv({"fold": [2]}, tmp_path / "folds.csv")
    assert pd.read_csv(tmp_path / "folds.csv").fold.tolist() == [2]
    for name in ("data.csv", "notes.html"):
        (tmp_path / name).write_text("mine")
    (tmp_path / "link.csv").symlink_to(tmp_path / "nowhere")
    (tmp_path / "folder.csv").mkdir()
    for name in ("data.csv", "link.csv", "folder.csv"):
        with pytest.raises(of.OutfoldError, match=name):
            write_csv({"fold": [3]}, tmp_path / name)
    with pytest.raises(of.OutfoldError, match="notes.html"):
        specimen("regression").report(tmp_path / "notes.html")
    assert (tmp_path / "data.csv").read_text() == (tmp_path / "notes.html").read_text() == "mine"


def test_checking_leaves_nothing_behind_and_sees_a_file_in_the_way(tmp_path):
    check_folder(tmp_path / "a" / "b")
    assert not list(tmp_path.iterdir())
    (tmp_path / "a").write_text("mine")
    for folder in (tmp_path / "a", tmp_path / "a" / "b"):
        with pytest.raises(of.OutfoldError, match="Cannot write"):
            check_folder(folder)


def test_a_full_disk_keeps_the_old_files_and_allows_a_retry(tmp_path, monkeypatch):
    write_bundle(specimen("regression"), tmp_path)
    before, synced = contents(tmp_path), []

    def fill_up(descriptor):
        synced.append(descriptor)
        if len(synced) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(of.OutfoldError, match="No space left"):
        write_bundle(specimen("binary"), tmp_path)
    assert contents(tmp_path) == before
    assert not list(tmp_path.glob(".*.part"))
    write_bundle(specimen("binary"), tmp_path)
    assert contents(tmp_path) != before


def read_cells(columns):
    return list(csv.reader(io.StringIO(csv_text(columns), newline="")))


def test_formulas_stay_text_and_numbers_stay_numbers():
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t1", "-1.5", "a=b", None]
    header, *rows = read_cells({"=name": np.array(texts, object), "x": -np.arange(9.0) / 3})
    assert header == ["'=name", "x"]
    assert [row[0] for row in rows] == [f"'{text}" for text in texts[:6]] + ["-1.5", "a=b", ""]
    assert [float(row[1]) for row in rows] == (-np.arange(9.0) / 3).tolist()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text('=+-@,"\n\r\t aé1', max_size=5), min_size=1, max_size=4))
def test_any_text_survives_but_for_a_leading_apostrophe(texts):
    cells = [row[0] for row in read_cells({"label": texts, "n": range(len(texts))})[1:]]
    assert [cell.removeprefix("'") for cell in cells] == texts
    assert not any(cell.lstrip().startswith(("=", "@")) for cell in cells)


def test_json_is_strict():
    payload = {"a": np.array([1.5, np.nan]), "b": (np.int64(2), np.inf), 3: np.True_}
    assert json.loads(json_text(payload)) == {"a": [1.5, None], "b": [2, None], "3": True}


def test_importing_the_package_loads_nothing_heavy():
    heavy = "{'matplotlib', 'jinja2', 'pandas', 'sklearn', 'pyarrow'}"
    code = f"import sys, outfold.report; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
