"""The account of what ran: engines, fits, declines, warnings and failures."""

from collections import Counter
from dataclasses import dataclass, field

from outfold.core.errors import listing, plural
from outfold.core.findings import Finding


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
    declined: dict[str, str] = field(default_factory=dict)
    warnings: Counter[tuple[type[Warning], str]] = field(default_factory=Counter)
    failures: list[Failure] = field(default_factory=list)
    remarks: dict[str, Finding] = field(default_factory=dict)

    @property
    def engine(self) -> str:
        """The shortcut that served most, or "refit" if none ran."""
        return next((name for name, _ in self.served.most_common() if name != "refit"), "refit")

    def explain(self) -> str:
        lines = [
            f"{name}: {plural(count, 'pair')} of candidate and training set"
            for name, count in self.served.most_common()
        ]
        lines.append(f"real fits: {self.fits:,}")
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
        for (category, text), count in self.warnings.most_common(3):
            gist = " ".join(text.split("\n\n")[0].split())
            message = f"{plural(count, 'fit')} gave {category.__name__}: {gist}"
            findings.append(Finding("fit-warning", message))
        return findings
