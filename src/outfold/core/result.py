"""What all results share: a summary to print, a table, a plot and a report."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from typing import Any

from outfold.core.findings import Finding
from outfold.core.tables import make_frame


def presentation() -> Any:
    """The report layer. It sits above the results and loads Matplotlib, so it is found late."""
    return import_module("outfold.report")


def printable(text: object) -> str:
    """Text with its control characters spelled out, so that a terminal will not obey them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


@dataclass(frozen=True)
class Summary:
    """A result in brief. The first column of the table holds names, the others numbers."""

    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    findings: Sequence[Finding] = ()

    def __str__(self) -> str:
        serious = [str(finding) for finding in self.findings if finding.serious]
        others = [str(finding) for finding in self.findings if not finding.serious]
        above = [_wrap(text) for text in (*serious, self.title)]
        below = [_wrap(text) for text in (*self.notes, *others)]
        return "\n".join([*above, *self._table_lines(), *below])

    def _table_lines(self) -> list[str]:
        table = [[printable(cell) for cell in row] for row in (self.header, *self.rows) if row]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        aligned = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in table)
        return [("  " + "  ".join(row)).rstrip() for row in aligned]


def _wrap(text: str) -> str:
    return textwrap.fill(printable(text), 96, subsequent_indent="  ")


class Result(ABC):
    """Subclasses are frozen dataclasses with ``findings`` and ``frame_kind``."""

    findings: tuple[Finding, ...]
    frame_kind: str

    @abstractmethod
    def summary(self) -> Summary: ...

    @abstractmethod
    def columns(self) -> dict[str, Any]:
        """The columns of ``to_frame``."""

    def to_frame(self) -> Any:
        """The result's numbers, in the caller's kind of table (pandas for arrays)."""
        return make_frame(self.columns(), self.frame_kind)

    def plot(self, kind: str | None = None, *, ax: Any = None) -> Any:
        """Draw the result on Matplotlib axes, and return them."""
        return presentation().plot(self, kind, ax)

    def report(self, path: str | PathLike[str]) -> Any:
        """Write one self-contained page to an .html path, or the page and its data to a folder."""
        return presentation().write_report(self, path)

    def save(self, path: str | PathLike[str]) -> Any:
        """Write the result, without its models, to a file that ``outfold.load`` reads."""
        return import_module("outfold.api.saving").save(self, path)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return str(presentation().summary_html(self.summary()))
