"""What the user said about a file, to settle what the file leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Hints:
    """Each field is the command-line option of its name."""

    sheet: str | None = None
    separator: str | None = None
    header: int | None = None
    decimal: str | None = None
    dates: str | None = None
    case: str | None = None
    missing: Sequence[str] = ()
