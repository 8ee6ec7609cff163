"""What a command has to say, for a person or for a program."""

import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from rich.console import Console
from rich.text import Text

from outfold.cli.wording import reworded
from outfold.core.estimate import Estimate
from outfold.core.findings import Finding
from outfold.core.result import Summary, printable
from outfold.report import json_text

_WIDEST = 100


@dataclass(frozen=True)
class Output:
    """``plain`` is printed as it is, in place of the summary: data that another program reads."""

    summary: Summary
    payload: Mapping[str, Any]
    assumptions: Sequence[str] = ()
    written: Sequence[Any] = ()
    plain: str | None = None

    @property
    def json(self) -> dict[str, Any]:
        findings = [asdict(finding) for finding in self.summary.findings]
        return {**self.payload, "findings": findings, "assumptions": list(self.assumptions)}

    def show(self, as_json: bool) -> None:
        if as_json:
            sys.stdout.write(json_text(self.json))
        elif self.plain is not None:
            self._print(_Page(stderr=True))
            sys.stdout.write(self.plain)
        else:
            self._print(_Page(stderr=False))

    def _print(self, page: "_Page") -> None:
        summary = self.summary
        serious = [finding for finding in summary.findings if finding.serious]
        others = [finding for finding in summary.findings if not finding.serious]
        page.section("Do not trust a score until this is settled", serious, "bold red")
        page.table(summary.title, summary.header, summary.rows)
        page.paragraphs(summary.notes)
        page.section("Findings", others, "bold yellow")
        page.section("Assumed", self.assumptions, "bold")
        page.section("Written", self.written, "bold")


class _Page:
    """Blocks with an empty line between them. All text is literal: no markup, no escapes."""

    def __init__(self, stderr: bool) -> None:
        self.console = Console(stderr=stderr, highlight=False, soft_wrap=True)
        self.width = min(self.console.width, _WIDEST) if self.console.is_terminal else _WIDEST
        self.is_blank = True

    def section(self, heading: str, items: Sequence[object], style: str) -> None:
        if items:
            self._block([Text(heading, style), *(self._wrapped(i, "  - ") for i in items)])

    def paragraphs(self, notes: Sequence[str]) -> None:
        if notes:
            self._block([self._wrapped(notes[0], style="bold"), *map(self._wrapped, notes[1:])])

    def table(self, title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        lines = str(Summary("", header, rows)).splitlines()[1:]
        styled = [Text(line, "" if number else "underline") for number, line in enumerate(lines)]
        self._block([self._wrapped(title, style="bold"), *styled])

    def _wrapped(self, text: object, bullet: str = "", style: str = "") -> Text:
        indent = " " * len(bullet)
        filled = textwrap.fill(
            printable(text),
            max(self.width, 20),
            initial_indent=bullet,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return Text(filled, style)

    def _block(self, lines: Iterable[Text]) -> None:
        self.console.print(Text("\n").join(lines if self.is_blank else [Text(), *lines]))
        self.is_blank = False


def serious_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Each finding once, in the words of the command line."""
    worded = (replace(finding, message=reworded(finding.message)) for finding in findings)
    return tuple(sorted(dict.fromkeys(worded), key=lambda finding: not finding.serious))


def estimate_payload(estimate: Estimate) -> dict[str, Any]:
    return {"estimate": estimate.value, "low": estimate.low, "high": estimate.high}
