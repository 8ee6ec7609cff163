"""The page, and the JSON result and the predictions that go beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from outfold.core.files import writing
from outfold.report.formats import csv_bytes, json_text
from outfold.report.ownership import check_file, is_ours, write_files

if TYPE_CHECKING:
    from outfold.core.result import Result

PAGE, RESULT, PREDICTIONS = "report.html", "result.json", "predictions.csv"


def check_folder(folder: str | PathLike[str]) -> None:
    """Refuse a folder that ``write_bundle`` would refuse, so that no fit is wasted."""
    for name in (PAGE, RESULT, PREDICTIONS):
        check_file(Path(folder) / name)


def write_bundle(
    result: "Result",
    folder: str | PathLike[str],
    *,
    payload: Mapping[str, Any] | None = None,
    assumptions: Sequence[str] = (),
    title: str | None = None,
    preface: Sequence[str] = (),
) -> list[Path]:
    """Write the page, the JSON and, if the result has them, the predictions. Return the paths.

    ``payload`` replaces the usual JSON, and the sentences of ``preface`` open the methods.
    """
    from outfold.report.page import render_page

    folder = Path(folder).expanduser()
    check_folder(folder)
    contents = {
        folder / PAGE: render_page(result, title, assumptions, preface).encode(),
        folder / RESULT: json_text(_payload(result) if payload is None else payload).encode(),
    }
    if (predictions := _predictions(result)) is not None:
        contents[folder / PREDICTIONS] = csv_bytes(predictions)
    write_files(contents)
    if predictions is None:
        _drop_stale(folder / PREDICTIONS)
    return list(contents)


def _predictions(result: "Result") -> dict[str, Any] | None:
    """The held-out predictions. Those of a comparison follow each other, model by model."""
    import pandas as pd

    from outfold.api.compare import Comparison
    from outfold.api.evaluate import Evaluation

    if isinstance(result, Evaluation):
        return result.prediction_columns()
    if not isinstance(result, Comparison):
        return None
    named = result.evaluations.items()
    frames = [pd.DataFrame({"model": name} | one.prediction_columns()) for name, one in named]
    return dict(pd.concat(frames, ignore_index=True).items())


def _drop_stale(path: Path) -> None:
    """Predictions of an earlier run would pass for those of the new page."""
    with writing(path):
        if is_ours(path):
            path.unlink()


def _payload(result: "Result") -> dict[str, Any]:
    from outfold.report.methods import methods_of
    from outfold.report.verdict import verdict_of

    methods = methods_of(result)
    return {
        "result": type(result).__name__,
        "verdict": verdict_of(result),
        "table": result.columns(),
        "findings": [asdict(finding) for finding in result.findings],
        "methods": methods.paragraph,
        "references": methods.references,
    }


def write_report(result: "Result", path: str | PathLike[str]) -> Path:
    """Write the page and return its path. A path that does not end in .html is a folder."""
    from outfold.report.page import render_page

    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        return write_bundle(result, path)[0]
    check_file(path)
    write_files({path: render_page(result).encode()})
    return path


def write_csv(columns: Mapping[str, Any], path: str | PathLike[str]) -> Path:
    path = Path(path).expanduser()
    write_files({path: csv_bytes(columns)})
    return path
