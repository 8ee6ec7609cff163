"""Plots, the HTML page, and the files beside it. Matplotlib and Jinja load on first use."""

from typing import TYPE_CHECKING, Any

from outfold.report.bundle import check_folder, write_bundle, write_csv, write_report
from outfold.report.formats import csv_text, json_text
from outfold.report.ownership import check_file

if TYPE_CHECKING:
    from outfold.core.data import Structure
    from outfold.core.result import Result, Summary
    from outfold.core.schedule import Schedule

__all__ = [
    "check_file",
    "check_folder",
    "csv_text",
    "json_text",
    "plot",
    "plot_schedule",
    "summary_html",
    "write_bundle",
    "write_csv",
    "write_report",
]


def plot(result: "Result", kind: str | None = None, ax: Any = None) -> Any:
    """Draw one of the result's pictures, by default its first, and return the axes."""
    from outfold.report.plots.gallery import picture_of

    return picture_of(result, kind).show(ax)


def plot_schedule(schedule: "Schedule", structure: "Structure", ax: Any = None) -> Any:
    from outfold.report.plots.splits import split_diagram

    return split_diagram(schedule, structure).show(ax)


def summary_html(summary: "Summary") -> str:
    """The summary as a fragment for a notebook."""
    from outfold.report.markup import render

    return render("summary.html", summary=summary)
