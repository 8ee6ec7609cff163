"""Things that a reader of a result should know."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """A remark with a stable ``code``. A ``serious`` one means: do not trust the score."""

    code: str
    message: str
    serious: bool = False

    def __str__(self) -> str:
        return f"[{self.code}] {self.message}"
