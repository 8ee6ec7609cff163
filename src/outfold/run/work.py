"""The account of what ran: engines, fits, declines, warnings and failures."""

import re
from collections import Counter
from dataclasses import dataclass, field

from outfold.core.engine import Block
from outfold.core.errors import listing, plural
from outfold.core.findings import Finding

_WARNINGS_SHOWN = 5


@dataclass(frozen=True)
class Failure:
    candidate: str
    split: int
    message: str

    def __str__(self) -> str:
        return f"{self.candidate} failed in split {self.split}: {self.message}"


@dataclass
class Work:
    """``served`` counts (candidate, training set) pairs by engine; ``fits`` counts real fits."""

    served: Counter[str] = field(default_factory=Counter)
    fits: int = 0
    handed_back: int = 0
    reused: int = 0
    declined: dict[str, str] = field(default_factory=dict)
    warnings: Counter[tuple[type[Warning], str]] = field(default_factory=Counter)
    failures: list[Failure] = field(default_factory=list)
    remarks: dict[str, Finding] = field(default_factory=dict)

    @property
    def engine(self) -> str:
        """The shortcut that served most, or "refit" if none ran."""
        return next((name for name, _ in self.served.most_common() if name != "refit"), "refit")

    def count(self, engine: str, block: Block, sound: int) -> None:
        self.fits += block.fits
        for name, reason in block.declined:
            self.declined.setdefault(name, reason)
        if sound:
            self.served[engine] += sound
            for finding in block.findings:
                self.remarks[finding.code] = finding

    def explain(self) -> str:
        lines = [
            f"{name}: {plural(count, 'pair')} of candidate and training set"
            for name, count in self.served.most_common()
        ]
        lines.append(f"real fits: {self.fits:,}")
        if self.reused:
            lines.append(f"reused from the store: {self.reused:,}")
        if self.handed_back:
            lines.append(f"refitted because a shortcut could not vouch: {self.handed_back:,}")
        lines += [f"{name} declined: {reason}" for name, reason in self.declined.items()]
        return "\n".join(lines)

    def findings(self) -> list[Finding]:
        findings = list(self.remarks.values())
        if self.failures:
            failed = plural(len(self.failures), "fit")
            message = f"{failed} failed and could not win. {listing(self.failures, 3)}"
            findings.append(Finding("fits-failed", message))
        return [*findings, *self._warning_findings()]

    def _warning_findings(self) -> list[Finding]:
        """One per kind of warning. Those that differ only in their numbers are one kind."""
        counts, examples = Counter[str](), dict[str, str]()
        for (category, text), count in self.warnings.items():
            gist = category.__name__ + ": " + " ".join(text.split("\n\n")[0].split())
            kind = re.sub(r"[-+]?\d[\d.]*(e[-+]?\d+)?", "#", gist)
            counts[kind] += count
            examples.setdefault(kind, gist)
        messages = [
            f"{plural(count, 'fit')} gave {examples[kind]}"
            for kind, count in counts.most_common(_WARNINGS_SHOWN)
        ]
        if len(counts) > _WARNINGS_SHOWN:
            messages.append(f"Fits gave {plural(len(counts) - _WARNINGS_SHOWN, 'other warning')}.")
        return [Finding("fit-warning", message) for message in messages]
