"""The options that say how work is run. None of them changes what is estimated, but ``seed``."""

from dataclasses import dataclass, fields
from numbers import Integral
from os import PathLike
from typing import Any, Literal, TypedDict

from outfold.core.errors import OutfoldError, require_count, unknown


class RunOptions(TypedDict, total=False):
    engine: Literal["auto", "refit"]
    n_jobs: int | None
    seed: int
    store: str | PathLike[str] | None
    progress: Literal["auto"] | bool
    on_error: Literal["raise", "skip"]
    timeout: float | None
    client: Any


@dataclass(frozen=True)
class Settings:
    engine: str = "auto"
    n_jobs: int | None = None
    seed: int = 0
    store: str | PathLike[str] | None = None
    progress: str | bool = "auto"
    on_error: str = "raise"
    timeout: float | None = None
    client: Any = None

    def __post_init__(self) -> None:
        require_count("seed", self.seed, 0)
        if self.seed >= 2**32:
            raise OutfoldError(f"seed must be below 2**32, not {self.seed}.")
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or not self.n_jobs):
            raise OutfoldError(
                f"n_jobs is {self.n_jobs!r}. Pass a number of workers, or -1 for all cores."
            )
        if self.progress not in ("auto", True, False):
            raise unknown("progress setting", self.progress, ("auto", True, False))
        if self.on_error not in ("raise", "skip"):
            raise unknown("on_error setting", self.on_error, ("raise", "skip"))

    @classmethod
    def of(cls, options: RunOptions) -> "Settings":
        names = [field.name for field in fields(cls)]
        for name in options:
            if name not in names:
                raise unknown(
                    "option", name, ["cv", "metric", "groups", "time", "sample_weight", *names]
                )
        return cls(**options)
