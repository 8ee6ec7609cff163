"""One HTML page that needs no network and runs no script."""

import base64
import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

from matplotlib import style
from matplotlib.figure import Figure

from outfold.api.compare import Comparison
from outfold.core.estimate import number
from outfold.core.result import Result, Summary
from outfold.report.markup import render
from outfold.report.methods import methods_of
from outfold.report.plots.gallery import pictures_of
from outfold.report.plots.style import Picture
from outfold.report.verdict import verdict_of

# The browser sets the text, so every script that it knows is drawn. The salt keeps reruns equal.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "outfold"}


@dataclass(frozen=True)
class _Image:
    title: str
    caption: str
    svg: str
    is_wide: bool


def render_page(
    result: Result,
    title: str | None = None,
    assumptions: Sequence[str] = (),
    preface: Sequence[str] = (),
) -> str:
    summary, verdict = _summary(result), verdict_of(result)
    findings = dict.fromkeys(summary.findings)
    return render(
        "page.html",
        title=title or summary.title,
        subtitle=summary.title if title else "",
        verdict=verdict,
        summary=summary,
        notes=[note for note in summary.notes if note not in verdict],
        serious=[finding for finding in findings if finding.serious],
        findings=[finding for finding in findings if not finding.serious],
        images=[_image(make()) for make in pictures_of(result).values()],
        assumptions=assumptions,
        methods=methods_of(result, preface),
    )


def _summary(result: Result) -> Summary:
    """A page has room for a comparison's other metrics, where a terminal has not."""
    summary = result.summary()
    if not isinstance(result, Comparison):
        return summary
    others = {name: [*one.estimates.items()][1:] for name, one in result.evaluations.items()}
    header = [*summary.header, *(metric for metric, _ in others[result.best])]
    rows = [[*row, *(number(value) for _, value in others[row[0]])] for row in summary.rows]
    return replace(summary, header=header, rows=rows)


def _image(picture: Picture) -> _Image:
    svg = io.BytesIO()
    with style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(figsize=picture.size, layout="constrained")
        picture.draw_on(figure.subplots())
        figure.savefig(svg, format="svg", dpi=160, metadata={"Date": None})
    encoded = base64.b64encode(svg.getvalue()).decode()
    return _Image(picture.title, picture.caption, encoded, picture.is_wide)
