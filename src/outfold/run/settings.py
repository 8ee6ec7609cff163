"""The options that say how work is run. None of them changes what is estimated, but ``seed``."""

from dataclasses import dataclass
from numbers import Integral, Real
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
    # Without the limit, fits that run one at a time may use every thread, as in scikit-learn.
    limit_threads: bool = True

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
        if not isinstance(self.store, str | PathLike | None) or self.store == "":
            raise OutfoldError(f"store is {self.store!r}. Pass the path of a folder.")
        self._check_timeout()
        self._check_client()

    def _check_timeout(self) -> None:
        seconds: Any = self.timeout
        is_number = isinstance(seconds, Real) and not isinstance(seconds, bool)
        if seconds is not None and not (is_number and seconds > 0):
            raise OutfoldError(f"timeout is {seconds!r}. Pass the seconds that one fit may take.")

    def _check_client(self) -> None:
        if self.client is None:
            return
        if not hasattr(self.client, "register_plugin"):
            raise OutfoldError(
                f"client is {self.client!r}. Pass a dask.distributed.Client, such as "
                "Client(address)."
            )
        if self.timeout is not None:
            raise OutfoldError("Dask cannot stop a running fit. Leave out timeout or client.")

    @classmethod
    def of(cls, options: RunOptions) -> "Settings":
        names = list(RunOptions.__annotations__)
        for name in options:
            if name not in names:
                raise unknown(
                    "option", name, ["cv", "metric", "groups", "time", "sample_weight", *names]
                )
        return cls(**options)
